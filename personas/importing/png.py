"""Finding a character card in a PNG, without decoding the picture."""

import base64
import binascii
import struct
from collections.abc import Iterator

from personas.importing.draft import Unreadable

SIGNATURE = b"\x89PNG\r\n\x1a\n"
MOST_CHUNKS = 100_000

_HEADER = struct.Struct(">I4s")
_CRC_BYTES = 4


def card_in(png: bytes) -> bytes:
    texts = {keyword.lower(): text for keyword, text in _texts(png)}
    encoded = texts.get(b"ccv3") or texts.get(b"chara")
    if not encoded:
        raise Unreadable("photo")
    try:
        return base64.b64decode(encoded + b"==")  # some editors leave the padding out
    except binascii.Error:
        raise Unreadable("damaged png") from None


def _texts(png: bytes) -> Iterator[tuple[bytes, bytes]]:
    position = len(SIGNATURE)
    for _ in range(MOST_CHUNKS):
        if position + _HEADER.size > len(png):
            break
        length, kind = _HEADER.unpack_from(png, position)
        start = position + _HEADER.size
        position = start + length + _CRC_BYTES
        if kind == b"IEND":
            return
        if kind == b"tEXt":
            body = png[start : start + length]
            if binascii.crc32(kind + body).to_bytes(_CRC_BYTES) != png[start + length : position]:
                break
            keyword, text = body.partition(b"\0")[::2]
            yield keyword, text
    raise Unreadable("damaged png")
