"""Placeholders, and finding a name in scripts with and without spaces."""

import re

# In lower case, <user> is more often a tag in a prompt.
_PLACEHOLDER = re.compile(r"\{\{ ?(?i:(char|user)) ?\}\}|<(BOT|CHAR|USER)>")
# A letter of any script but Thai, Japanese, Chinese and Korean, where words run together.
_LETTER = r"[^\W\u0e00-\u0e7f\u3000-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]"


def filled(text: str, char: str, user: str = "{{user}}") -> str:
    """In one pass, so that a name which looks like a placeholder stays as it is."""
    return _PLACEHOLDER.sub(lambda m: user if (m[1] or m[2]).lower() == "user" else char, text)


def well_formed(text: str) -> str:
    """An emoji copied from JSON is two escapes, which YAML does not join, or half of them."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def in_one_line(text: str) -> str:
    return " ".join(text.split())


def splits_a_word(text: str, position: int) -> bool:
    return bool(re.fullmatch(_LETTER + "{2}", text[position - 1 : position + 1]))


def with_words_marked(text: str) -> str:
    """One marked text occurs in another only as whole words."""
    return re.sub(_LETTER + "+", "\0\\g<0>\0", text)
