"""Markdown to rich-text and table blocks, losing no words.

Slack's own `markdown` block is not used, as it would act on mentions and fetch images.
"""

import itertools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyromark

from adapters.slack.api import Json
from adapters.slack.elements import Style, link, rich_text, section, with_links, words
from bot.channel.markdown import has_extra_cells, literal_mark, unused_definitions

_OPTIONS = (
    pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_TASKLISTS
    | pyromark.Options.ENABLE_TABLES
)
_STYLES = {"Strong": "bold", "Emphasis": "italic", "Strikethrough": "strike"}
_BLOCKS = {"Paragraph", "Heading", "HtmlBlock", "List", "BlockQuote", "CodeBlock", "Table", "Rule"}
_WEB_LINK = re.compile(r"https?://[^\s<>|]+", re.IGNORECASE)
_MAX_COLUMNS, _MAX_DEPTH = 20, 40


class _Node(NamedTuple):
    kind: str
    value: Any
    start: int
    end: int
    children: list["_Node"]


class _Run(NamedTuple):
    text: str
    style: Style
    url: str = ""


def convert(source: str) -> tuple[list[Json], str, bool]:
    """The blocks, their plain text, and whether they hold a link. No text if it is too deep."""
    writer = _Writer(source.encode())
    writer.write(_parse(source), "section", "")
    if writer.text:
        for line in unused_definitions(source, writer.text, writer.urls):
            writer.add_line([_Run(line, {})], "section", "\n")
    return writer.blocks(), writer.text, bool(writer.urls)


def _parse(source: str) -> list[_Node]:
    open_nodes = [_Node("", None, 0, 0, [])]
    event: Any
    for event, span in pyromark.events_with_range(source, options=_OPTIONS):
        kind, value = _named(event)
        if kind == "End":
            open_nodes.pop()
            continue
        name, value = _named(value) if kind == "Start" else (kind, value)
        node = _Node(name, value, span["start"], span["end"], [])
        open_nodes[-1].children.append(node)
        if kind == "Start":
            open_nodes.append(node)
        if len(open_nodes) > _MAX_DEPTH:
            return []
    return open_nodes[0].children


def _named(event: Any) -> tuple[str, Any]:
    return (event, None) if isinstance(event, str) else next(iter(event.items()))


