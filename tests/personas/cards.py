"""Character cards, as editors export them."""

import base64
import json
import struct
import zlib

V1 = {
    "name": "Mira",
    "description": "{{char}} keeps the lighthouse. <BOT> trusts <USER>.",
    "personality": "Dry and watchful",
    "scenario": "{{user}} arrives in a storm. 灯塔",
    "first_mes": "Come in, {{user}}.",
    "mes_example": "<START>\n{{user}}: Cold?\n{{char}}: Always.\n<START>\n<user>: Tea?\n<bot>: Yes",
}
BOOK = {
    "entries": [
        {
            "keys": ["lamp", "灯塔"],
            "content": "{{char}} lit the lamp for {{user}}.",
            "enabled": True,
        },
        {"keys": ["wreck"], "content": "A secret.", "enabled": False},
    ]
}


def v2(**fields):
    return {"spec": "chara_card_v2", "spec_version": "2.0", "data": V1 | fields}


def v3(**fields):
    return v2(**fields) | {"spec": "chara_card_v3", "spec_version": "3.0"}


def as_json(card):
    return json.dumps(card, indent=1).encode()


def as_png(**cards):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + zlib.crc32(kind + body).to_bytes(4)

    texts = (f"{key}\0".encode() + base64.b64encode(as_json(card)) for key, card in cards.items())
    return b"".join(
        [
            b"\x89PNG\r\n\x1a\n",
            chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0)),
            chunk(b"IDAT", zlib.compress(b"\0\0")),
            *(chunk(b"tEXt", text) for text in texts),
            chunk(b"IEND", b""),
        ]
    )
