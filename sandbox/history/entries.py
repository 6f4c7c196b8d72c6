"""What a checkpoint knows about one path."""

import enum
import os
from typing import NamedTuple

from msgspec import Struct


class Kind(enum.IntEnum):
    FILE = 1
    FOLDER = 2
    LINK = 3
    SPECIAL = 4  # A FIFO or a socket. It can be in the way, and is never restored.


class Entry(Struct, frozen=True, array_like=True, gc=False):
    kind: Kind
    mode: int
    mtime: int
    size: int = 0
    content: bytes = b""
    """A file's digest, or a link's target."""
    inode: int = 0
    ctime: int = 0
    """Zero when the file was so fresh that another write could leave it the same."""


class Change(NamedTuple):
    """Make a path `wanted`, if it still is as `expected`. None stands for absent."""

    expected: Entry | None
    wanted: Entry | None


Snapshot = dict[str, Entry]
Changes = dict[str, Change]


def mtime_of(status: os.stat_result) -> int:
    """`touch` can set a year that 64 bits of nanoseconds do not hold."""
    return max(min(status.st_mtime_ns, 2**63 - 1), -(2**63))


def alike(one: Entry | None, other: Entry | None) -> bool:
    """Whether they hold the same data."""
    if not (one and other):
        return one is other
    return one.kind is other.kind and one.content == other.content


def same(one: Entry | None, other: Entry | None) -> bool:
    if not (one and other):
        return one is other
    return alike(one, other) and one.mode == other.mode and one.mtime == other.mtime


def is_folder(entry: Entry | None) -> bool:
    return entry is not None and entry.kind is Kind.FOLDER


def is_emptied(before: Entry, now: Entry | None) -> bool:
    return now is not None and now.kind is before.kind and now.size == 0 < before.size


def is_gone(before: Entry, now: Entry | None) -> bool:
    """Removed, emptied, or turned into another kind of thing."""
    return not now or now.kind is not before.kind or is_emptied(before, now)


def identity(entry: Entry) -> tuple[object, ...]:
    """The same for all names of one thing, and after a move."""
    return entry.inode, entry.kind, entry.content, entry.mode, entry.mtime


def parent_of(path: str) -> str:
    return path.rpartition("/")[0]


def below(folder: str, *snapshots: Snapshot) -> set[str]:
    prefix = f"{folder}/"
    return {path for snapshot in snapshots for path in snapshot if path.startswith(prefix)}
