"""How long a recording is, without decoding it. A length that the file claims is not believed."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from bot.media.formats import Format

PAGE_HEADER = 27
LONGEST_PACKET = 120  # milliseconds
# For each of Opus's 32 configurations, in milliseconds: RFC 6716, section 3.1.
_FRAMES = (10, 20, 40, 60) * 3 + (10, 20) * 2 + (2.5, 5, 10, 20) * 4


class Length(NamedTuple):
    """In seconds."""

    likely: int
    longest: int


def length_of(content: bytes, format: Format) -> Length:
    try:
        seconds = math.ceil(sum(map(_milliseconds, _opus_packets(content))) / 1000)
    except ValueError:
        size = len(content)
        return Length(math.ceil(size / format.usual), math.ceil(size / format.slowest))
    return Length(seconds, seconds)


def _opus_packets(content: bytes) -> Iterator[bytes]:
    """The first two bytes of each. Raises ValueError unless it is all one Ogg Opus stream."""
    if content[PAGE_HEADER + 1 : PAGE_HEADER + 9] != b"OpusHead":
        raise ValueError
    page, number, continues = 0, 0, False
    while page < len(content):
        header = content[page : page + PAGE_HEADER].ljust(PAGE_HEADER, b"\0")
        if not header.startswith(b"OggS") or header[14:18] != content[14:18]:
            raise ValueError
        at = page + PAGE_HEADER + header[-1]
        continues &= bool(header[5] & 1)
        for size in content[page + PAGE_HEADER : at]:
            if size and not continues and (number := number + 1) > 2:  # after the head and tags
                yield content[at : at + 2].ljust(2, b"\0")
            at, continues = at + size, size == 255
        page = at


def _milliseconds(packet: bytes) -> float:
    frames = (1, 2, 2, packet[1] & 63)[packet[0] & 3]
    return min(frames * _FRAMES[packet[0] >> 3], LONGEST_PACKET)
