"""JSON can escape half of an emoji. Such a string cannot be stored or sent."""

import json
from typing import Any

import msgspec


def mend(text: str) -> str:
    """Join halves that belong together, and replace any other with U+FFFD."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def mend_json(value: Any) -> Any:
    return json.loads(mend(json.dumps(msgspec.to_builtins(value), ensure_ascii=False)))


def encode_json(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return msgspec.json.encode(mend_json(value))
