"""The Docker back end: one container for each session."""

import asyncio
import hashlib
import logging
import os
import socket
import struct
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from sandbox import engine, layout
from sandbox.errors import SandboxError
from sandbox.settings import SandboxSettings

if TYPE_CHECKING:
    from docker import APIClient

T = TypeVar("T")
log = logging.getLogger(__name__)

INSTALLATION_LABEL = "greenroom.installation"
SESSION_LABEL = "greenroom.session"
_RUN_LABEL = "greenroom.run"
_CPU_PERIOD = 100_000
# The engine wraps output in these: which stream it is from, and how long it is.
_CHUNK = struct.Struct("!BxxxI")
_STDOUT = 1


def installation_id(root: Path) -> str:
    return hashlib.sha256(os.fsencode(root)).hexdigest()[:16]


class Containers:
    name = "docker"

    def __init__(self, settings: SandboxSettings) -> None:
        self._settings = settings
        # docker-py blocks, and the loop's own pool also serves DNS.
        self._threads = ThreadPoolExecutor(8, "docker")
        self._run = os.urandom(8).hex()
        self._connecting = threading.Lock()
        self._engine: tuple[APIClient, dict[str, Any]] | None = None

    async def probe(self) -> str:
        await self._in_thread(self._require_image)
        return f"Docker, with the image {self._settings.image}."

    async def start(self, session: Path) -> "_Stream":
        remove, attached = await self._in_thread(partial(self._start, session))
        reader, writer = await asyncio.open_connection(sock=attached)
        return _Stream(reader, writer, partial(self._in_thread, remove))

    async def clean_up(self, root: Path) -> None:
        with suppress(SandboxError, OSError):  # With no engine there is nothing to remove.
            await self._in_thread(partial(self._remove_leftovers, root))

    async def close(self) -> None:
        if self._engine:
            self._engine[0].close()

    def _in_thread(self, work: Callable[[], T]) -> Awaitable[T]:
        return asyncio.get_running_loop().run_in_executor(self._threads, work)

    def _require_image(self) -> None:
        if not engine.has_image(self._settings.image):
            raise SandboxError(
                f"Docker runs, but lacks the image {self._settings.image}: "
                "`greenroom setup` builds it."
            )
        if self._settings.runtime and self._settings.runtime not in engine.runtimes():
            raise SandboxError(
                f"Docker has no runtime named {self._settings.runtime}: install it, or unset "
                "GREENROOM_SANDBOX__RUNTIME."
            )

    def _remove_leftovers(self, root: Path, session: str | None = None) -> None:
        for container in engine.containers(f"{INSTALLATION_LABEL}={installation_id(root)}"):
            labels = container["Labels"]
            is_earlier = labels.get(_RUN_LABEL) != self._run
            if (labels.get(SESSION_LABEL) == session) if session else is_earlier:
                _remove(self._connect()[0], container["Id"])

    def _connect(self) -> tuple["APIClient", dict[str, Any]]:
        with self._connecting:
            if not self._engine:
                client = engine.connect()
                self._engine = client, client.info()
            return self._engine

    def _start(self, session: Path) -> tuple[Callable[[], None], socket.socket]:
        labels = {
            INSTALLATION_LABEL: installation_id(session.parent),
            SESSION_LABEL: session.name,
            _RUN_LABEL: self._run,
        }
        try:
            client, info = self._connect()
            # One that a crash left behind must not share the workspace with the new one.
            if (session / layout.SYSTEM).exists():
                self._remove_leftovers(session.parent, session.name)
            container = self._create(client, info, session, labels)
            try:
                return partial(_remove, client, container), _attach_and_start(client, container)
            except OSError:
                _remove(client, container)
                raise
        except OSError as error:  # Errors of docker-py and of requests are of this kind too.
            log.warning("A container did not start: %s", error)
            self._require_image()
            raise SandboxError(
                "Docker could not start the sandbox. Its image needs python3 and sh, and the "
                "engine must see the bot's data folder. The bot's log says more."
            ) from None

    def _create(
        self, client: "APIClient", info: dict[str, Any], session: Path, labels: dict[str, str]
    ) -> str:
        from docker.types import LogConfig, Mount

        settings = self._settings
        security = info.get("SecurityOptions") or []
        # A rootless engine maps id 0 to the bot's own unprivileged user, and no other id to it.
        user = (0, 0) if "name=rootless" in security and os.geteuid() else layout.owner()
        layout.prepare(session, user)
        host = client.create_host_config(
            auto_remove=True,
            init=False,
            runtime=settings.runtime,
            network_mode="none",
            read_only=True,
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            userns_mode="host" if "name=userns" in security else None,
            mem_limit=settings.memory_bytes,
            memswap_limit=settings.memory_bytes,
            cpu_period=_CPU_PERIOD,
            cpu_quota=round(settings.cpus * _CPU_PERIOD),
            pids_limit=settings.processes,
            shm_size=settings.scratch_bytes,
            tmpfs={"/tmp": f"exec,mode=1777,size={settings.scratch_bytes}"},
            log_config=LogConfig(type="none"),
            mounts=[
                Mount(each.target, str(session / each.source), "bind", read_only=not each.writable)
                for each in layout.MOUNTS
            ],
        )
        limited = bool(info.get("MemoryLimit") and info.get("PidsLimit"))
        # Open input without `detach` means StdinOnce: the input ends when the bot's socket does.
        created = client.create_container(
            settings.image,
            entrypoint=layout.runner_command(settings, limited_by_kernel=limited),
            stdin_open=True,
            user=f"{user[0]}:{user[1]}",
            hostname="sandbox",
            working_dir="/",
            environment=layout.environment(settings),
            use_config_proxy=False,
            healthcheck={"test": ["NONE"]},
            labels=labels,
            host_config=host,
        )
        return str(created["Id"])


def _attach_and_start(client: "APIClient", container: str) -> socket.socket:
    streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
    attached = client.attach_socket(container, streams)
    try:
        client.start(container)
        return socket.socket(fileno=os.dup(attached.fileno()))
    finally:
        # docker-py offers no other way to let go of the connection.
        attached._response.close()


def _remove(client: "APIClient", container: str) -> None:
    from docker.errors import APIError, NotFound

    try:
        with suppress(NotFound):
            try:
                client.remove_container(container, force=True, v=True)
            except APIError as error:
                if error.status_code != 409:
                    raise
                client.wait(container, timeout=30, condition="removed")  # It is on its way out.
    except OSError as error:
        log.warning("A container could not be removed: %s", error)


class _Stream:
    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        remove: Callable[[], Awaitable[None]],
    ) -> None:
        self.complaint = b""
        self._reader, self._writer, self._remove = reader, writer, remove

    async def read(self) -> bytes:
        with suppress(asyncio.IncompleteReadError):
            while True:
                source, size = _CHUNK.unpack(await self._reader.readexactly(_CHUNK.size))
                data = await self._reader.readexactly(size)
                if source != _STDOUT:
                    self.complaint = (self.complaint + data)[-2000:]
                elif data:
                    return data
        return b""

    def write(self, data: bytes) -> None:
        self._writer.write(data)

    async def close(self) -> None:
        self._writer.transport.abort()
        await self._remove()
