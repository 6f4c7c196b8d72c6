"""Text that any platform can take."""

import re

_VISIBLE = re.compile(r"[^\s\x00-\x1f\u200b-\u200f\u202a-\u202e\u2060\u2800\u3164\ufeff]")


def is_blank(text: str) -> bool:
    return not _VISIBLE.search(text)


def well_formed(text: str) -> str:
    """Without the halves of surrogate pairs that a model's JSON can hold."""
    if text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def showable(text: str) -> str:
    """For a platform that refuses a message with nothing to see."""
    return "(empty message)" if is_blank(text) else well_formed(text)


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
