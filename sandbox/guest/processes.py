"""The other processes of this sandbox, and the limits on them."""

from __future__ import annotations

import os
import resource
import signal
import time
from contextlib import suppress

_OOM_COUNTERS = ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")


def sessions() -> set[int]:
    return {session for _, session in _living()}


def kill(spared_sessions: set[int]) -> None:
    """Going by who is spared also catches a process that left its command's group."""
    give_up = time.monotonic() + 1
    while time.monotonic() < give_up:
        groups = {group for group, session in _living() if session not in spared_sessions}
        if not groups:
            return
        for group in groups:
            with suppress(OSError):
                os.killpg(group, signal.SIGKILL)
        time.sleep(0.001)


class Limits:
    """Sees the kernel enforce the limits, or enforces them where no control group does."""

    def __init__(self, memory: int, processes: int, cores: int, by_kernel: bool) -> None:
        self.needs_watching = not by_kernel
        self._memory = memory
        self._kills = 0
        self._counter = next(filter(os.path.exists, _OOM_COUNTERS), None)
        _lower(resource.RLIMIT_CORE, 0)
        if not by_kernel:
            _lower(resource.RLIMIT_NPROC, processes)
            # Programs reserve more than they touch; this only bounds growth between two looks.
            _lower(resource.RLIMIT_DATA, 2 * memory)
            available = sorted(os.sched_getaffinity(0))
            first = os.urandom(1)[0] % len(available)
            os.sched_setaffinity(0, (available[first:] + available[:first])[:cores])
            os.nice(10)

    def watch(self) -> None:
        used = sum(
            int(line.split()[1]) * 1024
            for status in _of_each_process("status")
            for line in status.split(b"\n")
            if line.startswith((b"RssAnon:", b"RssShmem:", b"VmSwap:"))
        )
        if used > self._memory:
            self._kills += 1
            kill(set())

    def memory_kills(self) -> int:
        words = _read(self._counter).split() if self._counter else []
        by_kernel = int(words[words.index(b"oom_kill") + 1]) if b"oom_kill" in words else 0
        return self._kills + by_kernel


def _lower(limit: int, value: int) -> None:
    hard = resource.getrlimit(limit)[1]
    value = value if hard == resource.RLIM_INFINITY else min(value, hard)
    resource.setrlimit(limit, (value, value))


def _living() -> list[tuple[int, int]]:
    """The process group and session of each process that still has a running thread."""
    rows = (line.rpartition(b")")[2].split() for line in _of_each_process("stat"))
    return [(int(row[2]), int(row[3])) for row in rows if row and (row[0], row[17]) != (b"Z", b"1")]


def _of_each_process(file: str) -> list[bytes]:
    others = (name for name in os.listdir("/proc") if name.isdigit() and name != "1")
    return [_read(f"/proc/{pid}/{file}") for pid in others]


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read(8192)
    except OSError:
        return b""
