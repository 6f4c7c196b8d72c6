"""HTTP/1.1 over either side of the proxy."""

from http import HTTPStatus
from typing import NamedTuple, Protocol

import h11

MAX_HEAD = 64 * 1024


class Refusal(Exception):
    """The proxy's own answer. Its text is one line of ASCII, with nothing unchecked in it."""

    def __init__(self, status: HTTPStatus, text: str) -> None:
        super().__init__(text)
        self.status = status


class Target(NamedTuple):
    host: str
    port: int
    tunnelled: bool

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Side(Protocol):
    async def read(self, size: int = ...) -> bytes: ...

    async def write(self, data: bytes) -> None: ...


class Wire:
    def __init__(self, side: Side, role: type[h11.CLIENT] | type[h11.SERVER]) -> None:
        self.side = side
        self.http = h11.Connection(role, max_incomplete_event_size=MAX_HEAD - 1)

    @property
    def unparsed(self) -> bytes:
        return self.http.trailing_data[0]

    async def receive(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.side.read(MAX_HEAD - len(self.unparsed)))
        return event

    async def send(self, event: h11.Event) -> None:
        await self.side.write(self.http.send(event) or b"")
