"""Fitting styled text to the screen's width."""

import re
from collections.abc import Iterator

from prompt_toolkit.utils import get_cwidth

from adapters.terminal.render import CODE, Styled

# Chinese and Japanese have no spaces, and break between any two characters.
_WORD = re.compile("\n|[\u3000-\u9fff]| +|[^\n \u3000-\u9fff]+")
_CODE_LINE = re.compile("\n|[^\n]+")


def rows(text: Styled, columns: int, *, break_words: bool) -> list[Styled]:
    """Each ends with a newline. Without `break_words`, code and long paths stay whole to copy."""
    done: list[Styled] = []
    row: Styled = []
    width = 0
    for style, word in _words(text, columns, break_words):
        cells = get_cwidth(word)
        if word == "\n" or (width and width + cells > columns):
            done.append([*row, ("", "\n")])
            row, width = [], 0
            if word == "\n" or (word == " " and style != CODE):
                continue
        row.append((style, word))
        width += cells
    return [*done, [*row, ("", "\n")]] if row else done


def _words(text: Styled, columns: int, break_words: bool) -> Iterator[tuple[str, str]]:
    for style, piece in text:
        pattern = _CODE_LINE if style == CODE else _WORD
        for word in pattern.findall(piece.expandtabs() if break_words else piece):
            too_long = break_words and get_cwidth(word) > columns
            yield from ((style, part) for part in (word if too_long else [word]))
