"""Markdown to plain text. Only marks are edited out, so no word can be lost.

Lists, quotes and tables read well as they are written, and stay.
"""

import re
from collections.abc import Iterator
from typing import Any

import pyromark

from bot.channel.markdown import literal_mark

_Edit = tuple[int, int, str]  # start and end in bytes, and what takes their place

_HEADING_MARKS = re.compile(rb"#+[ \t]+")
_STARS = {"Emphasis": 1, "Strong": 2}


def to_plain(source: str) -> str:
    data = source.encode()
    pieces, done = [], 0
    for start, end, text in sorted(_edits(source, data)):
        pieces += [data[done:start].decode(), text]
        done = max(done, end)
    return "".join([*pieces, data[done:].decode()])


def _edits(source: str, data: bytes) -> Iterator[_Edit]:
    code: list[str] | None = None
    links: list[tuple[int, str] | None] = []
    read = 0  # where the last event's own characters end
    event: Any
    for event, span in pyromark.events_with_range(source):
        start, end = span["start"], span["end"]
        match event:
            case {"Start": {"CodeBlock": _}}:
                code = []
            case {"Text": text} if code is not None:
                code.append(text)
            case {"End": "CodeBlock"}:
                if data.startswith((b"```", b"~~~"), start):
                    yield start, end, _between_rules("".join(code or ()))
                code = None
            case {"Text": text} | {"Code": text}:
                escaped = start > read and data[start - 1 : start] == b"\\"
                yield start - escaped, end, text
            case {"Start": {"Heading": _}} if marks := _HEADING_MARKS.match(data, start):
                yield start, marks.end(), ""
            case {"Start": "Emphasis" | "Strong" as tag} if _is_starred(tag, data, start, end):
                yield start, start + _STARS[tag], ""
                yield end - _STARS[tag], end, ""
            case {"Start": {"Link": link} | {"Image": link}}:
                inline = link["link_type"] == "Inline"
                read = data.index(b"[", start) + 1 if inline else start
                links.append((read, link["dest_url"]) if inline else None)
                yield start, read, ""
            case {"End": "Link" | "Image"} if opened := links.pop():
                label_start, url = opened
                label = data[label_start:read].decode()
                yield read, end, "" if url in (label, "") else f" ({url})" if label else url
        if "Start" not in event:
            read = end


def _is_starred(tag: str, data: bytes, start: int, end: int) -> bool:
    return data.startswith(b"*", start) and not literal_mark(tag, data, start, end)


def _between_rules(code: str) -> str:
    """The rules are longer than any in the code, so a command cannot fake its own end."""
    longest = max(map(len, re.findall("─+", code)), default=0)
    rule = "─" * max(6, longest + 2)
    return "\n".join([rule, code.removesuffix("\n"), rule])
