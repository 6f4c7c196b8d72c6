"""Markdown to entities, losing no words.

telegramify's `convert` drops whatever looks like HTML, such as `List<int>`, and reads `||` and
`$` as markup. So its renderer is fed the parser's events from here.
"""

import re
from collections.abc import Iterator
from typing import Any

import pyromark
from telegramify_markdown import RenderConfig, utf16_len
from telegramify_markdown.converter import EventWalker

from bot.channel.markdown import has_extra_cells, literal_mark, unused_definitions

_OPTIONS = pyromark.Options.ENABLE_STRIKETHROUGH | pyromark.Options.ENABLE_TASKLISTS
_WITH_TABLES = _OPTIONS | pyromark.Options.ENABLE_TABLES
_MAX_CELLS = 4096
_WEB_LINK = re.compile(r"https?://[\w-]+(\.[\w-]+)+(:\d+)?([/?#]\S*)?", re.IGNORECASE)

_CONFIG = RenderConfig.isolated()
_CONFIG.cite_expandable = False
_SYMBOLS = _CONFIG.markdown_symbol
_SYMBOLS.heading_level_1 = _SYMBOLS.heading_level_2 = ""
_SYMBOLS.heading_level_3 = _SYMBOLS.heading_level_4 = ""
_SYMBOLS.unordered_list_item = "•"


def convert(source: str) -> tuple[str, list[dict[str, Any]]]:
    text, entities, _ = EventWalker(_CONFIG, source).walk(tuple(_events(source)))
    text = text.rstrip("\n")
    end = utf16_len(text)
    for entity in entities:
        entity.length = min(entity.length, end - entity.offset)
    linked = {entity.url for entity in entities}
    text = "\n".join([text, *unused_definitions(source, text, linked)])
    return text, [entity.to_dict() for entity in entities if entity.length > 0]


def _has_sound_tables(source: str, data: bytes) -> bool:
    """The parser drops a long row's extra cells, and pads short rows at any cost."""
    bars = [line.count("|") for line in source.splitlines()]
    if not 0 < max(bars) * len(bars) <= _MAX_CELLS:
        return False
    cell_end = 0
    for event, span in pyromark.events_with_range(source, options=_WITH_TABLES):
        match event:
            case {"End": "TableCell"}:
                cell_end = span["end"]
            case {"End": "TableRow"} if has_extra_cells(data, cell_end, span["end"]):
                return False
    return True


def _events(source: str) -> Iterator[tuple[Any, Any]]:
    data = source.encode()
    endings: list[Any] = []  # for each open tag, the event that stands in for its end
    in_table = False
    event: Any
    options = _WITH_TABLES if _has_sound_tables(source, data) else _OPTIONS
    for event, span in pyromark.events_with_range(source, options=options):
        match event:
            case {"InlineHtml": "<br>" | "<br/>" | "<br />"}:
                event = "SoftBreak"
            case {"Html": str(text)} | {"InlineHtml": str(text)}:
                event = {"Text": text}
            case {"Start": tag}:
                in_table |= isinstance(tag, dict) and "Table" in tag
                start, end = _stand_ins(tag, data, span["start"], span["end"], in_table)
                endings.append(end)
                event = start or event
            case {"End": tag}:
                in_table &= tag != "Table"
                event = endings.pop() or event
        yield event, span


def _stand_ins(tag: Any, data: bytes, start: int, end: int, in_table: bool) -> tuple[Any, Any]:
    """The events to use in place of a tag's start and end, or `None` to keep them."""
    match tag:
        case "HtmlBlock":
            return {"Start": "Paragraph"}, {"End": "Paragraph"}
        case {"Link": link} | {"Image": link}:
            url = link["dest_url"]
            unlabelled = data[start:end].lstrip(b"!").startswith(b"[]")
            if _WEB_LINK.fullmatch(url) and not in_table and not unlabelled:
                return {"Start": {"Link": link}}, {"End": "Link"}
            shown = not url or link["link_type"] in ("Autolink", "Email")
            return {"Text": ""}, {"Text": "" if shown else url if unlabelled else f" ({url})"}
        case "Emphasis" | "Strong" | "Strikethrough":
            if mark := literal_mark(tag, data, start, end):
                return {"Text": mark}, {"Text": mark}
    return None, None
