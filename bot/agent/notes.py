"""The app's notes to the model are in square brackets. What they quote must not pass for one."""

import re

# The first on a line, after anything unseen, or any other that is not escaped already.
_BRACKET = re.compile(
    r"(?P<leading>(?:\A|(?<=[\n\v\f\r\x1c-\x1e\x85\u2028\u2029]))"
    r"[ \t\0\xa0\u2000-\u200f\u2060\u3000\ufeff]*+\[)|(?<!\\)[\[\]]"
)


def note(text: str) -> str:
    return f"[{inert(text)} ]" if text.endswith("\\") else f"[{inert(text)}]"


def inert(text: str) -> str:
    """Escapes the brackets that could end a note or begin one. Those in `a[0]` stay as they are."""
    if "[" not in text and "]" not in text:
        return text
    opened: list[re.Match[str]] = []
    loose: list[int] = []
    for bracket in _BRACKET.finditer(text):
        if bracket[0] != "]":
            opened.append(bracket)
        elif not opened:
            loose.append(bracket.start())
        elif (opening := opened.pop())["leading"]:
            loose += [opening.end() - 1, bracket.start()]
    cuts = sorted([*loose, *(bracket.end() - 1 for bracket in opened)])
    return "\\".join(text[a:b] for a, b in zip([0, *cuts], [*cuts, len(text)], strict=True))
