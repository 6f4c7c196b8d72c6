"""Knowing whether a process has a file open for writing, where the kernel can tell (leases)."""

import fcntl
import signal
import stat
import sys
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

from sandbox import tree


def being_written(workspace: Path, paths: Iterable[str]) -> set[str]:
    found = set()
    with closing(tree.Cursor(workspace, tree.READ)) as cursor:
        for path in paths:
            with tree.unless_changed(), tree.opened(*cursor.beside(path), stat.S_IRUSR) as file:
                if _has_writer(file):
                    found.add(path)
    return found


def _has_writer(file: int) -> bool:
    """A read lease is refused while there is one. It ends when `file` is closed."""
    if sys.platform == "linux":
        with suppress(OSError):  # Where there are no leases, nobody counts as writing.
            # A writer that comes meanwhile would send SIGIO, which kills. SIGURG is ignored.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            try:
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:
                return True
    return False
