"""When a session's sandbox runs, and who may change its workspace."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from sandbox import layout
from sandbox.backend import Backend
from sandbox.egress.policy import MayReach
from sandbox.errors import Contested, SandboxError
from sandbox.machine import Machine, Pool
from sandbox.quota import Quota
from sandbox.settings import SandboxSettings
from sandbox.threads import to_the_end

if TYPE_CHECKING:
    from sandbox.egress.proxy import Proxy
    from sandbox.history.keeper import Keeper

T = TypeVar("T")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Shared:
    """What all sessions have in common."""

    settings: SandboxSettings
    root: Path
    backend: Callable[[], Awaitable[Backend]]
    may_reach: MayReach
    pool: Pool


class Lifetime:
    """Most turns use no tool, so its parts are made, and imported, when first needed."""

    def __init__(self, shared: Shared, key: str) -> None:
        self.machine: Machine | None = None
        self.lock = asyncio.Lock()
        self._shared, self._key = shared, key
        self._starting: asyncio.Task[Machine | SandboxError] | None = None
        self._running: asyncio.Task[None] | None = None

    @cached_property
    def folder(self) -> Path:
        return self._shared.root / self._key

    @cached_property
    def quota(self) -> Quota:
        return Quota(self.folder, self._shared.settings.disk_bytes)

    @cached_property
    def keeper(self) -> "Keeper":
        from sandbox.history.keeper import Keeper

        return Keeper(self.folder, self._shared.settings, self.quota)

    @cached_property
    def proxy(self) -> "Proxy":
        from sandbox.egress.proxy import Proxy

        return Proxy(self._shared.settings, partial(self._shared.may_reach, self._key))

    @asynccontextmanager
    async def started(self) -> AsyncIterator[Machine]:
        """Holds the write lock."""
        async with self._locked():
            yield await self._machine()

    async def on_host(self, work: Callable[["Keeper"], T]) -> T:
        """Do blocking work under the write lock. It needs no back end."""
        async with self._locked():
            try:
                return await self.uncontested(partial(self.keeper.run, partial(work, self.keeper)))
            finally:
                await self._seal_if_stopped()

    async def uncontested(self, work: Callable[[], Awaitable[T]]) -> T:
        """Under the write lock. Processes that keep removing what is put back are ended."""
        try:
            return await work()
        except Contested:
            if self.machine:
                await self.machine.close()
            return await work()

    async def recover(self) -> None:
        """Put back what a crash or a background process left missing, unless a call is on it."""
        if not self.lock.locked() and (self.folder / layout.EXPOSED).exists():
            await self.on_host(lambda keeper: keeper.settle())

    async def stop(self) -> None:
        if self._starting:
            await asyncio.wait([self._starting])
        if self.machine and self._running:
            self.machine.end()
            await asyncio.wait([self._running])

    async def erase(self) -> None:
        await self.stop()
        async with self.lock:
            if self.machine:
                await self.machine.close()
            await to_the_end(partial(layout.erase, self.folder))
            for part in ("keeper", "quota"):  # What they remember is gone.
                vars(self).pop(part, None)

    @asynccontextmanager
    async def _locked(self) -> AsyncIterator[None]:
        async with self.lock:
            try:
                yield
            finally:
                if self.machine:
                    self.machine.last_used = time.monotonic()
                    self._shared.pool.look_again()

    async def _machine(self) -> Machine:
        if self.machine and self.machine.alive:
            return self.machine
        # A start outlives a cancelled caller, or the container it made would have no owner.
        if not self._starting or self._starting.done():
            self._starting = self._shared.pool.spawn(self._start())
        outcome = await asyncio.shield(self._starting)
        if isinstance(outcome, SandboxError):
            raise outcome
        return outcome

    async def _start(self) -> Machine | SandboxError:
        pool = self._shared.pool
        try:
            if self.machine:
                await self.machine.close()
            await pool.take_place()
            try:
                self.machine = machine = await self._launch()
            except BaseException:
                pool.free_place()
                raise
        except SandboxError as error:
            return error
        except OSError as error:
            log.warning("A sandbox did not start: %s", error)
            return SandboxError(f"The sandbox did not start: {error.strerror}.")
        pool.machines.add(machine)
        pool.look_again()
        self._running = pool.spawn(self._run(machine))
        return machine

    async def _launch(self) -> Machine:
        from sandbox.connection import Connection

        backend = await self._shared.backend()
        connection = Connection(await backend.start(self.folder), self.proxy)
        await connection.wait_until_ready()
        return Machine(connection, self.quota, self.lock.locked)

    async def _run(self, machine: Machine) -> None:
        try:
            await machine.supervise(self._shared.settings.idle_seconds)
        except OSError as error:
            log.warning("The disk use of session %s could not be measured: %s", self._key, error)
        finally:
            try:
                await machine.close()
            finally:
                self._shared.pool.machines.discard(machine)
                self._shared.pool.free_place()
        async with self.lock:
            await self._seal_if_stopped()

    async def _seal_if_stopped(self) -> None:
        if self.machine and self.machine.alive:
            return
        if self.machine:
            await self.machine.close()
        try:
            await self.keeper.run(self.keeper.seal)
        except SandboxError as error:  # The mark stays, so the next call tries again.
            log.warning("Session %s was left unchecked: %s", self._key, error)
