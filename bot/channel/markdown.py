"""Where a model means something else than CommonMark says. Places are offsets in UTF-8 bytes."""

import re
from collections.abc import Collection, Iterator

_MARKUP = re.compile(r"[*_`~\[<|\\]|&#?\w+;|^[ \t]*(?:[-+#>=]|\d+[.)]\s)", re.MULTILINE)
_DEFINITION = re.compile(r"^ {0,3}\[[^\[\]\n]+\]:[ \t]*<?([^\s>]+).*", re.MULTILINE)


def has_markup(text: str) -> bool:
    """If not, it needs no parser."""
    return bool(_MARKUP.search(text))


def literal_mark(tag: str, source: bytes, start: int, end: int) -> str:
    """The mark on each side of an Emphasis, Strong or Strikethrough that is not meant as one.

    None of "2*3*4", "5~10, 20~30" and "__init__.py" is markup. Real markup gives "".
    """
    mark = source[start : start + (2 if tag == "Strong" else 1)]
    if tag == "Strikethrough":
        is_literal = not source.startswith(b"~~", start)
    else:
        inside_a_word = source[start - 1 : start].isalnum() and source[end : end + 1].isalnum()
        is_literal = inside_a_word or mark == b"__"
    return mark.decode() if is_literal else ""


def unused_definitions(source: str, text: str, linked: Collection[str | None]) -> Iterator[str]:
    """Lines such as "[1]: address", which the parser swallows, whose address `text` lacks."""
    for definition in _DEFINITION.finditer(source):
        if definition[1] not in linked and definition[1] not in text:
            yield definition[0]


def has_extra_cells(source: bytes, last_cell_end: int, row_end: int) -> bool:
    """The parser drops the cells of a row that is longer than its table's heading."""
    return bool(source[last_cell_end:row_end].strip(b"| \t\r\n"))
