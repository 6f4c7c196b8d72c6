"""Walking a folder that a sandbox may change at any moment. Every call here blocks.

Each step starts from an open folder, and no step follows a link. Paths are relative to the top,
which is "".
"""

import errno
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

READ = stat.S_IRUSR | stat.S_IXUSR
WRITE = stat.S_IRWXU
# Paths grow with depth, so a deeper tree would fill the bot's memory.
LONGEST_PATH = 10_000

_STOREY = 150  # Characters of path between two landings.
_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
_RACES = {
    *(errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.ELOOP, errno.ENXIO),
    *(errno.EEXIST, errno.ENOTEMPTY),
}


@contextmanager
def unless_changed() -> Iterator[None]:
    """Skip what was removed or swapped after it was seen."""
    try:
        yield
    except OSError as error:
        if error.errno not in _RACES:
            raise


@contextmanager
def opened(folder: int | None, name: str, rights: int, flags: int = 0) -> Iterator[int]:
    """A bot that is not root owns the files, so it lends itself the `rights` that it lacks."""
    locked = None
    if rights and os.geteuid():
        mode = os.lstat(name, dir_fd=folder).st_mode
        is_expected = stat.S_ISDIR if flags & os.O_DIRECTORY else stat.S_ISREG
        if mode & rights != rights and is_expected(mode):
            locked = stat.S_IMODE(mode)
            with suppress(NotImplementedError, ValueError):  # It has just become a link.
                os.chmod(name, locked | rights, dir_fd=folder, follow_symlinks=False)
    descriptor = os.open(name, _FLAGS | flags, dir_fd=folder)
    try:
        yield descriptor
    finally:
        try:
            if locked is not None and stat.S_IMODE(os.fstat(descriptor).st_mode) == locked | rights:
                os.fchmod(descriptor, locked)
        finally:
            os.close(descriptor)


class Cursor:
    """Holds one folder open, at any depth."""

    def __init__(self, top: Path, rights: int) -> None:
        self._top, self._rights = top, rights
        self._held = ExitStack()
        self._place: tuple[str, int] | None = None
        # Ways back into a deep tree, or each step up would start from the top.
        self._landings: list[tuple[str, int]] = []

    def close(self) -> None:
        self._place = None
        while self._landings:
            os.close(self._landings.pop()[1])
        self._held.close()

    def folder(self, path: str) -> int:
        """A descriptor that serves until the next call."""
        place, self._place = self._place, None
        prefix = f"{path}/" if path else ""
        if not (place and prefix.startswith(place[0])):
            place = self._above(prefix)
        reached, descriptor = place
        for name in prefix[len(reached) :].split("/")[:-1]:
            reached, descriptor = f"{reached}{name}/", self._enter(descriptor, name)
            if len(reached) > _STOREY * (len(self._landings) + 1):
                self._landings.append((reached, os.dup(descriptor)))
        self._place = prefix, descriptor
        return descriptor

    def beside(self, path: str) -> tuple[int, str]:
        """The folder that holds `path`, and its name there."""
        parent, _, name = path.rpartition("/")
        return self.folder(parent), name

    def _above(self, prefix: str) -> tuple[str, int]:
        self._held.close()
        while self._landings:
            reached, landing = self._landings[-1]
            if prefix.startswith(reached):
                with suppress(PermissionError):
                    return reached, self._enter(landing, ".")
            os.close(self._landings.pop()[1])
        return "", self._enter(None, str(self._top))

    def _enter(self, parent: int | None, name: str) -> int:
        with self._held:
            self._held = ExitStack()
            return self._held.enter_context(opened(parent, name, self._rights, os.O_DIRECTORY))

    def walk(
        self, watch: Callable[[int], None] | None = None
    ) -> Iterator[tuple[str, os.stat_result]]:
        """Folders come before their contents. `watch` sees each one before it is listed."""
        waiting = [""]
        while waiting:
            parent = waiting.pop()
            prefix = f"{parent}/" if parent else ""
            found = []
            with unless_changed():
                folder = self.folder(parent)
                if watch:
                    watch(folder)
                for name in os.listdir(folder):  # noqa: PTH208 (a descriptor, not a path)
                    try:
                        found.append((prefix + name, os.lstat(name, dir_fd=folder)))
                    except FileNotFoundError:
                        continue
            for path, status in found:
                yield path, status
                if stat.S_ISDIR(status.st_mode) and len(path) <= LONGEST_PATH:
                    waiting.append(path)
