"""The parts of a workspace that programs manage. They are checkpointed like all else."""

import enum
import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from sandbox.history.entries import Change, Entry, Kind, Snapshot, alike, is_folder, same


class Role(enum.Enum):
    CACHE = enum.auto()
    PACKAGES = enum.auto()
    GIT = enum.auto()


class Area(NamedTuple):
    role: Role
    top: str


_FOLDERS = re.compile(
    r"(?:^|/)(?:(?P<GIT>\.git)"
    r"|(?P<CACHE>__pycache__|\.(?:pytest_|mypy_|ruff_|parcel-)?cache|\.hypothesis)"
    r"|(?P<PACKAGES>node_modules|site-packages|\.[tn]ox|[^/]+\.(?:egg|dist)-info))(?=/)"
)
_IN_VENV = re.compile(
    r"(?:^|(?<=/))(?:bin|(?:lib|lib64|include)/(?:python|pypy|site)[\d.t]*|lib64|share|pyvenv\.cfg)"
    r"(?=/|\Z)"
)


def area_of(path: str, entry: Entry, snapshot: Snapshot) -> Area | None:
    """None for a person's own file. `snapshot` tells where the virtual environments are."""
    named = _named(path, entry)
    for match in _IN_VENV.finditer(named.top if named else path):
        if f"{path[: match.start()]}pyvenv.cfg" in snapshot:
            return Area(Role.PACKAGES, path[: match.end()])
    return named


def is_trivial(path: str, entry: Entry) -> bool:
    """Merely reading or running things writes these."""
    area = _named(path, entry)
    return bool(area and (area.role is Role.CACHE or path == f"{area.top}/index"))


def matters(path: str, change: Change) -> bool:
    """Whether a turn that did only this has changed the workspace."""
    one, other = change
    entry = one or other
    if not entry or entry.kind is Kind.SPECIAL or same(one, other) or is_trivial(path, entry):
        return bool(one and other and one.kind is not other.kind)
    return not (one and other and is_folder(one) and alike(one, other) and one.mode == other.mode)


def listing(entries: Iterable[tuple[str, Entry]], snapshot: Snapshot) -> dict[str, int]:
    """Names and sizes for people: a managed area is one name, and caches are left out."""
    sizes: dict[str, int] = {}
    for path, entry in entries:
        if entry.kind is not Kind.SPECIAL and not is_trivial(path, entry):
            area = area_of(path, entry, snapshot)
            name = shown(area.top if area else path)
            sizes[name] = sizes.get(name, 0) + entry.size
    return dict(sorted(sizes.items()))


def shown(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def _named(path: str, entry: Entry) -> Area | None:
    match = _FOLDERS.search(f"{path}/" if is_folder(entry) else path)
    return Area(Role[str(match.lastgroup)], path[: match.end()]) if match else None
