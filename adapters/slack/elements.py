"""The pieces of a rich-text block."""

import re

from adapters.slack.api import Json

Style = dict[str, bool]

_CHARACTER = r"[!#-&*-;=?-_a-z~]"
_ADDRESS = re.compile(rf"https?://[a-z0-9](?:{_CHARACTER}|\({_CHARACTER}*\))*(?<![.,;:!?*])", re.I)


def rich_text(parts: list[Json]) -> Json:
    return {"type": "rich_text", "elements": parts}


def section(elements: list[Json], kind: str = "section") -> Json:
    return {"type": f"rich_text_{kind}", "elements": elements}


def words(text: str, style: Style) -> Json:
    return {"type": "text", "text": text} | ({"style": style} if style else {})


def link(url: str, label: str, style: Style) -> Json:
    return words(label, style) | {"type": "link", "url": url}


def with_links(text: str, style: Style) -> list[Json]:
    """Exactly this text, with its web addresses clickable."""
    elements, start = [], 0
    for address in _ADDRESS.finditer(text) if "://" in text else ():
        elements += [
            words(text[start : address.start()], style),
            link(address[0], address[0], style),
        ]
        start = address.end()
    return [element for element in (*elements, words(text[start:], style)) if element["text"]]
