"""The threads in which a person can write to the bot without mentioning it again."""

from typing import Self

from bot.channel import Host

_PREFIX = "thread:"
_LIFETIME = 7 * 24 * 3600 * 10**6  # positions are microseconds


class Threads:
    def __init__(self, stored: dict[str, str]) -> None:
        # The positions of a person's first and last call in a thread.
        self._calls = {key: tuple(map(int, value.split())) for key, value in stored.items()}

    @classmethod
    async def load(cls, host: Host) -> Self:
        return cls(await host.stored(_PREFIX))

    def follows(self, channel: str, thread: str, user: str, position: int) -> bool:
        calls = self._calls.get(_key(channel, thread, user))
        return calls is not None and calls[0] <= position < calls[1] + _LIFETIME

    def note_call(self, channel: str, thread: str, user: str, position: int) -> dict[str, str]:
        """Returns the state to commit with the message."""
        key = _key(channel, thread, user)
        calls = (*self._calls.get(key, ()), position)
        first, last = self._calls[key] = min(calls), max(calls)
        return {key: f"{first} {last}"}

    def by_channel(self) -> dict[str, set[str]]:
        threads: dict[str, set[str]] = {}
        for key in self._calls:
            _, channel, thread, _ = key.split(":")
            threads.setdefault(channel, set()).add(thread)
        return threads

    def expire(self, position: int) -> dict[str, None]:
        """Forget those that had lapsed by then. Returns the state to commit."""
        lapsed = [key for key, calls in self._calls.items() if calls[1] + _LIFETIME < position]
        for key in lapsed:
            del self._calls[key]
        return dict.fromkeys(lapsed)


def _key(channel: str, thread: str, user: str) -> str:
    return f"{_PREFIX}{channel}:{thread}:{user}"
