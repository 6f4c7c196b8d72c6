"""Personas from other programs' files. What is read here is untrusted, and so is bounded."""

import re
from pathlib import PurePath

from personas.importing.card import read_card
from personas.importing.draft import Draft, Unreadable
from personas.importing.png import SIGNATURE, card_in
from personas.importing.soul import read_soul

_OTHER_PICTURE = re.compile(rb"\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", re.DOTALL)
_JSON_OBJECT = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"')


def read(file_name: str, content: bytes) -> Draft:
    """Raises Unreadable."""
    path = PurePath(file_name)
    if content.startswith(SIGNATURE):
        return read_card(card_in(content))
    if _OTHER_PICTURE.match(content):
        raise Unreadable("photo")
    if path.suffix.lower() == ".json" or _JSON_OBJECT.match(content):
        return read_card(content)
    if path.suffix.lower() in (".md", ".markdown", ".txt", ""):
        return read_soul(path.stem, content)
    raise Unreadable("unknown kind")
