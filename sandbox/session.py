"""One session's sandbox: started on first use, stopped when idle."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

import msgspec

from sandbox.backend import Backend
from sandbox.connection import Connection
from sandbox.errors import SandboxError
from sandbox.settings import SandboxSettings
from sandbox.workspace import Workspace

T = TypeVar("T")
log = logging.getLogger(__name__)

# The runner enforces the time limit. The bot only steps in when the runner fails to.
_GRACE_SECONDS = 10
_MARKER_CHARACTERS = 200


class CommandResult(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    exit_code: int
    output: str
    """Standard output and error as written. When `truncated`, a marker stands for the middle."""
    truncated: bool
    timed_out: bool
    out_of_memory: bool


class Sandbox:
    def __init__(
        self, settings: SandboxSettings, folder: Path, backend: Callable[[], Awaitable[Backend]]
    ) -> None:
        self.workspace = Workspace(folder)
        self._settings = settings
        self._folder = folder
        self._backend = backend
        self._turn = asyncio.Lock()
        self._connection: Connection | None = None
        self._starting: asyncio.Task[Connection | SandboxError] | None = None
        self._idle_timer: asyncio.TimerHandle | None = None

    async def shell(self, command: str) -> CommandResult:
        """Run a command in /workspace. Cancelling the call kills the command's processes."""
        result = await self._call(CommandResult, tool="shell", command=command)
        self._check_length(result.output)
        return result

    async def read_file(self, path: str, offset: int = 0) -> str:
        """One page of a text file. `offset` counts characters."""
        page = self._settings.output_bytes
        text = await self._call(str, tool="read", path=path, offset=offset, page=page)
        return self._check_length(text)

    async def write_file(self, path: str, content: str) -> None:
        await self._call(str, tool="write", path=path, content=content)

    async def edit_file(self, path: str, old: str, new: str) -> None:
        await self._call(str, tool="edit", path=path, old=old, new=new)

    async def delete_file(self, path: str) -> str:
        return self._check_length(await self._call(str, tool="delete", path=path), spare=4096)

    async def stop(self) -> None:
        """End every process of this session. The next call starts the sandbox again."""
        if self._starting:
            await asyncio.wait([self._starting])
        if self._idle_timer:
            self._idle_timer.cancel()
        if self._connection:
            await self._connection.close()

    async def _call(self, result: type[T], **request: object) -> T:
        async with self._turn:
            try:
                connection = await self._connect()
                seconds = self._settings.command_seconds + _GRACE_SECONDS
                return await connection.call(request, result, seconds)
            finally:
                self._restart_idle_timer()

    async def _connect(self) -> Connection:
        if self._connection and self._connection.alive:
            return self._connection
        # A start outlives a cancelled caller, or the container it made would have no owner.
        if not self._starting or self._starting.done():
            self._starting = asyncio.create_task(self._start())
        outcome = await asyncio.shield(self._starting)
        if isinstance(outcome, SandboxError):
            raise outcome
        return outcome

    async def _start(self) -> Connection | SandboxError:
        try:
            if self._connection:
                await self._connection.close()
            backend = await self._backend()
            connection = Connection(await backend.start(self._folder))
            await connection.wait_until_ready()
        except SandboxError as error:
            return error
        except OSError as error:
            log.warning("A sandbox did not start: %s", error)
            return SandboxError(f"The sandbox did not start: {error.strerror}.")
        self._connection = connection
        self._restart_idle_timer()
        return connection

    def _restart_idle_timer(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        if self._connection and self._connection.alive:
            self._idle_timer = asyncio.get_running_loop().call_later(
                self._settings.idle_seconds, self._stop_if_idle, self._connection
            )

    def _stop_if_idle(self, connection: Connection) -> None:
        if not self._turn.locked():
            connection.end()

    def _check_length(self, text: str, spare: int = _MARKER_CHARACTERS) -> str:
        if len(text) > self._settings.output_bytes + spare:
            raise SandboxError("The sandbox sent more than the output limit.")
        return text
