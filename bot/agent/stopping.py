"""How /stop interrupts a turn: only where it waits for others, never in a commit."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


class Stopped(Exception):
    """The person sent /stop."""


class StopSwitch:
    def __init__(self) -> None:
        self.pulled = False
        self._scope: asyncio.Timeout | None = None

    def pull(self) -> None:
        if self._scope and not self.pulled:
            self._scope.reschedule(0)
        self.pulled = True

    def check(self) -> None:
        if self.pulled:
            raise Stopped

    async def unless_pulled(self, work: Coroutine[Any, Any, T]) -> T:
        if self.pulled:
            work.close()
            raise Stopped
        try:
            async with asyncio.timeout(None) as self._scope:
                return await work
        except TimeoutError:
            if self.pulled:
                raise Stopped from None
            raise
        finally:
            self._scope = None
