"""The latest messages of one chat, by id. Newer phones quote a message by its id alone."""

import msgspec

from bot.channel import Host

KEPT = 200
_LONGEST = 2000

_decode = msgspec.json.Decoder(tuple[list[str], str]).decode


class Quotes:
    """A ring in the channel's storage. New entries ride on the next commit that the poll makes."""

    def __init__(self, host: Host, user: str, count: int) -> None:
        self._prefix = f"quote:{user}:"
        self.count = count
        self.unsaved: dict[str, str] = {}
        self._host = host

    def add(self, ids: list[str], text: str) -> None:
        entry = msgspec.json.encode((ids, text[:_LONGEST])).decode()
        self.unsaved[f"{self._prefix}{self.count % KEPT}"] = entry
        self.count += 1

    def saved(self, state: dict[str, str]) -> None:
        self.unsaved = {
            key: entry for key, entry in self.unsaved.items() if state.get(key) != entry
        }

    async def erase(self) -> None:
        self.unsaved = {}
        keys = (f"{self._prefix}{place}" for place in range(min(self.count, KEPT)))
        await self._host.accept([], dict.fromkeys(keys))

    async def find(self, message_id: str) -> str:
        entries = await self._host.stored(self._prefix) | self.unsaved
        return next((text for ids, text in map(_decode, entries.values()) if message_id in ids), "")
