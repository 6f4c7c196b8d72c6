"""One run of a sandbox, from its start to its end, and the cap on how many run at once."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from sandbox.errors import SandboxError
from sandbox.quota import Quota

if TYPE_CHECKING:
    from sandbox.connection import Connection

T = TypeVar("T")

_WATCH_SECONDS = 0.1
_WAIT_SECONDS = 60


class Machine:
    def __init__(self, connection: "Connection", quota: Quota, in_use: Callable[[], bool]) -> None:
        self.connection = connection
        self.in_use = in_use
        self.last_used = time.monotonic()
        self.has_processes = False
        self.filled_disk = False
        self._quota = quota
        self._ceiling = quota.limit
        self._stirred = asyncio.Event()

    @property
    def alive(self) -> bool:
        return self.connection.alive

    def watch_disk(self, ceiling: int) -> None:
        """Until `has_processes` is cleared."""
        self.has_processes, self._ceiling = True, ceiling
        self._stirred.set()

    def end(self) -> None:
        self.connection.end()
        self._stirred.set()

    async def close(self) -> None:
        """Return once every process is gone."""
        self.end()
        await self.connection.close()

    async def supervise(self, idle_seconds: float) -> None:
        """Return when it has ended, been idle for that long, or filled its disk."""
        while self.alive:
            left = self.last_used + idle_seconds - time.monotonic()
            if left <= 0 and not self.in_use():
                return
            self._stirred.clear()
            if self.has_processes:
                await asyncio.sleep(_WATCH_SECONDS)
                if self.has_processes and await self._quota.exceeds(self._ceiling):
                    self.filled_disk = True
                    return
            else:
                with suppress(TimeoutError):
                    async with asyncio.timeout(max(left, _WATCH_SECONDS)):
                        await self._stirred.wait()


class Pool:
    def __init__(self, places: int) -> None:
        self.machines: set[Machine] = set()
        self._free = places
        self._waiting = 0
        self._changed = asyncio.Event()
        self._tasks: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[None, None, T]) -> asyncio.Task[T]:
        """Holding the task also holds its session, which nobody else may be using."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def take_place(self) -> None:
        self._waiting += 1
        try:
            async with asyncio.timeout(_WAIT_SECONDS):
                while not self._free:
                    self._make_room()
                    self._changed.clear()
                    await self._changed.wait()
        except TimeoutError:
            raise SandboxError("Every sandbox is busy. Try again in a few minutes.") from None
        finally:
            self._waiting -= 1
        self._free -= 1

    def free_place(self) -> None:
        self._free += 1
        self.look_again()

    def look_again(self) -> None:
        self._changed.set()

    def _make_room(self) -> None:
        """Idle ones go, the longest unused first, and those with background processes last."""
        ended = [each for each in self.machines if not each.alive]
        idle = [each for each in self.machines if each.alive and not each.in_use()]
        idle.sort(key=lambda each: (each.has_processes, each.last_used))
        for machine in (ended + idle)[: max(self._waiting, len(ended))]:
            machine.end()
