"""Knowing without a scan that nothing changed, where the kernel can tell (inotify)."""

import ctypes
import os
from contextlib import suppress

_LIBC = ctypes.CDLL(None)
# IN_MODIFY, ATTRIB, CLOSE_WRITE, MOVED_FROM, MOVED_TO, CREATE, DELETE, DELETE_SELF and MOVE_SELF.
_EVERY_CHANGE = 0xFCE


class Watch:
    """Whenever it cannot know, as on macOS or at the system's limits, it says "changed"."""

    def __init__(self) -> None:
        start = getattr(_LIBC, "inotify_init1", None)
        self._events: int = start(os.O_NONBLOCK | os.O_CLOEXEC) if start else -1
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
