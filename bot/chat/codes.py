"""Random codes that people type, and reading them however they were typed."""

import re
import secrets
import unicodedata

# Without look-alikes such as 0 and O. Each character is almost five bits.
ALPHABET = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"
LONGEST_TYPED = 60


def new(length: int) -> str:
    """It always has a digit, which tells it from a word."""
    while (code := "".join(secrets.choice(ALPHABET) for _ in range(length))).isalpha():
        pass
    return code


def normalised(text: str) -> str:
    """Upper case, half width, and without spaces or punctuation. "" for a long text."""
    if len(text) > LONGEST_TYPED:
        return ""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text)).upper()
