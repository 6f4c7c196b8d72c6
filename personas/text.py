"""Placeholders, and finding a name in scripts with and without spaces."""

import re
import unicodedata

_PLACEHOLDER = re.compile(r"\{\{ ?(char|user) ?\}\}|<(bot|char|user)>", re.IGNORECASE)
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI")


def filled(text: str, char: str, user: str = "{{user}}") -> str:
    """In one pass, so that a name which looks like a placeholder stays as it is."""
    return _PLACEHOLDER.sub(lambda m: user if (m[1] or m[2]).lower() == "user" else char, text)


def well_formed(text: str) -> str:
    """An emoji copied from JSON is two escapes, which YAML does not join, or half of them."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def in_one_line(text: str) -> str:
    return " ".join(text.split())


def splits_a_word(text: str, position: int) -> bool:
    return 0 < position < len(text) and all(map(_is_spelt, text[position - 1 : position + 1]))


def has_word(text: str, word: str) -> bool:
    start = text.find(word)
    while start >= 0 and (splits_a_word(text, start) or splits_a_word(text, start + len(word))):
        start = text.find(word, start + 1)
    return start >= 0


def _is_spelt(character: str) -> bool:
    is_letter = character.isalnum() or character == "_"
    return is_letter and not unicodedata.name(character, "").startswith(_UNSPACED)
