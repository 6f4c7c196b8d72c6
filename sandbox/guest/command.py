"""One shell command, from its start to its result."""

from __future__ import annotations

import codecs
import fcntl
import os
import signal
import time
from contextlib import suppress

from . import processes
from .paths import WORKSPACE, Refused

MAX_COMMAND_BYTES = 120_000  # Linux takes no argument over 128 KiB.
SHELL = "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh"
_PIPE_SIZE = 1032  # fcntl.F_GETPIPE_SZ, which has no name before Python 3.10.


class Output:
    """Keeps the head and the tail of any amount of output."""

    def __init__(self, limit: int) -> None:
        self._half = limit // 2
        self._head = self._tail = b""
        self.total = 0

    def add(self, data: bytes) -> None:
        self.total += len(data)
        room = self._half - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-self._half :]

    @property
    def truncated(self) -> bool:
        return self.total > 2 * self._half

    def text(self) -> str:
        if not self.truncated:
            return (self._head + self._tail).decode(errors="replace")
        # Neither cut leaves half a character.
        head, head_size = codecs.utf_8_decode(self._head, "replace", False)
        tail = self._tail[:3].lstrip(bytes(range(0x80, 0xC0))) + self._tail[3:]
        left_out = self.total - head_size - len(tail)
        return f"{head}\n[… {left_out} bytes left out …]\n{tail.decode(errors='replace')}"


class Command:
    def __init__(
        self, number: int, limits: processes.Limits, spared: set[int], line: str, output: Output
    ) -> None:
        argument = line.encode()
        if b"\0" in argument:
            raise Refused("A command cannot contain a NUL character.")
        if len(argument) > MAX_COMMAND_BYTES:
            raise Refused(f"A command can have {MAX_COMMAND_BYTES} bytes. Write it to a file.")
        self.number = number
        self.output = output
        self.started = time.monotonic()
        self._limits = limits
        self._spared = spared
        if spared:
            limits.watch()  # Background processes may have left no room for this one.
        self._memory_kills = limits.memory_kills()
        self._ended_by = ""
        self.pipe, write_end = os.pipe()
        try:
            self.pid = _spawn(argument, write_end)
        except OSError:
            os.close(self.pipe)
            raise
        finally:
            os.close(write_end)
        os.set_blocking(self.pipe, False)

    def take(self, data: bytes) -> None:
        self.output.add(data)
        if self.output.total > self._limits.output and not self._ended_by:
            self.kill("output")

    def kill(self, limit: str = "") -> None:
        self._ended_by = self._ended_by or limit
        processes.kill(self._spared)

    def result(self, status: int) -> dict[str, object]:
        # One read empties the pipe. Waiting for its end would wait for background processes.
        with suppress(BlockingIOError):
            self.output.add(os.read(self.pipe, fcntl.fcntl(self.pipe, _PIPE_SIZE)))
        if processes.any_left():
            self._limits.watch_newcomers(self._spared)
        struck = self._limits.take_struck()
        if self._limits.memory_kills() > self._memory_kills:
            struck = "memory"
        signalled = os.WIFSIGNALED(status)
        return {
            "exit_code": 128 + os.WTERMSIG(status) if signalled else os.WEXITSTATUS(status),
            "output": self.output.text(),
            "truncated": self.output.truncated,
            "limit": self._ended_by or struck,
            "background": processes.any_left(),
        }


def _spawn(line: bytes, output: int) -> int:
    # An earlier command may have locked everybody out with `chmod`.
    if not os.access(WORKSPACE, os.R_OK | os.X_OK):
        os.chmod(WORKSPACE, 0o700)
    os.chdir(WORKSPACE)
    return os.posix_spawn(
        SHELL,
        (os.path.basename(SHELL), "-c", "--", line),
        os.environb,
        file_actions=[
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_DUP2, output, 1),
            (os.POSIX_SPAWN_DUP2, output, 2),
        ],
        setsid=True,
        setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # Python ignores these; programs expect them.
    )
