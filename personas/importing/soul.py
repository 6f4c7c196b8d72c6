"""SOUL.md: Markdown that describes a personality, sometimes under front matter."""

import contextlib
import re
from pathlib import Path

import yaml

from personas.importing.draft import Draft, Unreadable, decoded
from personas.loader import FILE, MAX_BYTES, PersonaError, split
from personas.text import well_formed

_USED = ("name", "description", "greeting", "avatar")
_NAME_LINE = re.compile(r"^[-* ]{0,6}(?:name|名字|姓名)\*{0,2}[:：][* ]{0,4}(\w.*)", re.I | re.M)
_TITLE = re.compile(r"#[ \t]+(.+)")
_GENERIC_TITLE = re.compile(r"\b(soul|persona|personality|identity|who)\b", re.I)


def read_soul(stem: str, content: bytes) -> Draft:
    if len(content) > MAX_BYTES[FILE]:
        raise Unreadable("too long")
    prompt = re.sub(r"\r\n?", "\n", decoded(content)).strip()
    if "\0" in prompt:
        raise Unreadable("not utf-8")
    if not prompt:
        raise Unreadable("empty")
    fields: dict[str, str] = {}
    unused = []
    with contextlib.suppress(PersonaError):  # then it is all prose
        nodes, prompt = split(Path(FILE), prompt)
        for key, node in (pair for pair in nodes if isinstance(pair[0], yaml.ScalarNode)):
            if key.value in _USED and isinstance(node, yaml.ScalarNode):
                fields[key.value] = well_formed(node.value)
            else:
                unused.append(well_formed(key.value))
    return Draft(
        name=fields.get("name") or _name_in(prompt) or stem,
        prompt=prompt,
        description=fields.get("description", ""),
        greeting=fields.get("greeting", ""),
        avatar=fields.get("avatar", ""),
        unused=unused,
    )


def _name_in(text: str) -> str:
    if line := _NAME_LINE.search(text):
        return line[1].strip("* \t")
    title = _TITLE.match(text)
    return title[1].strip("#* \t") if title and not _GENERIC_TITLE.search(title[1]) else ""
