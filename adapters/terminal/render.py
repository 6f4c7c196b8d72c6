"""Text for the screen. All that the service sends passes through `plain`."""

import itertools
import re

from adapters.terminal.prompts import choices
from adapters.terminal.wire import Message

Styled = list[tuple[str, str]]  # prompt_toolkit's (style, text) pairs

DIM, CODE, ASKING = "ansibrightblack", "ansicyan", "ansiyellow bold"

# Control characters, and the overrides that make text read in another order than it runs.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})(.*)")
_HEADING = re.compile(r"#{1,6} +(.*)")
_SPAN = re.compile(
    r"\\([\\`*_\[\]<>~|&$])"  # an escaped character
    r"|(?<!`)`([^`]+)`(?!`)"
    r"|(?<![\w*])\*\*([^\s*`\\](?:[^*`\\]*[^\s*`\\])?)\*\*"
)
_SPAN_STYLES = ("", "", CODE, "bold")  # of the text between spans, and of each group


def plain(text: str) -> str:
    """With whatever could steer a terminal spelt out, as in `\\x1b`."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def body(message: Message) -> str:
    saved = f"File saved: {message.saved_file}" if message.saved_file else ""
    return "\n".join(filter(None, (message.text, saved)))


def unstyled(text: str, *, markdown: bool) -> str:
    return "".join(piece for _, piece in styled(text, markdown=markdown)).rstrip("\n")


def menu(prompt: Message) -> str:
    return plain("  ".join(f"[{key}] {button.label}" for key, button in choices(prompt).items()))


def styled(text: str, *, markdown: bool) -> Styled:
    """Headings, bold and code stand out. Other Markdown reads well as it is."""
    if not markdown:
        return [("", plain(text).rstrip("\n") + "\n")]
    pieces: Styled = []
    fence = ""
    for line in plain(text).rstrip("\n").split("\n"):
        mark = _FENCE.fullmatch(line)
        if mark and not fence:
            fence = mark[1]
        elif mark and mark[1].startswith(fence) and not mark[2].strip():
            fence = ""
        elif fence:
            pieces.append((CODE, f"  {line}\n"))
        elif heading := _HEADING.fullmatch(line):
            pieces.append(("bold", heading[1] + "\n"))
        else:
            parts = zip(itertools.cycle(_SPAN_STYLES), _SPAN.split(line + "\n"))
            pieces += [(style, part) for style, part in parts if part]
    return pieces
