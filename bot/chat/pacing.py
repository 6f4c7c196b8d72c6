"""Keeping within rates: a platform's, and those that stop a person from flooding."""

import asyncio
import time
from collections import deque
from collections.abc import Hashable, Sequence

from bot.cache import Cache
from bot.channel import Rate


class Pace:
    """Enter it around each send. Waiting senders are served in order.

    A platform counts a send when it arrives, which may be any time before its answer. So a
    place is held from the start of the send until a whole period after its end.
    """

    def __init__(self, rates: Sequence[Rate]) -> None:
        self._places = {rate: asyncio.Semaphore(rate.sends) for rate in rates}
        self._taken = dict.fromkeys(rates, 0)
        self._paused_until = 0.0

    @property
    def is_half_free(self) -> bool:
        return self._paused_until <= time.monotonic() and all(
            2 * taken < rate.sends for rate, taken in self._taken.items()
        )

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    async def __aenter__(self) -> None:
        if (pause := self._paused_until - time.monotonic()) > 0:
            await asyncio.sleep(pause)
        for rate, places in self._places.items():
            await places.acquire()
            self._taken[rate] += 1

    async def __aexit__(self, *_: object) -> None:
        for rate in self._places:
            asyncio.get_running_loop().call_later(rate.seconds, self._free, rate)

    def _free(self, rate: Rate) -> None:
        self._taken[rate] -= 1
        self._places[rate].release()


class Throttle:
    """At most `events` in any `seconds`, for each of many keys."""

    def __init__(self, events: int, seconds: float) -> None:
        self._events = events
        self._seconds = seconds
        self._times: Cache[Hashable, deque[float]] = Cache(20_000)

    def delay(self, key: Hashable) -> float:
        """Counts the event and returns 0, or returns how long until it would be allowed."""
        times = self._times.get(key) or self._times.keep(key, deque(maxlen=self._events))
        now = time.monotonic()
        if len(times) == self._events and times[0] + self._seconds > now:
            return times[0] + self._seconds - now
        times.append(now)
        return 0

    def allows(self, key: Hashable) -> bool:
        return not self.delay(key)
