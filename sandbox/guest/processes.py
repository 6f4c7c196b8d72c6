"""The other processes of this sandbox, and the limits on them."""

from __future__ import annotations

import os
import resource
import signal
import time
from contextlib import suppress

_OOM_COUNTERS = ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")
_REFUSED_FORKS = ("/sys/fs/cgroup/pids.events", "/sys/fs/cgroup/pids/pids.events")


def any_left() -> bool:
    """Process 1 inherits every orphan, so no process can hide from this."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def sessions() -> set[int]:
    return {session for _, session in _living()}


def kill(spared_sessions: set[int]) -> None:
    """Going by who is spared also catches a process that left its command's group."""
    if not spared_sessions:
        with suppress(OSError):
            os.kill(-1, signal.SIGKILL)  # All at once, which no fork can outrun.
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

    def __init__(
        self, memory: int, processes: int, file_size: int, output: int, cores: int, by_kernel: bool
    ) -> None:
        self.output = output
        self._memory, self._processes, self._by_kernel = memory, processes, by_kernel
        self._struck = ""
        self._oom_counter = next(filter(os.path.exists, _OOM_COUNTERS), None)
        self._fork_counter = next(filter(os.path.exists, _REFUSED_FORKS), None)
        self._refused_forks = 0
        _lower(resource.RLIMIT_CORE, 0)
        _lower(resource.RLIMIT_FSIZE, file_size)
        if not by_kernel:
            _lower(resource.RLIMIT_NPROC, processes)
            # Programs reserve more than they touch; this only bounds growth between two looks.
            _lower(resource.RLIMIT_DATA, 2 * memory)
            available = sorted(os.sched_getaffinity(0))
            first = os.urandom(1)[0] % len(available)
            os.sched_setaffinity(0, (available[first:] + available[:first])[:cores])
            os.nice(10)

    def watch(self) -> None:
        limit = self._exceeded()
        if limit:
            self._struck = limit
            kill(set())
            self._refused_forks = _count(self._fork_counter, b"max")

    def watch_newcomers(self, known_sessions: set[int]) -> None:
        """A fork bomb's shell returns at once. Wait a little while its offspring multiply."""
        if sessions() - known_sessions:
            give_up, most = time.monotonic() + 1, len(_others())
            while not self._struck and time.monotonic() < give_up:
                time.sleep(0.02)
                self.watch()
                if len(_others()) <= most:
                    break
                most = len(_others())

    def take_struck(self) -> str:
        """The limit that struck since the last take, if any."""
        if self._by_kernel and self._fork_counter:
            self.watch()
        struck, self._struck = self._struck, ""
        return struck

    def memory_kills(self) -> int:
        return _count(self._oom_counter, b"oom_kill")

    def _exceeded(self) -> str:
        if self._by_kernel and self._fork_counter:
            return "processes" if _count(self._fork_counter, b"max") > self._refused_forks else ""
        nearly_all = self._processes * 0.95 - 1
        if len(_others()) >= nearly_all:
            return "processes"
        lines = [line for status in _of_each_process("status") for line in status.split(b"\n")]
        if _sum(lines, b"Threads:") >= nearly_all:
            return "processes"
        used = _sum(lines, b"RssAnon:", b"RssShmem:", b"VmSwap:") * 1024
        return "memory" if used > self._memory and not self._by_kernel else ""


def _sum(lines: list[bytes], *names: bytes) -> int:
    return sum(int(line.split()[1]) for line in lines if line.startswith(names))


def _count(file: str | None, name: bytes) -> int:
    words = _read(file).split() if file else []
    return int(words[words.index(name) + 1]) if name in words else 0


def _lower(limit: int, value: int) -> None:
    hard = resource.getrlimit(limit)[1]
    value = value if hard == resource.RLIM_INFINITY else min(value, hard)
    resource.setrlimit(limit, (value, value))


def _living() -> list[tuple[int, int]]:
    """The process group and session of each process that still has a running thread."""
    rows = (line.rpartition(b")")[2].split() for line in _of_each_process("stat"))
    return [(int(row[2]), int(row[3])) for row in rows if row and (row[0], row[17]) != (b"Z", b"1")]


def _others() -> list[str]:
    return [name for name in os.listdir("/proc") if name.isdigit() and name != "1"]


def _of_each_process(file: str) -> list[bytes]:
    return [_read(f"/proc/{pid}/{file}") for pid in _others()]


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read(8192)
    except OSError:
        return b""
