"""Writing personas. A reader, or a restart, finds the old version or the new and never a part."""

import os
import re
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

import yaml

from personas.loader import FIELDS, FILE, Persona, check_size, parse
from personas.text import well_formed

DELETED = ".deleted"


def id_for(name: str) -> str:
    return "-".join(re.findall(r"\w+", name.lower()))[:40].strip("-")


def fields_of(persona: Persona) -> dict[str, object]:
    """Those that have to be written down, and the prompt."""
    blank = Persona("", "")
    names = (name for name in FIELDS if getattr(persona, name) != getattr(blank, name))
    return {name: getattr(persona, name) for name in (*names, "prompt")}


def as_file(fields: Mapping[str, object]) -> str:
    lines = [f"{name}: {_quoted(fields[name])}" for name in FIELDS if fields.get(name) is not None]
    prompt = re.sub(r"\r\n?", "\n", well_formed(str(fields["prompt"])))
    return "\n".join(["---", *lines, "---", prompt, ""])


def save(folder: Path, text: str) -> None:
    """Raises PersonaError, and writes nothing, unless `text` would load."""
    content = text.encode()
    _check(folder, {FILE: content})
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as draft:
        _write(Path(draft, FILE), content)
        Path(draft, FILE).replace(folder / FILE)
    _sync(folder, folder.parent)


def create(folder: Path, files: Mapping[str, bytes]) -> None:
    """As `save`, but raises OSError rather than touch a folder that holds anything."""
    _check(folder, files)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as stage:
        draft = Path(stage, folder.name)
        draft.mkdir()
        for name, content in files.items():
            _write(draft / name, content)
        draft.rename(folder)
    _sync(folder, folder.parent)


def holds(folder: Path, files: Mapping[str, bytes]) -> bool:
    try:
        return all((folder / name).read_bytes() == content for name, content in files.items())
    except OSError:
        return False


def discard(folder: Path) -> None:
    """The folder is kept aside, as it may hold files that only its owner knows of."""
    aside = folder.with_name(DELETED)
    aside.mkdir(exist_ok=True)
    folder.rename(aside / f"{folder.name}.{time.time_ns()}")
    _sync(aside, folder.parent)


def _quoted(value: object) -> str:
    """On one line, whatever it holds."""
    if type(value) is tuple:
        return f"[{', '.join(map(_quoted, value))}]"
    text = yaml.safe_dump(str(value), default_style='"', allow_unicode=True, width=sys.maxsize)
    return text.strip()


def _check(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        check_size(folder / name, len(content))
    parse(folder / FILE, files[FILE].decode())


def _write(path: Path, content: bytes) -> None:
    path.write_bytes(content)
    _sync(path)


def _sync(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
