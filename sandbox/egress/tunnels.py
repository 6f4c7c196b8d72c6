"""The bot's end of the connections that share a runner's stream. No frame is trusted."""

import asyncio
import logging
import os
from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial

from sandbox.guest import frames

log = logging.getLogger(__name__)

# A cancel queues behind this much at most, however many downloads run.
_STREAM_WINDOW = 512 * 1024
# Closes and credits never wait. Only a runner that stopped reading lets this many pile up.
_STREAM_LIMIT = 4 * _STREAM_WINDOW
_LINGER_SECONDS = 5


class Tunnel:
    """One connection from a program in the sandbox."""

    def __init__(self, send: Callable[[int, bytes], None], stream_has_room: asyncio.Event) -> None:
        self._send = send
        self._stream_has_room = stream_has_room
        self._received = bytearray()
        self._credit = frames.WINDOW
        self._changed = asyncio.Event()
        self.ended = False

    async def read(self, size: int = frames.CHUNK) -> bytes:
        """What the program sent next, or nothing once it has closed."""
        await self._until(lambda: bool(self._received) or self.ended)
        data = bytes(self._received[:size])
        del self._received[:size]
        if data:
            self._send(frames.CREDIT, frames.count(len(data)))
        return data

    async def write(self, data: bytes) -> None:
        while data:
            await self._until(lambda: self._credit > 0)
            while not self._stream_has_room.is_set():
                await self._stream_has_room.wait()
            size = min(len(data), self._credit, frames.CHUNK)
            self._credit -= size
            self._send(frames.DATA, data[:size])
            data = data[size:]

    def take(self, kind: int, payload: bytes) -> None:
        if kind == frames.DATA:
            self._received += payload
        elif kind == frames.CREDIT:
            self._credit += int.from_bytes(payload[:4])
        elif kind == frames.CLOSE:
            self.ended = True
        if len(self._received) > frames.WINDOW or self._credit > frames.WINDOW:
            raise frames.FrameError("a connection overran its window")
        self._changed.set()

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._changed.clear()
            await self._changed.wait()


class Tunnels:
    def __init__(
        self, write: Callable[[bytes], None], serve: Callable[[Tunnel], Awaitable[None]]
    ) -> None:
        self._write = write
        self._serve = serve
        self._open: dict[int, tuple[Tunnel, asyncio.Task[None]]] = {}
        self._has_room = asyncio.Event()
        self._has_room.set()
        # A runner can make up credits, but can echo a random ping only by reading the stream.
        self._pings: deque[tuple[bytes, int]] = deque()
        self._sent = self._pinged = self._confirmed = 0

    def take(self, kind: int, number: int, payload: bytes) -> None:
        if self._sent - self._confirmed > _STREAM_LIMIT:
            raise frames.FrameError("the runner does not read")
        if kind == frames.PING:
            self._confirm(payload)
        elif kind == frames.OPEN:
            self._begin(number)
        elif number in self._open:  # If not, the frame crossed our close.
            tunnel, task = self._open[number]
            if kind == frames.RESET:
                task.cancel()
            elif kind == frames.CLOSE and not tunnel.ended:
                asyncio.get_running_loop().call_later(_LINGER_SECONDS, task.cancel)
            tunnel.take(kind, payload)

    async def close(self) -> None:
        tasks = [task for _, task in self._open.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _begin(self, number: int) -> None:
        if number in self._open or len(self._open) >= frames.MAX_CONNECTIONS:
            raise frames.FrameError("one connection too many")
        tunnel = Tunnel(partial(self._send, number), self._has_room)
        task = asyncio.ensure_future(self._serve(tunnel))
        task.add_done_callback(partial(self._finish, number))
        self._open[number] = tunnel, task

    def _finish(self, number: int, task: asyncio.Task[None]) -> None:
        del self._open[number]
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, OSError):
            log.error("A sandbox's connection failed", exc_info=error)
        # A reset tells the program that what it received is not the whole.
        self._send(number, frames.RESET if error or task.cancelled() else frames.CLOSE, b"")

    def _send(self, number: int, kind: int, payload: bytes) -> None:
        frame = frames.encode(kind, number, payload)
        self._sent += len(frame)
        if self._sent - self._pinged >= _STREAM_WINDOW // 4:
            self._pinged = self._sent
            self._pings.append((os.urandom(8), self._sent))
            frame += frames.encode(frames.PING, 0, self._pings[-1][0])
        if self._sent - self._confirmed >= _STREAM_WINDOW:
            self._has_room.clear()
        self._write(frame)

    def _confirm(self, echo: bytes) -> None:
        if not self._pings or self._pings[0][0] != echo:
            raise frames.FrameError("an echo of no ping")
        self._confirmed = self._pings.popleft()[1]
        if self._sent - self._confirmed < _STREAM_WINDOW:
            self._has_room.set()
