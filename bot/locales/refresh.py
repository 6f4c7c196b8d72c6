"""`make translations`: bring each catalogue up to date with the source, and compile it."""

import ast
import re
import sys
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from babel.messages import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

from bot.language import LOCALES, TRANSLATED
from personas.catalogue import SHIPPED
from personas.loader import FILE, load_persona

ROOT = LOCALES.parent.parent

# Which argument of each call is a sentence.
_CALLS = {"tr": 0, "translatable": 0, "translate": 1, "Command": 1}


class _Undated(Catalog):
    """Babel's usual header has dates, versions and placeholder names."""

    @property
    def mime_headers(self) -> list[tuple[str, str]]:
        return [("Language", str(self.locale)), ("Content-Type", "text/plain; charset=utf-8")]

    @mime_headers.setter
    def mime_headers(self, headers: object) -> None:
        pass


def sentences() -> dict[str, list[str]]:
    """Each sentence, and the files that say it."""
    found: dict[str, list[str]] = {}
    for path in sorted([*ROOT.glob("adapters/**/*.py"), *ROOT.glob("bot/**/*.py")]):
        for sentence in dict.fromkeys(_sentences_in(ast.parse(path.read_bytes()))):
            found.setdefault(sentence, []).append(path.relative_to(ROOT).as_posix())
    for path in sorted(SHIPPED.glob(f"*/{FILE}")):
        persona = load_persona(path.parent)
        if persona.description.isascii():  # the others are written in both languages
            for sentence in (persona.description, persona.greeting):
                found[sentence] = [path.relative_to(ROOT).as_posix()]
    return found


def _sentences_in(node: ast.AST) -> Iterator[str]:
    """Babel's own extractor cannot see into f-strings on Python 3.11."""
    match node:
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name in _CALLS:
            match node.args[_CALLS[name] :]:
                case [ast.Constant(value=str(sentence)), *_]:
                    yield sentence
    match node:
        case ast.Call(func=ast.Name(id="Command"), args=[ast.Constant(value=str(usage)), *_]):
            yield from re.findall("[A-Z]+", usage)
    for child in ast.iter_child_nodes(node):
        yield from _sentences_in(child)


def source_of(language: str) -> Path:
    return LOCALES / language / "LC_MESSAGES" / "greenroom.po"


def read(language: str) -> Catalog:
    return read_po(BytesIO(source_of(language).read_bytes()), abort_invalid=True)


def refresh(language: str) -> list[str]:
    """Returns what is untranslated."""
    old = read(language)
    new = _Undated(language, header_comment=old.header_comment, fuzzy=False)
    for sentence, files in sentences().items():
        message = new.add(sentence, locations=[(file, 0) for file in files])
        message.flags.clear()  # Babel takes "80% of" for a printf format
        if kept := old.get(sentence):
            message.string, message.user_comments = kept.string, kept.user_comments
            message.flags |= kept.flags & {"fuzzy"}
    with source_of(language).open("wb") as file:
        write_po(file, new, width=100, include_lineno=False)
    with source_of(language).with_suffix(".mo").open("wb") as file:
        write_mo(file, new)
    return [str(m.id) for m in new if m.id and (m.fuzzy or not m.string)]


if __name__ == "__main__":
    missing = [f"{language}: {text!r}" for language in TRANSLATED for text in refresh(language)]
    if missing:
        sys.exit("\n".join(["Translate these in the .po file, and run this again:", *missing]))
