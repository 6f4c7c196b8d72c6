"""Splitting a document into passages, each of which says where it is from."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from bot.language import tr
from bot.memory.knowledge import Passage
from bot.memory.limits import NotKept
from bot.memory.shelves import tidied

PASSAGE_BYTES = 900  # about 150 English words or 300 Chinese characters
HEADING_CHARACTERS = 80
HEADER_CHARACTERS = 300
SAMPLED_ROWS = 200

_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
# From the best place for a cut to the worst: a sentence's end, a comma or space, anywhere.
_CUTS = (r"(?<=[。！？；])|(?<=[.!?] )", r"(?<=[ ，、])", r"(?<=.)")


def of_pages(title: str, text: str) -> Iterator[Passage]:
    """Form feeds part the pages."""
    for number, page in enumerate(text.split("\f"), 1):
        source = tr("{title}, page {n}", title=title, n=number)
        yield from (Passage(source, passage) for passage in _passages(page.splitlines()))


def of_text(title: str, text: str) -> Iterator[Passage]:
    """A Markdown heading begins a new passage, and is named in its source."""
    for headings, lines in _sections(text):
        source = " › ".join(filter(None, [title, *headings]))
        yield from (Passage(source, passage) for passage in _passages(lines))


def of_table(title: str, text: str) -> Iterator[Passage]:
    """Each passage of rows begins with the table's header."""
    text = re.sub(r"\Asep=.(?=[\r\n])", "", text)  # Excel's hint
    delimiter = max(",;\t|", key=lambda candidate: _evenness(text, candidate))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
    try:
        rows = [cells for row in reader if any(cells := [tidied(cell) for cell in row])]
    except csv.Error as error:
        reason = tr("Line {n} is not valid CSV: {error}.", n=reader.line_num, error=error)
        raise NotKept(reason) from None
    filled = [sum(map(bool, row)) for row in rows]
    widest = max(filled, default=0)
    start = next((n for n, count in enumerate(filled) if 2 * count > widest), 0)
    lines = [f"{' | '.join(row).rstrip(' |')} ¶ " for row in rows]
    header = "".join(lines[start : start + 1])
    if len(header) > HEADER_CHARACTERS:
        header = f"{header[:HEADER_CHARACTERS]}… ¶ "
    for number, passage in enumerate(_packed(lines)):
        yield Passage(title, (header if number else "") + passage.removesuffix(" ¶"))


def _evenness(text: str, delimiter: str) -> tuple[int, int]:
    """How many rows have the commonest width above one, and that width."""
    rows = csv.reader(io.StringIO(text[: csv.field_size_limit()], newline=""), delimiter=delimiter)
    widths = Counter(len(row) for row in islice(rows, SAMPLED_ROWS) if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _sections(text: str) -> Iterator[tuple[list[str], list[str]]]:
    headings: dict[int, str] = {}
    lines: list[str] = []
    in_code = False
    for line in text.splitlines():
        in_code ^= line.lstrip().startswith(("```", "~~~"))
        if not in_code and (heading := _HEADING.fullmatch(line)):
            level = len(heading[1])
            # A heading with only deeper ones below it lives on in their sources.
            is_bare = headings and level > max(headings) and not "".join(lines[1:]).strip()
            if not (is_bare and len(lines[0]) <= HEADING_CHARACTERS):
                yield list(headings.values()), lines
            headings = {n: name for n, name in headings.items() if n < level}
            headings[level] = tidied(heading[2])[:HEADING_CHARACTERS]
            lines, line = [], heading[2]
        lines.append(line)
    yield list(headings.values()), lines


def _passages(lines: Iterable[str]) -> Iterator[str]:
    paragraphs = "\n".join(map(tidied, lines)).split("\n\n")
    return _packed(f"{tidied(paragraph)} " for paragraph in paragraphs if paragraph.strip())


def _packed(parts: Iterable[str]) -> Iterator[str]:
    passage, size = "", 0
    for piece in (piece for part in parts for piece in _fitting(part, 0)):
        if (size := size + len(piece.encode())) > PASSAGE_BYTES:
            yield passage.strip()
            passage, size = "", len(piece.encode())
        passage += piece
    if passage.strip():
        yield passage.strip()


def _fitting(text: str, level: int) -> Iterator[str]:
    if len(text.encode()) <= PASSAGE_BYTES:
        yield text
    else:
        for piece in re.split(_CUTS[level], text):
            yield from _fitting(piece, level + 1)
