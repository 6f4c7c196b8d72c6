"""Putting other people's text into Markdown so that it stays text."""

import re


def fenced(text: str) -> str:
    """A code block that nothing in `text` can close."""
    longest = max((len(run) for run in re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}\n{text}\n{fence}"


def literal(text: str) -> str:
    """One line, with whatever Markdown could read as markup escaped."""
    return re.sub(r"[\\`*_\[\]<>~|&$]", r"\\\g<0>", text)


def visible(text: str) -> str:
    """Spell out the characters that would hide or reorder what is around them."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def one_line(text: str) -> str:
    """A file's name may hold a line break, and so pass for two."""
    return visible(text).replace("\n", "\\n")
