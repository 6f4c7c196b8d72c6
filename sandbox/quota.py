"""The disk space of one session's workspace and home."""

import os
import stat
import threading
import time
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from sandbox import tree
from sandbox.threads import to_the_end

_BLOCK = 4096
_TOO_DEEP = 1 << 60
# Others can free space as fast as a sandbox takes it, so it is also measured this often.
_MEASURE_SECONDS = 2
_REST_PER_MEASURING = 20


class Usage:
    """Every name costs a block, which also bounds how many there can be."""

    def __init__(self) -> None:
        self.total = 0
        self._linked: set[int] = set()

    def add(self, path: str, status: os.stat_result) -> None:
        size = status.st_blocks * 512
        if stat.S_ISDIR(status.st_mode):
            size = _TOO_DEEP if len(path) > tree.LONGEST_PATH else size
        elif status.st_nlink > 1:
            size = 0 if status.st_ino in self._linked else size
            self._linked.add(status.st_ino)
        self.total += max(size, _BLOCK, 4 * len(path))


class Quota:
    """Walking is slow, so it waits until the whole disk has lost enough space to matter."""

    def __init__(self, session: Path, limit: int) -> None:
        self.limit = limit
        self.workspace = 0
        """As of the history's last scan, which sets it."""
        self.unlocking = threading.Lock()
        """Held by the one walk that may change modes to get into locked folders."""
        self._session = session
        self._home: int | None = None
        self._live_workspace = 0
        self._free = (0, 0)
        self._growth = 0
        self._due = 0.0

    async def used(self) -> int:
        """Just after a scan. It is exact when over the limit."""
        self._live_workspace = self.workspace
        if self._home is None or self._estimate() > self.limit:
            await self._measure(["home"])
        return self.workspace + (self._home or 0)

    async def exceeds(self, ceiling: int) -> bool:
        """While processes run."""
        if self._estimate() > ceiling or time.monotonic() > self._due:
            return await self._measure(["workspace", "home"]) > ceiling
        return False

    def has_room(self, size: int) -> bool:
        """Just after a scan. It blocks."""
        return self.workspace + _size(self._session / "home", 0) + size <= self.limit

    def _estimate(self) -> int:
        disk = os.statvfs(self._session)
        before, self._free = self._free, (disk.f_bfree * disk.f_frsize, disk.f_ffree * _BLOCK)
        self._growth += sum(max(old - new, 0) for old, new in zip(before, self._free, strict=True))
        return self._live_workspace + (self._home or 0) + self._growth

    async def _measure(self, folders: list[str]) -> int:
        self._estimate()
        counted, started = self._growth, time.monotonic()
        sizes = await to_the_end(partial(self._walk, folders))
        self._live_workspace = sizes.get("workspace", self._live_workspace)
        self._home = sizes["home"]
        self._growth = max(self._growth - counted, 0)
        now = time.monotonic()
        self._due = now + max(_MEASURE_SECONDS, _REST_PER_MEASURING * (now - started))
        return self._live_workspace + self._home

    def _walk(self, folders: list[str]) -> dict[str, int]:
        unlocking = os.geteuid() != 0 and self.unlocking.acquire(blocking=False)
        try:
            rights = tree.READ if unlocking else 0
            return {folder: _size(self._session / folder, rights) for folder in folders}
        finally:
            if unlocking:
                self.unlocking.release()


def _size(folder: Path, rights: int) -> int:
    usage = Usage()
    with closing(tree.Cursor(folder, rights)) as cursor, suppress(PermissionError):
        for path, status in cursor.walk():
            usage.add(path, status)
    return usage.total
