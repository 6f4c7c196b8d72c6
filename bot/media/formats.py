"""Telling a file's kind by its first bytes. Nothing is decoded, and names are not believed."""

import re
from typing import NamedTuple

HEAD_BYTES = 32
LARGEST_PICTURE = 15_000_000
LARGEST_RECORDING = 25_000_000


class Format(NamedTuple):
    head: bytes  # a pattern
    suffix: str
    media_type: str
    slowest: int = 0  # the fewest bytes that a second of speech takes in it
    usual: int = 0  # and what it takes from a phone or a recorder


_PICTURES = (
    Format(rb"\xff\xd8\xff", "jpg", "image/jpeg"),
    Format(rb"\x89PNG\r\n\x1a\n", "png", "image/png"),
    Format(rb"GIF8[79]a", "gif", "image/gif"),
    Format(rb"RIFF....WEBP", "webp", "image/webp"),
)
_SOUNDS = (
    Format(rb"OggS", "ogg", "audio/ogg", 750, 8000),
    Format(rb"\xff[\xf0\xf1\xf8\xf9]", "aac", "audio/aac", 1000, 8000),
    Format(rb"ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]", "mp3", "audio/mpeg", 1000, 8000),
    Format(rb"....ftyp(?!hei|mif1|avif)", "m4a", "audio/mp4", 1000, 8000),
    Format(rb"\x1a\x45\xdf\xa3", "webm", "audio/webm", 750, 6000),
    Format(rb"RIFF....WAVE", "wav", "audio/wav", 8000, 32_000),
    Format(rb"fLaC", "flac", "audio/flac", 4000, 20_000),
    Format(rb"#!AMR", "amr", "audio/amr", 600, 1600),
)


def picture_format(content: bytes) -> Format | None:
    return _first_match(_PICTURES, content)


def sound_format(content: bytes) -> Format | None:
    return _first_match(_SOUNDS, content)


def _first_match(formats: tuple[Format, ...], content: bytes) -> Format | None:
    return next((one for one in formats if re.match(one.head, content, re.DOTALL)), None)
