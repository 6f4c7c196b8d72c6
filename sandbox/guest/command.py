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
        self._total = 0

    def add(self, data: bytes) -> None:
        self._total += len(data)
        room = self._half - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-self._half :]

    @property
    def truncated(self) -> bool:
        return self._total > 2 * self._half

    def text(self) -> str:
        if not self.truncated:
            return (self._head + self._tail).decode(errors="replace")
        # Neither cut leaves half a character.
        head, head_size = codecs.utf_8_decode(self._head, "replace", False)
        tail = self._tail[:3].lstrip(bytes(range(0x80, 0xC0))) + self._tail[3:]
        left_out = self._total - head_size - len(tail)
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
        self._memory_kills = limits.memory_kills()
        self._timed_out = False
        self.pipe, write_end = os.pipe()
        try:
            self.pid = _spawn(argument, write_end)
        except OSError:
            os.close(self.pipe)
            raise
        finally:
            os.close(write_end)
        os.set_blocking(self.pipe, False)

    def kill(self, timed_out: bool = False) -> None:
        self._timed_out |= timed_out
        processes.kill(self._spared)

    def result(self, status: int) -> dict[str, object]:
        # One read empties the pipe. Waiting for its end would wait for background processes.
        with suppress(BlockingIOError):
            self.output.add(os.read(self.pipe, fcntl.fcntl(self.pipe, _PIPE_SIZE)))
        signalled = os.WIFSIGNALED(status)
        return {
            "exit_code": 128 + os.WTERMSIG(status) if signalled else os.WEXITSTATUS(status),
            "output": self.output.text(),
            "truncated": self.output.truncated,
            "timed_out": self._timed_out,
            "out_of_memory": self._limits.memory_kills() > self._memory_kills,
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
