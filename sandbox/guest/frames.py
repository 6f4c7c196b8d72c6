"""The wire format between the bot and its runner. Both ends use this module."""

from __future__ import annotations

import struct

# A request's answer and its cancellation carry the number of that request.
REQUEST, CANCEL, RESULT, ERROR = range(1, 5)
# These carry the number of a connection, which the runner opens. Each side may send WINDOW bytes
# of DATA, and more as CREDIT comes back. The bot ends every connection, with a CLOSE or a RESET.
OPEN, DATA, CREDIT, CLOSE, RESET = range(5, 10)
PING = 10  # The runner sends it back.
MAX_PAYLOAD = 16 * 1024 * 1024
MAX_CONNECTIONS = 64
WINDOW = 256 * 1024
CHUNK = 64 * 1024
_HEADER = struct.Struct("!BII")


class FrameError(Exception):
    pass


def encode(kind: int, number: int, payload: bytes = b"") -> bytes:
    if len(payload) > MAX_PAYLOAD:
        raise FrameError("frame too large")
    return _HEADER.pack(kind, number, len(payload)) + payload


def count(size: int) -> bytes:
    return size.to_bytes(4, "big")


class Decoder:
    """Turns a stream, cut anywhere, into (kind, number, payload). Holds one frame at most."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> list[tuple[int, int, bytes]]:
        self._buffer += data
        frames = []
        while len(self._buffer) >= _HEADER.size:
            kind, number, size = _HEADER.unpack_from(self._buffer)
            if not REQUEST <= kind <= PING or size > MAX_PAYLOAD:
                raise FrameError("not a frame")
            end = _HEADER.size + size
            if len(self._buffer) < end:
                break
            frames.append((kind, number, bytes(self._buffer[_HEADER.size : end])))
            del self._buffer[:end]
        return frames
