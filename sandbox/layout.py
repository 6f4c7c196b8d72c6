"""A session's folders on the host, where they appear inside, and who owns them."""

import json
import math
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from sandbox.guest.paths import WORKSPACE, sync_folder
from sandbox.settings import MIB, SandboxSettings

HOME = "/home/sandbox"
HISTORY = "history"
EXPOSED = f"{HISTORY}/exposed"
SYSTEM = "system"
_RUNNER = "/run/greenroom"
# Neither distributions nor systemd hand this id out, so no process of the host shares it.
_UNPRIVILEGED = 61000


def owner() -> tuple[int, int]:
    """The host's user and group for a sandbox's processes and files. Never root."""
    return (os.geteuid(), os.getegid()) if os.geteuid() else (_UNPRIVILEGED, _UNPRIVILEGED)


def hand_over(descriptor: int) -> None:
    if os.geteuid() == 0:
        os.fchown(descriptor, *owner())


@dataclass(frozen=True)
class Mount:
    source: str  # Relative to the session's folder.
    target: str
    writable: bool = False


MOUNTS = (
    Mount("workspace", WORKSPACE, writable=True),
    Mount("home", HOME, writable=True),
    Mount("system/runner", _RUNNER),
    Mount("system/passwd", "/etc/passwd"),
    Mount("system/group", "/etc/group"),
    Mount("system/hosts", "/etc/hosts"),
)


def make_folders(session: Path) -> None:
    """A sandbox sees only what is in the mounts, so it cannot swap these folders for links."""
    _make_folder(session.parent, 0o700)
    _make_folder(session, 0o711)
    _make_folder(session / HISTORY, 0o700)
    for mount in MOUNTS:
        if mount.writable:
            folder = session / mount.source
            _make_folder(folder, 0o700)
            if os.geteuid() == 0 and folder.stat().st_uid != _UNPRIVILEGED:
                _adopt(folder)


def prepare(session: Path, user: tuple[int, int]) -> None:
    """Lay out all that a sandbox mounts. `user` holds the ids as they are seen inside."""
    make_folders(session)
    system = session / SYSTEM
    shutil.rmtree(system, ignore_errors=True)
    guest = system / "runner" / "guest"
    guest.mkdir(parents=True)
    for source in Path(__file__).with_name("guest").glob("*.py"):
        shutil.copyfile(source, guest / source.name)
    (system / "passwd").write_text(f"sandbox:x:{user[0]}:{user[1]}:Sandbox:{HOME}:/bin/sh\n")
    (system / "group").write_text(f"sandbox:x:{user[1]}:\n")
    (system / "hosts").write_text("127.0.0.1 localhost sandbox\n::1 localhost\n")
    session.parent.chmod(0o700)  # A sandbox can open its own folders to everybody.
    session.chmod(0o711)
    for path in (system, *system.rglob("*")):  # Whatever the bot's umask is.
        path.chmod(0o755 if path.is_dir() else 0o644)


def erase(session: Path) -> None:
    """With no process of the session left. shutil fails on deep trees and locked folders."""
    if session.exists():
        subprocess.run(["chmod", "-R", "u+rwX", session], capture_output=True, check=False)
        subprocess.run(["rm", "-rf", session], capture_output=True, check=True)


def environment(settings: SandboxSettings) -> dict[str, str]:
    return {
        "HOME": HOME,
        "USER": "sandbox",
        "EMAIL": "sandbox@localhost",  # Without one, git refuses to commit.
        "LANG": "C.UTF-8",
        "OMP_NUM_THREADS": str(math.ceil(settings.cpus)),  # NumPy would count the host's cores.
        "PIP_BREAK_SYSTEM_PACKAGES": "1",  # The system is read-only, so pip installs under $HOME.
        "PYTHONUNBUFFERED": "1",  # Keeps output in order, and keeps it when a limit strikes.
    }


def runner_command(settings: SandboxSettings, limited_by_kernel: bool) -> list[str]:
    options = {
        "seconds": settings.command_seconds,
        "output_bytes": settings.output_bytes,
        "limits": {
            "memory": settings.memory_bytes,
            "processes": settings.processes,
            "file_size": settings.disk_bytes,
            "output": settings.flood_mb * MIB,
            "cores": math.ceil(settings.cpus),
            "by_kernel": limited_by_kernel,
        },
    }
    start = f"import sys; sys.path.append('{_RUNNER}'); from guest.runner import main; main()"
    return ["python3", "-I", "-S", "-B", "-c", start, json.dumps(options)]


def _make_folder(folder: Path, mode: int) -> None:
    if not folder.is_dir():
        folder.mkdir(mode, parents=True, exist_ok=True)
        sync_folder(folder.parent)


def _adopt(folder: Path) -> None:
    """Take over a new folder, or one that was restored or made by another user's bot."""
    for _, folders, files, descriptor in os.fwalk(folder):
        for name in folders + files:
            os.chown(name, *owner(), dir_fd=descriptor, follow_symlinks=False)
    os.chown(folder, *owner())
