"""Knowing without a scan that nothing changed, where the kernel can tell (inotify)."""

import ctypes
import os
import re
from contextlib import suppress
from pathlib import Path

_LIBC = ctypes.CDLL(None)
# IN_MODIFY, ATTRIB, CLOSE_WRITE, MOVED_FROM, MOVED_TO, CREATE, DELETE, DELETE_SELF and MOVE_SELF.
_EVERY_CHANGE = 0xFCE
# On these, another kernel can write unseen, as Docker Desktop's does.
_SHARED = r"(?:9p|ceph|cifs|fuse|nfs|smb|vboxsf|virtiofs)"


def _is_local(folder: Path) -> bool:
    device = folder.stat().st_dev
    mounts = Path("/proc/self/mountinfo").read_text(errors="replace")
    return not re.search(rf" {os.major(device)}:{os.minor(device)} .* - {_SHARED}", mounts)


class Watch:
    """Whenever it cannot know, as on macOS or at the system's limits, it says "changed"."""

    def __init__(self, folder: Path) -> None:
        start = getattr(_LIBC, "inotify_init1", None)
        flags = os.O_NONBLOCK | os.O_CLOEXEC
        self._events: int = start(flags) if start and _is_local(folder) else -1
        self._unchanged = False

    def unchanged(self) -> bool:
        """Since the last `reset`. It does not block."""
        self._unchanged = self._unchanged and not self._take()
        return self._unchanged

    def reset(self) -> None:
        """Call before a scan, which must `add` every folder."""
        self._unchanged = self._events >= 0
        for _ in range(64):  # A busy writer would never let it run dry.
            if not (self._unchanged and self._take()):
                break

    def add(self, folder: int) -> None:
        path = b"/proc/self/fd/%d" % folder
        if self._unchanged and _LIBC.inotify_add_watch(self._events, path, _EVERY_CHANGE) < 0:
            self._unchanged = False

    def forget(self) -> None:
        self._unchanged = False

    def close(self) -> None:
        if self._events >= 0:
            os.close(self._events)
        self._events, self._unchanged = -1, False

    def _take(self) -> bytes:
        with suppress(BlockingIOError):
            return os.read(self._events, 1 << 16)
        return b""
