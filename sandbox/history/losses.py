"""Judging a command by what it did: which of its changes destroyed a person's data."""

import re
from collections.abc import Set

from sandbox.history import git
from sandbox.history.areas import Role, area_of
from sandbox.history.contents import Contents
from sandbox.history.entries import (
    Change,
    Changes,
    Entry,
    Kind,
    Snapshot,
    alike,
    below,
    is_folder,
    is_gone,
    parent_of,
    same,
)

Mark = tuple[Kind, bytes | int | str]
_SIDECAR = re.compile(r"(.+)-(?:wal|shm|journal)", re.DOTALL)
_SQLITE = b"SQLite format 3\0"


def marks(path: str, entry: Entry) -> set[Mark]:
    """What recognises a thing after a move. An empty one has only its time or its name."""
    if entry.size or entry.kind is Kind.LINK:
        return {(entry.kind, entry.content)}
    return {(entry.kind, entry.mtime), (entry.kind, path.rpartition("/")[2])}


def to_put_back(before: Snapshot, now: Snapshot, own: Set[str], contents: Contents) -> Changes:
    """Nothing, unless data was lost. `own` are the paths that the current turn made."""
    gone = {
        path: entry
        for path, entry in before.items()
        if entry is not (current := now.get(path))
        and entry.kind is not Kind.SPECIAL
        and is_gone(entry, current)
    }
    if not gone:
        return {}
    judge = _Judge(before, now, gone, own, contents)
    back: set[str] = set()
    # What is put back pushes aside what took its place, and a moved file may be in there.
    while more := judge.with_surroundings(judge.removed(back)) - back:
        back |= more
    changes = {path: Change(now.get(path), before.get(path)) for path in back}
    return {path: change for path, change in changes.items() if not same(*change)}


class _Judge:
    def __init__(
        self, before: Snapshot, now: Snapshot, gone: Snapshot, own: Set[str], contents: Contents
    ) -> None:
        self._before, self._now, self._own, self._contents = before, now, own, contents
        parents = set(map(parent_of, before))
        self._personal: Snapshot = {}
        self._managed: Snapshot = {}
        self._repositories: set[str] = set()
        for path, entry in gone.items():
            area = area_of(path, entry, before)
            if area and area.role is Role.GIT:
                self._repositories.add(area.top)
            elif path in own or path in parents or self._is_sidecar(path):
                continue
            elif not area:
                self._personal[path] = entry
            elif area.top in gone:
                self._managed[path] = entry
        for path in git.switched_away(self._personal, before, now, contents):
            del self._personal[path]

    def removed(self, displaced: set[str]) -> set[str]:
        """If anything was lost, all that was removed rather than moved."""
        surviving: set[bytes] = set()
        arrived: dict[Role | None, set[Mark]] = {role: set() for role in (None, *Role)}
        for path, entry in self._now.items():
            if path not in displaced:
                area = area_of(path, entry, self._now)
                if not alike(entry, self._before.get(path)):
                    arrived[area and area.role] |= marks(path, entry)
                if entry.size and not area:
                    surviving.add(entry.content)
        anywhere = set().union(*arrived.values())
        removed = {
            path
            for entries, places in ((self._personal, arrived[None]), (self._managed, anywhere))
            for path, entry in entries.items()
            if places.isdisjoint(marks(path, entry))
        }
        lost = any(
            path in removed and not is_folder(entry) and entry.content not in surviving
            for path, entry in self._personal.items()
        )
        kept = arrived[None] | arrived[Role.GIT]
        for top in self._repositories:
            if self._is_lost(top, kept):
                lost = True
                removed |= {top} | below(top, self._before, self._now)
        return removed if lost else set()

    def with_surroundings(self, paths: set[str]) -> set[str]:
        """Add the folders that they need, and whatever is in their way."""
        found = set(paths)
        for path in paths:
            if is_folder(self._now.get(path)) and not is_folder(self._before.get(path)):
                found |= below(path, self._now)
            while (path := parent_of(path)) and path not in found:
                if is_folder(self._now.get(path)):
                    break
                found.add(path)
        return found

    def _is_lost(self, top: str, arrived: set[Mark]) -> bool:
        before = self._before
        return (
            git.is_destroyed(top, before, self._now)
            and any(path not in self._own and before[path].size for path in below(top, before))
            and any(arrived.isdisjoint(marks(at, before[at])) for at in git.essence(top, before))
        )

    def _is_sidecar(self, path: str) -> bool:
        """SQLite removes these itself, and a stale one would damage its database."""
        match = _SIDECAR.fullmatch(path)
        database = self._now.get(match[1]) if match else None
        return bool(database and self._contents.start_of(database, len(_SQLITE)) == _SQLITE)
