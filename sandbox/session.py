"""One session's sandbox, as the bot uses it.

`turn` is the same for all calls of one agent turn. Without it, a call is a turn of its own.
"""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from sandbox import endings
from sandbox.errors import SandboxError
from sandbox.guest.paths import WORKSPACE, parts_of
from sandbox.lifetime import Lifetime
from sandbox.machine import Machine
from sandbox.names import label
from sandbox.results import Applied, CommandResult, Removal, Undone
from sandbox.settings import MIB, SandboxSettings
from sandbox.threads import to_the_end
from sandbox.workspace import Workspace, explained

T = TypeVar("T")

# The runner enforces the time limit. The bot only steps in when the runner fails to.
_GRACE_SECONDS = 10
_MARKER_CHARACTERS = 200
_ONLY_DELETING = "ulimit -f 0; "


@dataclass
class _Write:
    machine: Machine
    used: int
    removal: Removal | None = None


class Sandbox:
    def __init__(self, settings: SandboxSettings, lifetime: Lifetime) -> None:
        self._settings = settings
        self._life = lifetime

    @property
    def workspace(self) -> Workspace:
        return Workspace(self._life)

    async def shell(self, command: str, *, turn: str | None = None) -> CommandResult:
        """Run a command in /workspace. Cancelling the call kills the command's processes."""
        quota = self._settings.disk_bytes
        async with self._life.started() as machine:
            async with self._writing(machine, turn) as write:
                full = write.used > quota
                machine.watch_disk(write.used + MIB if full else quota)
                answer = await self._run(machine, _ONLY_DELETING * full + command)
                machine.has_processes = answer.background
                refused, barred = self._life.proxy.take_refused()
            full = await self._life.quota.used() > quota
            if full and machine.has_processes:
                await machine.close()
        ended_by = endings.sentence(answer, full, self._settings)
        output = self._check_length(answer.output)
        return CommandResult(
            answer.exit_code, output, answer.truncated, ended_by, write.removal, refused, barred
        )

    async def read_file(self, path: str, offset: int = 0) -> str:
        """One page of a text file. `offset` counts characters."""
        try:
            return await self._read(path, offset)
        except SandboxError:
            if not (self._life.machine and self._life.machine.alive):
                raise
        await self._life.recover()  # A background process may have removed it.
        return await self._read(path, offset)

    async def write_file(
        self, path: str, content: str, *, turn: str | None = None
    ) -> Removal | None:
        return await self._change(turn, tool="write", path=path, content=content)

    async def edit_file(
        self, path: str, old: str, new: str, *, turn: str | None = None
    ) -> Removal | None:
        return await self._change(turn, tool="edit", path=path, old=old, new=new)

    async def delete_file(self, path: str, *, turn: str | None = None) -> str:
        """Really delete: the caller has asked already."""
        from sandbox.history import actions

        with explained(path):
            parts = parts_of(path)
            path.encode()
        if not parts:
            raise SandboxError(
                f"{WORKSPACE} itself cannot be deleted. Name a file or folder in it."
            )
        return await self._life.on_host(partial(actions.delete, parts=parts, turn=label(turn)))

    async def removal(self, id: str) -> Removal:
        from sandbox.history import actions

        return await to_the_end(partial(actions.removal, self._life.folder, id))

    async def apply_removal(self, id: str) -> Applied:
        """Leave things as the command did, but for what changed since. A repeat changes nothing."""
        from sandbox.history import actions

        return await self._life.on_host(partial(actions.apply_removal, id=id))

    async def undo(self, key: str | None = None) -> Undone | None:
        """Take back the last turn that changed the workspace. A repeated `key` changes nothing."""
        from sandbox.history import actions

        name = label(f"undo {secrets.token_hex() if key is None else key}")
        return await self._life.on_host(partial(actions.undo, name=name))

    async def list_files(self) -> list[tuple[str, int]]:
        """Paths and sizes. During a command it does not wait, and lists what was there before."""
        from sandbox.history import actions

        life = self._life
        if not (life.lock.locked() and life.machine and life.machine.has_processes):
            await life.on_host(lambda keeper: keeper.settle())
        return await to_the_end(partial(actions.list_files, life.keeper.head.snapshot))

    async def stop(self) -> None:
        """End every process of this session. The next call starts the sandbox again."""
        await self._life.stop()

    @asynccontextmanager
    async def _writing(self, machine: Machine, key: str | None) -> AsyncIterator[_Write]:
        """A checkpoint before; afterwards, however it ends, what was lost is put back."""
        life, turn = self._life, label(key)
        await life.uncontested(partial(life.keeper.before, turn))
        try:
            write = _Write(machine, await life.quota.used())
            yield write
        finally:
            removal = await life.uncontested(
                partial(life.keeper.after, turn, machine.has_processes)
            )
        write.removal = removal

    async def _run(self, machine: Machine, command: str) -> endings.Answer:
        try:
            return await self._call(machine, endings.Answer, tool="shell", command=command)
        except SandboxError:
            if machine.filled_disk:
                return endings.FILLED_DISK
            raise

    async def _read(self, path: str, offset: int) -> str:
        page = self._settings.output_bytes
        async with self._life.started() as machine:
            text = await self._call(machine, str, tool="read", path=path, offset=offset, page=page)
        return self._check_length(text)

    async def _change(self, turn: str | None, **request: object) -> Removal | None:
        async with self._life.started() as machine, self._writing(machine, turn) as write:
            if write.used > self._settings.disk_bytes:
                raise SandboxError(endings.disk_is_full(self._settings.disk_bytes))
            await self._call(machine, str, **request)
        return write.removal

    async def _call(self, machine: Machine, result: type[T], **request: object) -> T:
        if not machine.alive:
            raise SandboxError("The sandbox had just stopped, so nothing ran. Try again.")
        seconds = self._settings.command_seconds + _GRACE_SECONDS
        return await machine.connection.call(request, result, seconds)

    def _check_length(self, text: str) -> str:
        if len(text) > self._settings.output_bytes + _MARKER_CHARACTERS:
            raise SandboxError("The sandbox sent more than the output limit.")
        return text
