"""Text as Slack's rich-text blocks. Their text is never parsed, so it can ping nobody."""

import functools
import html
import json
import re
from typing import Any, NamedTuple

from adapters.slack.api import Json
from adapters.slack.elements import rich_text, section, with_links
from bot.channel import Button
from bot.channel.markdown import has_markup
from bot.channel.text import shortened, showable

MAX_TEXT = 3800
_MAX_BLOCKS = 48  # of 50, as buttons need one
_MAX_BLOCK_CHARACTERS = 11_000  # Slack's own limit is unpublished, and above this
_MAX_FALLBACK_BYTES = 3900
_MAX_LABEL, _MAX_BUTTONS = 75, 25
_STYLES = {"yes": "primary", "no": "danger"}

_LIVE_SPOT = re.compile(r"(?<=:)(?=//)|(?<=\w\.)(?=[^\W\d]{2})|(?<=<)(?=[!@#])")


class Rendered(NamedTuple):
    blocks: list[Json]
    text: str  # the same words, for notifications and screen readers
    has_links: bool = False

    @property
    def fits(self) -> bool:
        return (
            len(self.blocks) <= _MAX_BLOCKS
            and sum(block["type"] == "table" for block in self.blocks) <= 1
            and all(len(block.get("rows", ())) <= 100 for block in self.blocks)
            and len(json.dumps(self.blocks, ensure_ascii=False)) <= _MAX_BLOCK_CHARACTERS
        )


@functools.lru_cache(maxsize=32)  # a text is measured first, and then sent
def render(text: str, markdown: bool) -> Rendered:
    text = showable(text)
    if markdown and has_markup(text):
        from adapters.slack.markdown import convert

        if (rendered := Rendered(*convert(text))).text.strip():
            return rendered
    elements = with_links(text, {})
    has_links = any(element["type"] == "link" for element in elements)
    return Rendered([rich_text([section(elements)])], text, has_links)


def inert(text: str) -> str:
    """The same to the eye, but nothing that Slack could read as an address or a mention."""
    return _LIVE_SPOT.sub("\u2060", text)


def without_links(node: Any) -> Any:
    """Blocks in which each link is only its label."""
    match node:
        case {"type": "link", "text": label}:
            return {k: v for k, v in node.items() if k != "url"} | {
                "type": "text",
                "text": inert(label),
            }
        case dict():
            return {key: without_links(value) for key, value in node.items()}
        case list():
            return [without_links(item) for item in node]
    return node


def fallback(text: str) -> str:
    """For a message's `text` field, which Slack does parse."""
    escaped = html.escape(text, quote=False)
    if len(data := escaped.encode()) <= _MAX_FALLBACK_BYTES:
        return escaped
    return re.sub(r"&\w*\Z", "", data[:_MAX_FALLBACK_BYTES].decode(errors="ignore")) + "…"


def button_rows(buttons: tuple[Button, ...]) -> list[Json]:
    elements = [_button(index, button) for index, button in enumerate(buttons)]
    return [
        {"type": "actions", "elements": elements[start : start + _MAX_BUTTONS]}
        for start in range(0, len(elements), _MAX_BUTTONS)
    ]


def _button(index: int, button: Button) -> Json:
    label = shortened(inert(button.label), _MAX_LABEL)
    element = {
        "type": "button",
        "action_id": f"button-{index}",
        "text": {"type": "plain_text", "text": label, "emoji": False},
        "value": button.data,
    }
    return element | {"style": _STYLES[button.meaning]} if button.meaning in _STYLES else element
