"""Telling the calls in a reply from the words for the person, as the reply streams in."""

import re
from collections.abc import Callable

_NAMES = ("tool_call", "tool_result")
_TAG = re.compile(r"(</?tool_(?:call|result)[^<>\n]{0,80}>)", re.IGNORECASE)
_LONGEST_TAG = 100


class TagReader:
    """A tag inside Markdown code or a block quote is text. Any other never reaches `on_text`."""

    def __init__(self, on_text: Callable[[str], None]) -> None:
        self.calls: list[str] = []  # as written, tags included
        self.unclosed = ""
        self._on_text = on_text
        self._held = ""  # what may yet become a tag
        self._call: list[str] = []  # the open one
        self._checked = 0  # how many of its pieces `_in_string` covers
        self._in_string = False
        self._line = ""
        self._fence = ""
        self._inventing = False

    def add(self, piece: str) -> None:
        text, self._held = self._held + piece, ""
        start = text.rfind("<", -_LONGEST_TAG)
        if start >= 0 and _may_become_tag(text[start:]):
            text, self._held = text[:start], text[start:]
        for position, part in enumerate(_TAG.split(text)):
            if self._inventing:
                return
            if self._call:
                self._add_to_call(part, is_tag=position % 2 == 1)
            elif position % 2 == 0 or self._is_quoted():
                self._say(part)
            elif part.lower().startswith("<tool_call"):
                self._call, self._checked, self._in_string = [part], 1, False
            elif part.lower().startswith("<tool_result") and self.calls:
                # The model went on to imagine the result, and all that follows rests on it.
                self._inventing = True

    def finish(self) -> None:
        if self._inventing:
            return
        if self._call or (self._held.lower().startswith("<tool_") and not self._is_quoted()):
            self.unclosed = "".join(self._call) + self._held
        elif self._is_quoted() or not self._held.lower().startswith("</tool"):
            self._say(self._held)

    def _add_to_call(self, part: str, *, is_tag: bool) -> None:
        if is_tag and part.lower().startswith("</tool_call"):
            # An argument may hold the closing tag, as when the model writes a file about it.
            marks = re.findall(r'\\.|"', "".join(self._call[self._checked :]))
            self._in_string ^= marks.count('"') % 2 == 1
            self._checked = len(self._call)
            if not self._in_string:
                self.calls.append("".join(self._call) + part)
                self._call = []
                return
        self._call.append(part)

    def _say(self, text: str) -> None:
        if not text:
            return
        *whole, self._line = (
            (self._line + text).split("\n") if "\n" in text else [self._line + text]
        )
        for line in whole:
            opened = _code_after(line, self._fence)
            self._fence = opened if len(opened) >= 3 else ""
        self._on_text(text)

    def _is_quoted(self) -> bool:
        if self._fence or _code_after(self._line, ""):
            return True
        return self._line.lstrip().startswith(">")


def _may_become_tag(text: str) -> bool:
    if ">" in text or "\n" in text:
        return False
    name = text[1:].removeprefix("/").lower()
    return name.startswith(_NAMES) or any(whole.startswith(name) for whole in _NAMES)


def _code_after(line: str, fence: str) -> str:
    """The backticks or tildes that are still open at the end of this line."""
    if fence:
        mark = line.strip()
        return "" if mark.startswith(fence) and not mark.strip(fence[0]) else fence
    opened = ""
    for run in re.findall(r"`+|^\s*~{3,}", line):
        if not opened:
            opened = run.strip()
        elif run == opened:
            opened = ""
    return opened
