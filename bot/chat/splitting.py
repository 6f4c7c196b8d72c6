"""Cutting a long text into messages, at the places where a reader minds least."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import accumulate
from operator import attrgetter
from typing import NamedTuple

# In order of preference. The cut comes after the match.
_BREAKS = (
    r"\n(?:[ \t\r]*\n)+",
    r"\n",
    r"(?<!\d)[.!?…؟।][\"'”’)\]*_]{0,4} +|[。！？；][”’」』）]{0,4}",
    r"[ \t\u3000]+|[，、：]",
)
_KEPT_WHOLE = (
    r"(?<!`)(`{1,3})(?!`).+?(?<!`)\1(?!`)"
    r"|!?\[[^\[\]\n]*\]\((?:[^()\n]|\([^()\n]*\))*+\)"
    r"|\*\*[^*\n]+\*\*"
    r"|https?://[!-~]+"
)
_FENCE = r"([ \t>]*+(?:[-*+] +|\d+[.)] +)?)(`{3,}+(?!.*`)|~{3,}+)(.*)"
_TABLE_RULE = r"(?=.*\|)(?=.*-)[ \t>|:-]+\s*"


class _Block(NamedTuple):
    """Fenced code or a table: its body needs the opening, and any closing, in every part."""

    start: int
    body_start: int
    body_end: int
    end: int
    opening: str
    closing: str = ""
    margin: str = ""  # the indentation or quote marks before each line


def split_text(text: str, *, markdown: bool, limit: int, fits: Callable[[str], bool]) -> list[str]:
    """Parts that each fit and have at most `limit` characters. A blank text has none."""
    if not text or text.isspace():
        return []
    if len(text) <= limit and fits(text):
        return [text]
    return list(_Splitter(text.rstrip(), markdown, limit, fits).parts())


class _Splitter:
    def __init__(self, text: str, markdown: bool, limit: int, fits: Callable[[str], bool]) -> None:
        self._text = text
        # A block whose frame would crowd out its body is cut like any other text.
        found = _find_blocks(text) if markdown else ()
        self._blocks = [b for b in found if len(b.opening + b.closing) < limit * 0.75]
        self._limit = limit
        self._fits = fits

    def parts(self) -> Iterator[str]:
        # `fits` may be costly, so each part starts from the size that the last one had.
        start, room = 0, self._limit
        while start < len(self._text):
            end, part, room = self._next_part(start, room)
            if not self._text[start:end].isspace():
                yield part
            start, room = end, min(self._limit, room + room // 8 + 1)

    def _next_part(self, start: int, room: int) -> tuple[int, str, int]:
        plans = (
            (room, self._best_cut, self._framed),
            (self._limit, self._best_cut, self._framed),
            # The last resorts, for a frame or a single cluster that is larger than a message.
            (self._limit, self._between_clusters, self._bare),
            (self._limit, lambda _, stop: stop, self._bare),
        )
        for size, cut, render in plans:
            tried = start
            while size and (end := cut(start, min(start + size, len(self._text)))) > start:
                if end != tried:
                    tried, part = end, render(start, end)
                    if not part.strip() or (len(part) <= self._limit and self._fits(part)):
                        return end, part, size
                size = min(size, len(self._text) - start) * 7 // 8
        raise ValueError("not even one character fits in a message")

    def _best_cut(self, start: int, stop: int) -> int:
        """Where to end a part that may reach `stop`; `start` if there is no good place."""
        text, size = self._text, stop - start
        if stop == len(text):
            return stop
        block = self._block_around(stop)
        # A span or a block that would fit in the next part moves there whole.
        if block is None:
            spans = re.compile(_KEPT_WHOLE).finditer(text, start, stop + size)
            whole = [span.span() for span in spans if span.end() - span.start() <= size]
            stop = next((left for left, right in whole if left < stop < right), stop)
            return self._last_break(start, start + size // 3, stop, whole, None)
        if block.start > start and (block.end - block.start <= size or stop <= block.body_start):
            return block.start
        first, stop = max(start, block.body_start), min(stop, block.body_end - 1)
        if (line_end := text.rfind("\n", first, stop)) >= first:
            return line_end + 1
        if block.start > start:
            return block.start
        cut = self._last_break(first, (first + stop) // 2, stop, [], block)
        return cut if cut > first else start

    def _last_break(
        self, start: int, floor: int, stop: int, whole: list[tuple[int, int]], block: _Block | None
    ) -> int:
        text = self._text
        for pattern in _BREAKS:
            cuts = [match.end() for match in re.compile(pattern).finditer(text, floor, stop)]
            for cut in reversed(cuts):
                before = bisect_left(whole, (cut,))
                if (before and whole[before - 1][1] > cut) or self._block_around(cut) is not block:
                    continue
                if text[cut - 1] == "\n" or (
                    not text.startswith(("```", "~~~"), cut)
                    and self._between_clusters(cut - 1, cut) == cut
                ):
                    return cut
        return self._between_clusters(start, stop)

    def _between_clusters(self, start: int, stop: int) -> int:
        window = self._text[start : stop + 1]
        if stop <= start or stop == len(self._text) or (window.isascii() and "\r" not in window):
            return stop
        from wcwidth import iter_graphemes  # slow to import, and few replies need it

        *_, last = iter_graphemes(window)
        return stop + 1 - len(last)

    def _block_around(self, position: int) -> _Block | None:
        index = bisect_left(self._blocks, position, key=attrgetter("start"))
        block = self._blocks[index - 1] if index else None
        return block if block and position < block.end else None

    def _bare(self, start: int, end: int) -> str:
        return self._text[start:end]

    def _framed(self, start: int, end: int) -> str:
        part = self._text[start:end]
        if block := self._block_around(start):
            mid_line = self._text[start - 1] != "\n"
            part = block.opening + (block.margin if mid_line else "") + part
        else:
            part = part[part.rfind("\n", 0, len(part) - len(part.lstrip())) + 1 :]
        if (unfinished := self._block_around(end)) and unfinished.closing:
            part = part.removesuffix("\n") + "\n" + unfinished.closing
        opener = self._block_around(start + 1)
        if opener and opener.margin.isspace() and len(opener.margin.expandtabs(4)) >= 4:
            # Without the list item above it, so deep a fence would not be read as one.
            after = self._text[opener.end : end]
            inside = part[: len(part) - len(after)]
            part = re.sub(f"(?m)^{opener.margin}", "", inside) + after
        return part.rstrip()


def _find_blocks(text: str) -> Iterator[_Block]:
    lines = re.findall(r".*\n|.+", text)
    offsets = [0, *accumulate(map(len, lines))]
    first = 0
    while first < len(lines):
        line, body = lines[first], first + 1
        if fence := re.match(_FENCE, line):
            margin, marks = re.sub(r"[^>\t]", " ", fence[1]), fence[2]
            last, closed = _fence_end(lines, body, margin, marks)
            bounds = offsets[first], offsets[body], offsets[last], offsets[last + closed]
            yield _Block(*bounds, margin + line[len(margin) :], margin + marks, margin)
            first = last + closed
        elif "|" in line and body < len(lines) and re.fullmatch(_TABLE_RULE, lines[body]):
            last = body = body + 1
            while last < len(lines) and "|" in lines[last] and not re.match(_FENCE, lines[last]):
                last += 1
            bounds = offsets[first], offsets[body], offsets[last], offsets[last]
            yield _Block(*bounds, line + lines[first + 1])
            first = last
        else:
            first += 1


def _fence_end(lines: list[str], body: int, margin: str, marks: str) -> tuple[int, bool]:
    """The line after the code, and whether that line closes it."""
    depth = margin.count(">")
    for number in range(body, len(lines)):
        rest = lines[number].lstrip(" \t>")
        lead = lines[number].removesuffix(rest)
        if lead.count(">") < depth:
            return number, False
        in_place = lead.count(">") == depth and len(lead) < len(margin) + 4
        if in_place and rest.startswith(marks) and not rest.rstrip().strip(marks[0]):
            return number, True
    return len(lines), False
