"""Every persona, as the files are now."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from personas.loader import DEFAULT_PERSONA, FILE, LOREBOOK, Persona, PersonaError, load_persona
from personas.text import in_one_line

SHIPPED = Path(__file__).parent / "library"

Stamp = tuple[int, int, int] | None


class _Reading(NamedTuple):
    stamps: tuple[Stamp, Stamp]
    persona: Persona | None  # the last good version
    fault: PersonaError | None


class Library:
    """A file is parsed when it is first needed, and again once `stat` says that it has changed."""

    def __init__(self, folder: Path, on_fault: Callable[[PersonaError], None]) -> None:
        """Personas in `folder` replace shipped ones. `on_fault` hears of each fault once."""
        self.folder = folder
        self._on_fault = on_fault
        self._readings: dict[str, _Reading] = {}

    def get(self, persona_id: str) -> Persona | None:
        own = self._read(self.folder, persona_id)
        if own and own.persona:
            return own.persona
        shipped = self.shipped(persona_id)
        # The broken file may be the one that takes tools away.
        return replace(shipped, tools=()) if own and shipped else shipped

    def shipped(self, persona_id: str) -> Persona | None:
        reading = self._read(SHIPPED, persona_id)
        return reading.persona if reading else None

    def fault(self, persona_id: str) -> PersonaError | None:
        own = self._read(self.folder, persona_id)
        return own.fault if own else None

    def version(self, persona_id: str) -> Stamp:
        """Differs once its file in `folder` has changed."""
        return _stamp(f"{self.folder}/{persona_id}/{FILE}")

    def own_ids(self) -> Iterator[str]:
        """Reads those in `folder`, one by one. The broken ones count too."""
        return (name for name in _folders(self.folder) if self._read(self.folder, name))

    def all(self) -> list[Persona]:
        ids = dict.fromkeys([DEFAULT_PERSONA, *_folders(SHIPPED), *_folders(self.folder)])
        return list(filter(None, map(self.get, ids)))

    def names(self) -> Iterator[tuple[str, Persona]]:
        """All that personas answer to. Ids come first, as only they are sure to differ."""
        personas = self.all()
        yield from ((persona.id, persona) for persona in personas)
        for persona in personas:
            yield from ((name, persona) for name in (persona.name, *persona.aliases))

    def find(self, name: str) -> Persona | None:
        wanted = in_one_line(name).casefold()
        named = (persona for known, persona in self.names() if known.casefold() == wanted)
        return next(named, None)

    def _read(self, root: Path, name: str) -> _Reading | None:
        folder = f"{root}/{name}"  # a Path would cost more than the stat
        if name.startswith(".") or "/" in name or not (stamp := _stamp(f"{folder}/{FILE}")):
            self._readings.pop(folder, None)
            return None
        stamps = stamp, _stamp(f"{folder}/{LOREBOOK}")
        last = self._readings.get(folder)
        if last and last.stamps == stamps:
            return last
        try:
            reading = _Reading(stamps, load_persona(Path(folder)), None)
        except PersonaError as fault:
            reading = _Reading(stamps, last.persona if last else None, fault)
            if not last or str(last.fault) != str(fault):
                self._on_fault(fault)
        self._readings[folder] = reading
        return reading


def _folders(root: Path) -> list[str]:
    try:
        return sorted(path.name for path in root.iterdir())
    except OSError:
        return []


def _stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)  # noqa: PTH116
    except PermissionError:
        return 0, 0, 0  # reading it will say so
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns
