"""The bot's end of the stream to a runner. Nothing that arrives on it is trusted."""

import asyncio
import json
import logging
from typing import TypeVar

import msgspec

from sandbox.backend import Stream
from sandbox.egress.proxy import Proxy
from sandbox.egress.tunnels import Tunnels
from sandbox.errors import SandboxError, one_line
from sandbox.guest import frames

T = TypeVar("T")
log = logging.getLogger(__name__)

_START_SECONDS = 60
_CANCEL_SECONDS = 3
_RESTARTS = "The workspace is kept, and the next command starts a new one."


class Connection:
    def __init__(self, stream: Stream, proxy: Proxy) -> None:
        self._stream = stream
        self._tunnels = Tunnels(self._send, proxy.serve)
        self._number = 0
        self._waiting: dict[int, asyncio.Future[tuple[int, bytes] | None]] = {}
        self._ready = self._expect()
        self._ended = asyncio.Event()
        self._listener = asyncio.create_task(self._listen())
        self._closer = asyncio.create_task(self._close_when_ended())

    @property
    def alive(self) -> bool:
        return not self._ended.is_set()

    async def wait_until_ready(self) -> None:
        await asyncio.wait([self._ready], timeout=_START_SECONDS)
        if not (self._ready.done() and self._ready.result()):
            await self.close()
            log.warning("A runner did not start: %r", self._stream.complaint)
            raise SandboxError(
                "The sandbox did not start. It needs Python 3.8 or later; the bot's log says more."
            )

    async def call(self, request: dict[str, object], result: type[T], seconds: float) -> T:
        """Ask the runner. One that takes over `seconds` or breaks the protocol is ended."""
        self._number += 1
        number = self._number
        try:
            payload = json.dumps(request, ensure_ascii=False).encode()
            frame = frames.encode(frames.REQUEST, number, payload)
        except UnicodeEncodeError:
            raise SandboxError("The text is not valid Unicode.") from None
        except frames.FrameError:
            limit = frames.MAX_PAYLOAD >> 20
            raise SandboxError(f"One call can carry {limit} MiB at most.") from None
        answer = self._expect()
        self._send(frame)
        try:
            await asyncio.wait([answer], timeout=seconds)
        except asyncio.CancelledError:
            await self._cancel(number, answer)
            raise
        if not answer.done():
            await self.close()
            raise SandboxError(f"The sandbox no longer answered and was stopped. {_RESTARTS}")
        if reply := answer.result():
            kind, payload = reply
            try:
                if kind == frames.RESULT:
                    return msgspec.json.decode(payload, type=result)
                raise SandboxError(one_line(msgspec.json.decode(payload, type=str)))
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                log.warning("A runner sent a malformed answer")
        await self.close()
        raise SandboxError(f"The sandbox stopped, so the outcome is unknown. {_RESTARTS}")

    def end(self) -> None:
        """Begin to close, without waiting for it."""
        self._ended.set()

    async def close(self) -> None:
        self.end()
        await asyncio.shield(self._closer)

    def _expect(self) -> asyncio.Future[tuple[int, bytes] | None]:
        self._waiting[self._number] = asyncio.get_running_loop().create_future()
        return self._waiting[self._number]

    def _send(self, frame: bytes) -> None:
        try:
            self._stream.write(frame)
        except (OSError, RuntimeError):  # uvloop raises the latter on a closed transport.
            self.end()

    async def _cancel(self, number: int, answer: asyncio.Future[tuple[int, bytes] | None]) -> None:
        """Return once the command's processes are gone, by the runner's hand or with it."""
        self._send(frames.encode(frames.CANCEL, number))
        try:
            await asyncio.wait([answer], timeout=_CANCEL_SECONDS)
        finally:
            if not answer.done():
                self.end()
        if not self.alive:
            await self.close()

    async def _listen(self) -> None:
        decoder = frames.Decoder()
        try:
            while data := await self._stream.read():
                for kind, number, payload in decoder.feed(data):
                    if kind >= frames.OPEN:
                        self._tunnels.take(kind, number, payload)
                    elif kind in (frames.RESULT, frames.ERROR) and number in self._waiting:
                        self._waiting.pop(number).set_result((kind, payload))
                    else:
                        raise frames.FrameError("an answer to no request")
        except (frames.FrameError, OSError, EOFError) as error:
            log.warning("The stream of a runner broke: %s", error)
        finally:
            self.end()

    async def _close_when_ended(self) -> None:
        await self._ended.wait()
        self._listener.cancel()
        await asyncio.wait([self._listener])
        try:
            await self._tunnels.close()
            await self._stream.close()
        finally:
            while self._waiting:
                self._waiting.popitem()[1].set_result(None)
