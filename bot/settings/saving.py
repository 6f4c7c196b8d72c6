"""Changing greenroom.toml, and keeping the rest of it as its owner wrote it."""

import contextlib
import os
import re
import tempfile
import tomllib
from collections.abc import Mapping
from pathlib import Path

import tomli_w

from bot.errors import StartupError
from bot.settings.sources import read_text, read_toml

_HEADING = "# Greenroom's settings. The environment and .env win over this file.\n"


def save_section(file: Path, section: str, values: Mapping[str, str | None]) -> None:
    """None removes a setting."""
    table = read_toml(file)
    kept = {key: value for key, value in table.get(section, {}).items() if key not in values}
    added = {key: value for key, value in values.items() if value is not None}
    table[section] = kept | added
    edited = _edit(read_text(file) or _HEADING, section, set(values), tomli_w.dumps(added))
    with contextlib.suppress(tomllib.TOMLDecodeError):
        if tomllib.loads(edited) == table:
            return _write(file, edited)
    # Written in a form that `_edit` does not follow, such as an inline table. Comments go.
    return _write(file, tomli_w.dumps(table))


def create(file: Path) -> None:
    if not file.exists():
        _write(file, _HEADING)


def _edit(text: str, section: str, replaced: set[str], added: str) -> str:
    lines = []
    inside = found = False
    for line in text.rstrip("\n").split("\n"):
        if header := re.match(r"\s*\[\s*([^]\s]*)", line):
            inside = header[1] == section
            found |= inside
        if not (inside and line.partition("=")[0].strip() in replaced):
            lines.append(f"{line}\n{added if header and inside else ''}")
    return "".join(lines) + ("" if found else f"\n[{section}]\n{added}")


def _write(file: Path, text: str) -> None:
    target = file.resolve()
    try:
        descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")  # 0600
        try:
            with os.fdopen(descriptor, "w", encoding="utf-8") as stream:
                stream.write(text)
                stream.flush()
                os.fsync(descriptor)
            Path(draft).replace(target)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise StartupError(f"{file} cannot be written: {error.strerror}") from None
