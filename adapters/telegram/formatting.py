"""Text as Telegram takes it: plain characters, plus entities that need no escaping."""

import functools
import logging
from typing import Any, NamedTuple

from bot.channel.markdown import has_markup
from bot.channel.text import is_blank, showable

log = logging.getLogger(__name__)

MAX_TEXT = 4096
MAX_CAPTION = 1024
_MAX_ENTITIES = 100
_MAX_LINK_BYTES = 8000  # Telegram's own limit is unpublished, and near 9,500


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


def render(text: str, markdown: bool) -> Rendered:
    text = showable(text)
    return _render_markdown(text) if markdown and has_markup(text) else Rendered(text)


@functools.lru_cache(maxsize=32)  # a text is measured first, and then sent
def _render_markdown(source: str) -> Rendered:
    from adapters.telegram.markdown import convert

    try:
        text, entities = convert(source)
    except Exception:
        log.exception("Could not render Markdown; it is sent as it was written")
        return Rendered(source)
    return Rendered(source) if is_blank(text) else Rendered(text, entities or None)
