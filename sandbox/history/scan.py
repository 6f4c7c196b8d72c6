"""Taking a snapshot. Only files that changed since the last one are read."""

import errno
import os
import stat
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from sandbox import tree
from sandbox.history.contents import Contents
from sandbox.history.entries import Entry, Kind, Snapshot, mtime_of
from sandbox.history.watch import Watch
from sandbox.quota import Usage

_CHUNK = 64 * 1024
_ZEROS = bytes(_CHUNK)
_SECOND = 10**9
_CLOCK_TICK = _SECOND // 20


def scan(
    workspace: Path, last: Snapshot, contents: Contents, watch: Watch | None
) -> tuple[Snapshot, int]:
    """The snapshot, with all its content stored, and the disk space in use."""
    # No program can set a ctime. Going by inode also spares hard links and moved folders a read.
    known = {(entry.inode, entry.ctime): entry for entry in last.values() if entry.ctime}
    snapshot, usage, started = {}, Usage(), time.time_ns()
    if watch:
        watch.reset()
    with closing(tree.Cursor(workspace, tree.READ)) as cursor:
        for path, status in cursor.walk(watch.add if watch else None):
            usage.add(path, status)
            key = status.st_ino, status.st_ctime_ns
            entry = known.get(key)
            if entry and entry.mtime == status.st_mtime_ns:
                snapshot[path] = entry
                continue
            with tree.unless_changed():
                snapshot[path] = known[key] = _read(cursor, path, status, started, contents)
    return snapshot, usage.total


def _read(
    cursor: tree.Cursor, path: str, status: os.stat_result, started: int, contents: Contents
) -> Entry:
    kind, size, content = Kind.FOLDER if stat.S_ISDIR(status.st_mode) else Kind.SPECIAL, 0, b""
    if stat.S_ISLNK(status.st_mode):
        folder, name = cursor.beside(path)
        try:
            kind, content = Kind.LINK, os.readlink(os.fsencode(name), dir_fd=folder)
        except OSError as error:
            raise _swapped() if error.errno == errno.EINVAL else error from None
    elif stat.S_ISREG(status.st_mode):
        with tree.opened(*cursor.beside(path), stat.S_IRUSR) as file:
            kind, (size, content) = Kind.FILE, _store(file, contents)
    # Some file systems keep whole seconds, or even two.
    tick = _CLOCK_TICK if status.st_ctime_ns % _SECOND else 3 * _SECOND
    ctime = status.st_ctime_ns if status.st_ctime_ns < started - tick else 0
    mode = stat.S_IMODE(status.st_mode)
    return Entry(kind, mode, mtime_of(status), size, content, status.st_ino, ctime)


def _store(file: int, contents: Contents) -> tuple[int, bytes]:
    """A file that shrinks meanwhile is read again, or its tail would be stored as zeros."""
    while stat.S_ISREG((status := os.fstat(file)).st_mode):
        content = contents.add(status.st_size, _chunks(file, status.st_size))
        if os.fstat(file).st_size >= status.st_size:
            return status.st_size, content
    raise _swapped()


def _swapped() -> OSError:
    return OSError(errno.ENOENT, "swapped during the scan")


def _chunks(file: int, size: int) -> Iterator[tuple[int, bytes]]:
    """All but holes and zeros, so a sparse file is quick to read and comes back sparse."""
    offset = 0
    while offset < size:
        data = os.pread(file, min(_CHUNK, size - offset), offset)
        if data != _ZEROS[: len(data)]:
            yield offset, data
            offset += _CHUNK
            continue
        try:
            offset = os.lseek(file, offset + _CHUNK, os.SEEK_DATA) // _CHUNK * _CHUNK
        except OSError as error:
            if error.errno != errno.ENXIO:
                raise
            return
