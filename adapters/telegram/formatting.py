"""Text as Telegram takes it: plain characters, plus entities that need no escaping."""

import functools
import logging
import re
from typing import Any, NamedTuple

log = logging.getLogger(__name__)

MAX_TEXT = 4096
MAX_CAPTION = 1024
_MAX_ENTITIES = 100
_MAX_LINK_BYTES = 8000  # Telegram's own limit is unpublished, and near 9,500

_MARKUP = re.compile(r"[*_`~\[<|\\]|&#?\w+;|^[ \t]*(?:[-+#>=]|\d+[.)]\s)", re.MULTILINE)
_VISIBLE = re.compile(r"[^\s\x00-\x1f\u200b-\u200f\u202a-\u202e\u2060\u2800\u3164\ufeff]")


class Rendered(NamedTuple):
    text: str
    entities: list[dict[str, Any]] | None = None

    def fits(self, limit: int) -> bool:
        if 2 * len(self.text) > limit and utf16_length(self.text) > limit:
            return False
        return not self.entities or (
            len(self.entities) <= _MAX_ENTITIES
            and sum(len(each.get("url", "").encode()) for each in self.entities) <= _MAX_LINK_BYTES
        )


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def is_blank(text: str) -> bool:
    return not _VISIBLE.search(text)


def well_formed(text: str) -> str:
    """Without the halves of surrogate pairs that a model's JSON can hold."""
    if text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def render(text: str, markdown: bool) -> Rendered:
    if is_blank(text):
        return Rendered("(empty message)")
    text = well_formed(text)
    return _render_markdown(text) if markdown and _MARKUP.search(text) else Rendered(text)


@functools.lru_cache(maxsize=32)  # a text is measured first, and then sent
def _render_markdown(source: str) -> Rendered:
    from adapters.telegram.markdown import convert

    try:
        text, entities = convert(source)
    except Exception:
        log.exception("Could not render Markdown; it is sent as it was written")
        return Rendered(source)
    return Rendered(source) if is_blank(text) else Rendered(text, entities or None)
