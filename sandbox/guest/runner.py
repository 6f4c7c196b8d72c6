"""The resident runner: takes requests on standard input and answers on standard output.

It is process 1, so no command can signal it, and the sandbox ends when it does: at the end of its
input, whatever became of the bot.
"""

from __future__ import annotations

import _socket
import json
import os
import select
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from . import files, frames, processes
from .command import SHELL, Command, Output
from .paths import Refused

_WATCH_SECONDS = 0.05
_PR_SET_DUMPABLE = 4
_PROXY = ("127.0.0.1", 61080)  # Above the ports that Linux hands out.
_FILE_TOOLS: dict[str, Callable[..., str]] = {
    "read": files.read,
    "write": files.write,
    "edit": files.edit,
}


class Runner:
    def __init__(self, limits: processes.Limits, seconds: float, output_bytes: int) -> None:
        self._limits = limits
        self._seconds = seconds
        self._output_bytes = output_bytes
        self._decoder = frames.Decoder()
        self._command: Command | None = None
        self._has_children = False
        self._poll = select.poll()
        self._readers: dict[int, Callable[[int], None]] = {}
        self._on_readable(0, self._take_requests)
        wakeup, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self._on_readable(wakeup, self._reap)
        self._on_readable(_listen_as_proxy(), self._start_relay)

    def serve(self) -> None:
        watched = time.monotonic()
        while True:
            watching = self._has_children
            waits = [_WATCH_SECONDS] if watching else []
            if self._command:
                waits.append(max(self._command.started + self._seconds - time.monotonic(), 0))
            for descriptor, _ in self._poll.poll(min(waits) * 1000 if waits else None):
                self._readers[descriptor](descriptor)
            now = time.monotonic()
            if self._command and now >= self._command.started + self._seconds:
                self._command.kill("time")
            if watching and now >= watched + _WATCH_SECONDS:
                watched = now
                self._limits.watch()

    def _on_readable(self, descriptor: int, reader: Callable[[int], None]) -> None:
        self._readers[descriptor] = reader
        self._poll.register(descriptor, select.POLLIN)

    def _take_requests(self, descriptor: int) -> None:
        data = os.read(descriptor, 1 << 16)
        if not data:
            os._exit(0)
        for kind, number, payload in self._decoder.feed(data):
            if kind == frames.REQUEST:
                self._begin(number, payload)
            elif kind != frames.CANCEL:
                self._relay.take(kind, number, payload)
            elif self._command and self._command.number == number:
                self._command.kill()

    def _start_relay(self, listener: int) -> None:
        from .relay import Relay  # Most sandboxes never connect, and it would slow their start.

        self._poll.unregister(listener)
        self._relay = Relay(listener, _send_frame)
        self._on_readable(self._relay.poll.fileno(), self._relay.step)

    def _begin(self, number: int, payload: bytes) -> None:
        request = json.loads(payload)
        tool = request.pop("tool")
        try:
            if tool == "shell":
                self._start(number, request["command"])
            else:
                _send(frames.RESULT, number, _FILE_TOOLS[tool](**request))
        except Refused as error:
            _send(frames.ERROR, number, str(error))
        except OSError as error:
            subject = request.get("path", "The command could not start")
            _send(frames.ERROR, number, f"{subject}: {error.strerror}.")

    def _start(self, number: int, line: str) -> None:
        background = processes.sessions() if self._has_children else set()
        self._command = Command(number, self._limits, background, line, Output(self._output_bytes))
        self._has_children = True
        self._on_readable(self._command.pipe, self._take_output)

    def _take_output(self, pipe: int) -> None:
        """The pipe of a finished command is still drained, so background writers live on."""
        try:
            data = os.read(pipe, 1 << 16)
        except BlockingIOError:
            return
        if not data:
            self._poll.unregister(pipe)
            if not (self._command and self._command.pipe == pipe):
                del self._readers[pipe]
                os.close(pipe)
        elif self._command and self._command.pipe == pipe:
            self._command.take(data)

    def _reap(self, wakeup: int) -> None:
        os.read(wakeup, 4096)
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                self._has_children = False
                return
            if not pid:
                return
            if self._command and pid == self._command.pid:
                command, self._command = self._command, None
                _send(frames.RESULT, command.number, command.result(status))
                self._on_readable(command.pipe, self._take_output)  # Its end closes it now.


def _send(kind: int, number: int, value: object) -> None:
    _send_frame(kind, number, json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def _send_frame(kind: int, number: int, payload: bytes) -> None:
    sys.stdout.buffer.write(frames.encode(kind, number, payload))
    sys.stdout.buffer.flush()


def _listen_as_proxy() -> int:
    listener = _socket.socket()  # Importing `socket` takes milliseconds.
    listener.bind(_PROXY)
    listener.listen(1024)
    url = "http://{}:{}".format(*_PROXY)
    local = "localhost,127.0.0.1,::1,0.0.0.0"
    for name, value in (("http_proxy", url), ("https_proxy", url), ("no_proxy", local)):
        os.environ[name] = os.environ[name.upper()] = value
    return listener.detach()


def _forbid_tracing() -> None:
    """Commands run as the same user, and could otherwise take over this process or its stream."""
    with suppress(ImportError):  # Python can be built without ctypes.
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)


def main() -> None:
    if os.getpid() != 1:
        sys.exit("The runner kills every other process it sees, so it only runs as process 1.")
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _forbid_tracing()
    os.umask(0o022)
    os.environ["PATH"] = f"{os.environ['HOME']}/.local/bin:{os.environ.get('PATH', os.defpath)}"
    os.environ["SHELL"] = SHELL
    options = json.loads(sys.argv[1])
    limits = processes.Limits(**options["limits"])
    runner = Runner(limits, options["seconds"], options["output_bytes"])
    _send(frames.RESULT, 0, "")  # Ready: the answer to a request that is never sent.
    runner.serve()
