"""Runs inside a sandbox, never on the host: extract.py DOCUMENT OUTPUT CHARACTERS

It writes the text of a PDF or Word file. Its exit code names what went wrong.
"""

import importlib
import re
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

NO_LIBRARY, LOCKED = 10, 11


def pdf_text(path: Path) -> Iterator[str]:
    try:
        reader = importlib.import_module("pypdf").PdfReader(path)
    except ModuleNotFoundError:
        sys.exit(NO_LIBRARY)
    if reader.is_encrypted and not reader.decrypt(""):
        sys.exit(LOCKED)
    for page in reader.pages:
        yield page.extract_text().replace("\f", " ") + "\f"


def word_text(path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        if file.read(4) == b"\xd0\xcf\x11\xe0":  # Word's container for an encrypted document
            sys.exit(LOCKED)
    with zipfile.ZipFile(path) as archive:
        for part in ("word/document.xml", "word/footnotes.xml", "word/endnotes.xml"):
            if part == "word/document.xml" or part in archive.namelist():
                yield _text_in(ElementTree.fromstring(archive.read(part)), in_cell=False)


def _text_in(element: ElementTree.Element, in_cell: bool) -> str:
    kind = element.tag.rpartition("}")[2]
    if kind == "t":
        return element.text or ""
    if kind in ("del", "moveFrom", "Fallback"):  # tracked away, or a text box's second copy
        return ""
    inner = "".join(_text_in(child, in_cell or kind == "tc") for child in element)
    if kind == "p":
        style = element.find("{*}pPr/{*}pStyle")
        name = "".join(style.attrib.values()) if style is not None else ""
        level = re.fullmatch(r"(?i)heading ?([1-6])", name)
        heading = "#" * int(level[1]) + " " if level else ""
        return f"{inner} " if in_cell else f"{heading}{inner}\n\n"
    endings = {"tab": " ", "br": " ", "cr": " ", "noBreakHyphen": "-", "tc": "| ", "tr": "¶\n\n"}
    return inner + endings.get(kind, "")


def main(document: str, output: str, characters: str) -> None:
    read = pdf_text if document.lower().endswith(".pdf") else word_text
    text = ""
    for part in read(Path(document)):
        text += part
        if len(text) > int(characters):
            break
    Path(output).write_text(text[: int(characters) + 1], "utf-8", errors="replace")


if __name__ == "__main__":
    main(*sys.argv[1:])
