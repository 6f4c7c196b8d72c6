"""The back end for Linux machines without a Docker engine."""

import asyncio
import logging
import os
import shutil
import socket
import subprocess
from pathlib import Path

from sandbox import layout
from sandbox.errors import SandboxError
from sandbox.settings import SandboxSettings

log = logging.getLogger(__name__)

_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
_PROGRAM_FOLDERS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share")
# Programs and what they need to run. The rest of /usr can hold applications and their secrets.
_VISIBLE = (
    *(f"{top}/{name}" for top in ("/usr", "/usr/local", "") for name in _PROGRAM_FOLDERS),
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/fonts", "/etc/matplotlibrc"),
    # Public certificates, where each family of distributions keeps them.
    *("/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ca-certificates/extracted"),
    *("/etc/pki/tls/certs", "/etc/pki/tls/cert.pem", "/etc/pki/ca-trust/extracted"),
)
# An unprivileged bwrap cannot reach a folder below root's own. So root first mounts it on /tmp,
# in a mount namespace of its own. Each step execs the next, so that bwrap is the bot's child.
_AS_ROOT = 'mount --no-mtab --bind "$1" /tmp && shift && exec "$@"'


class Bubblewrap:
    name = "bubblewrap"

    def __init__(self, settings: SandboxSettings, data_folder: Path) -> None:
        self._settings = settings
        self._data_folder = data_folder

    async def probe(self) -> str:
        await asyncio.to_thread(self._try_once)
        return "bubblewrap, with this machine's programs."

    async def start(self, session: Path) -> "_Stream":
        await asyncio.to_thread(layout.prepare, session, layout.owner())
        source = Path("/tmp") if os.geteuid() == 0 else session
        mounts = []
        for mount in layout.MOUNTS:
            option = "--bind" if mount.writable else "--ro-bind"
            mounts += [option, str(source / mount.source), mount.target]
        command = layout.runner_command(self._settings, limited_by_kernel=False)
        # Not on a thread: --die-with-parent ends the sandbox with the thread that started it.
        ours, theirs = socket.socketpair()
        with ours, theirs:
            process = self._spawn(session, mounts, command, theirs.fileno())
            return _Stream(process, *await asyncio.open_connection(sock=ours.dup()))

    async def clean_up(self, root: Path) -> None:
        """A sandbox dies with the bot."""

    async def close(self) -> None:
        """Nothing is shared between sessions."""

    def _try_once(self) -> None:
        command = ["sh", "-c", "command -v python3 || exit 9"]
        process = self._spawn(Path("/usr"), [], command, subprocess.DEVNULL)
        complaint = _finish(process, patience=10)
        if process.returncode == 9:
            raise SandboxError("bubblewrap needs the system's Python: install the python3 package.")
        if process.returncode:
            log.warning("bubblewrap does not work here: %r", complaint)
            raise SandboxError(
                "bubblewrap cannot start a sandbox here: it needs version 0.8 or later, and a "
                "system that allows unprivileged user namespaces."
            )

    def _spawn(
        self, session: Path, mounts: list[str], command: list[str], stream: int
    ) -> subprocess.Popen[bytes]:
        bwrap = shutil.which("bwrap")
        if not bwrap:
            raise SandboxError("bubblewrap is not installed: on Linux, install that package.")
        arguments = [bwrap, *self._isolation(), *mounts, "--remount-ro", "/", "--", *command]
        if os.geteuid() == 0:
            user, group = layout.owner()
            arguments = [
                *("unshare", "--mount", "--propagation", "private"),
                *("sh", "-c", _AS_ROOT, "sh", str(session)),
                *("setpriv", f"--reuid={user}", f"--regid={group}", "--clear-groups"),
                *arguments,
            ]
        # uvloop's own subprocesses inherit the bot's descriptors, and would carry them inside.
        return subprocess.Popen(
            ["/usr/bin/env", *arguments],
            stdin=stream,
            stdout=stream,
            stderr=subprocess.PIPE,
            env={"PATH": _PATH},
            cwd="/",
            start_new_session=True,  # Out of reach of the terminal's Ctrl-C.
        )

    def _isolation(self) -> list[str]:
        options = [
            *("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"),
            *("--die-with-parent", "--new-session", "--as-pid-1", "--hostname", "sandbox"),
            *("--proc", "/proc", "--dev", "/dev", "--clearenv"),
        ]
        for scratch in ("/tmp", "/dev/shm"):
            options += ["--size", str(self._settings.scratch_bytes), "--tmpfs", scratch]
        options += ["--remount-ro", "/dev"]
        for path in map(Path, _VISIBLE):
            if path.is_symlink():
                options += ["--symlink", str(path.readlink()), str(path)]
            elif path.exists():
                options += ["--ro-bind", str(path), str(path)]
        if any(self._data_folder.is_relative_to(path) for path in _VISIBLE):
            options += ["--tmpfs", str(self._data_folder), "--remount-ro", str(self._data_folder)]
        for name, value in {"PATH": _PATH, **layout.environment(self._settings)}.items():
            options += ["--setenv", name, value]
        return options


def _finish(process: subprocess.Popen[bytes], patience: float) -> bytes:
    """Wait for bwrap, kill it if need be, and return the start of its standard error."""
    assert process.stderr
    try:
        process.wait(patience)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
    with process.stderr as errors:
        # The runner holds this pipe, so its end means that a killed bwrap took the runner along.
        return errors.read(2000)


class _Stream:
    def __init__(
        self,
        process: subprocess.Popen[bytes],
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        self.complaint = b""
        self._process, self._reader, self._writer = process, reader, writer

    async def read(self) -> bytes:
        return await self._reader.read(1 << 16)

    def write(self, data: bytes) -> None:
        self._writer.write(data)

    async def close(self) -> None:
        self._writer.transport.abort()
        self.complaint = await asyncio.to_thread(_finish, self._process, patience=1)