class _Writer:
    def __init__(self, source: bytes) -> None:
        self.text = ""
        self.urls: set[str] = set()
        self._source = source
        self._parts: list[Json] = []  # sections, quotes, code and tables
        self._marker = ""  # of the list item whose first line is still to come

    def blocks(self) -> list[Json]:
        blocks: list[Json] = []
        for is_table, group in itertools.groupby(self._parts, lambda p: p["type"] == "table"):
            parts = list(group)
            blocks += parts if is_table else [rich_text(parts)]
        return blocks

    def write(self, nodes: list[_Node], kind: str, margin: str) -> None:
        gap = "\n" if margin else "\n\n"
        for is_block, group in itertools.groupby(nodes, lambda node: node.kind in _BLOCKS):
            if not is_block:
                self._paragraph(list(self._runs(list(group), {})), kind, margin, gap)
            for node in group if is_block else ():
                self._block(node, kind, margin, gap)

    def _block(self, node: _Node, kind: str, margin: str, gap: str) -> None:
        match node.kind:
            case "List":
                for index, item in enumerate(node.children):
                    self._end_empty_item(kind)
                    bullet = "•" if node.value is None else f"{node.value + index}."
                    spacer = "\n" if not index and not margin and self._continues(kind) else ""
                    self._marker = f"{spacer}{margin}{bullet} "
                    self.write(item.children, kind, margin + "    ")
                self._end_empty_item(kind)
            case "BlockQuote":
                self.write(node.children, "quote", margin)
            case "CodeBlock":
                self._end_empty_item(kind)
                self._code("".join(child.value for child in node.children))
            case "Table":
                self._end_empty_item(kind)
                self._table(node)
            case "Rule":
                self._paragraph([_Run("─" * 12, {})], kind, margin, gap)
            case _:
                style = {"bold": True} if node.kind == "Heading" else {}
                self._paragraph(list(self._runs(node.children, style)), kind, margin, gap)

    def _end_empty_item(self, kind: str) -> None:
        if self._marker:
            self._paragraph([], kind, "", "\n")

    def _paragraph(self, runs: list[_Run], kind: str, margin: str, gap: str) -> None:
        lead, self._marker = self._marker or margin, ""
        self.add_line([_Run(lead, {}), *runs], kind, gap)

    def _continues(self, kind: str) -> bool:
        return bool(self._parts) and self._parts[-1]["type"] == f"rich_text_{kind}"

    def add_line(self, runs: list[_Run], kind: str, gap: str) -> None:
        if not (text := "".join(run.text for run in runs)):
            return
        if self._continues(kind):
            self._parts[-1]["elements"] += self._elements([_Run(gap, {}), *runs])
            self.text += gap + text
        else:
            self._add_part(section(self._elements(runs), kind), text)

    def _add_part(self, part: Json, text: str) -> None:
        self._parts.append(part)
        self.text += f"\n{text}" if self.text else text

    def _code(self, text: str) -> None:
        text = text.removesuffix("\n") or " "
        self._add_part(section([words(text, {})], "preformatted"), text)

    def _table(self, table: _Node) -> None:
        ends = ((row.children[-1].end, row.end) for row in table.children)
        if len(table.value) > _MAX_COLUMNS or any(has_extra_cells(self._source, *e) for e in ends):
            self._code(self._source[table.start : table.end].decode())
            return
        rows = [[list(self._runs(c.children, {})) for c in row.children] for row in table.children]
        block = {
            "type": "table",
            "rows": [[self._cell(runs) for runs in row] for row in rows],
            "column_settings": [
                {"is_wrapped": True, "align": side.lower().replace("none", "left")}
                for side in table.value
            ],
        }
        lines = (" | ".join("".join(run.text for run in runs) for runs in row) for row in rows)
        self._add_part(block, "\n".join(lines))

    def _cell(self, runs: list[_Run]) -> Json:
        elements = self._elements(runs)
        if any(element.keys() & {"style", "url"} for element in elements):
            return rich_text([section(elements)])
        return {"type": "raw_text", "text": "".join(run.text for run in runs) or " "}

    def _elements(self, runs: list[_Run]) -> list[Json]:
        elements = []
        for (style, url), alike in itertools.groupby(runs, lambda run: (run.style, run.url)):
            if not (text := "".join(run.text for run in alike)):
                continue
            if url:
                elements.append(link(url, text, style))
            else:
                elements += [words(text, style)] if "code" in style else with_links(text, style)
        self.urls.update(element["url"] for element in elements if "url" in element)
        return elements

    def _runs(self, nodes: list[_Node], style: Style) -> Iterator[_Run]:
        for node in nodes:
            match node.kind:
                case "Code":
                    yield _Run(node.value, style | {"code": True})
                case "SoftBreak" | "HardBreak":
                    yield _Run("\n", style)
                case "InlineHtml" if re.fullmatch("<br ?/?>", node.value):
                    yield _Run("\n", style)
                case "TaskListMarker":
                    yield _Run("☑ " if node.value else "☐ ", style)
                case "Link" | "Image":
                    yield from self._link(node, style)
                case "Strong" | "Emphasis" | "Strikethrough":
                    yield from self._styled(node, style)
                case _:  # text, and whatever looks like HTML, such as List<int>
                    yield _Run(node.value, style)

    def _link(self, node: _Node, style: Style) -> list[_Run]:
        url = node.value["dest_url"]
        label = list(self._runs(node.children, style)) or [_Run(url, style)]
        if _WEB_LINK.fullmatch(url):
            return [run._replace(url=url) for run in label]
        is_shown = url in "".join(run.text for run in label)
        return label if is_shown else [*label, _Run(f" ({url})", style)]

    def _styled(self, node: _Node, style: Style) -> list[_Run]:
        if mark := literal_mark(node.kind, self._source, node.start, node.end):
            edge = _Run(mark, style)
            return [edge, *self._runs(node.children, style), edge]
        return list(self._runs(node.children, style | {_STYLES[node.kind]: True}))
