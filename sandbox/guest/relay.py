"""Carries connections from the sandbox's loopback to the proxy in the bot. It never blocks."""

from __future__ import annotations

import select
import socket
import struct
from collections.abc import Callable
from contextlib import suppress

from . import frames

_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class _Link:
    def __init__(self, number: int, program: socket.socket) -> None:
        self.number = number
        self.program = program
        self.credit = frames.WINDOW
        self.pending = bytearray()
        self.events = 0
        self.program_ended = self.bot_ended = False


class Relay:
    def __init__(self, descriptor: int, send: Callable[[int, int, bytes], None]) -> None:
        self._listener = socket.socket(fileno=descriptor)
        self._listener.setblocking(False)
        self._send = send
        self._number = 0
        self._links: dict[int, _Link] = {}
        self._by_descriptor: dict[int, _Link] = {}
        # Closing a socket that still receives would reset it, and drop what it has yet to send.
        self._lingering: list[_Link] = []
        self.poll = select.epoll()
        self.poll.register(self._listener, select.EPOLLIN)

    def step(self, _: int) -> None:
        """Call when `poll` is readable."""
        for descriptor, events in self.poll.poll(0):
            link = self._by_descriptor.get(descriptor)
            if link:
                if link.events & select.EPOLLIN and events != select.EPOLLOUT:
                    self._read(link)
                self._advance(link)
            elif descriptor == self._listener.fileno():
                self._accept()

    def take(self, kind: int, number: int, payload: bytes) -> None:
        if kind == frames.PING:
            self._send(kind, number, payload)
            return
        link = self._links[number]
        if kind == frames.DATA:
            link.pending += payload
        elif kind == frames.CREDIT:
            link.credit += int.from_bytes(payload, "big")
        elif kind == frames.CLOSE:
            link.bot_ended = True
        else:
            link.program.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
            self._release(link)
            self._close(link)
            return
        self._advance(link)

    def _accept(self) -> None:
        try:
            program = self._listener.accept()[0]
        except OSError:
            return
        program.setblocking(False)
        program.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._number = (self._number + 1) % (1 << 32)
        link = _Link(self._number, program)
        self._links[link.number] = self._by_descriptor[program.fileno()] = link
        if len(self._links) == frames.MAX_CONNECTIONS:  # The next ones wait in the backlog.
            self.poll.modify(self._listener, 0)
        self._send(frames.OPEN, link.number, b"")
        self._advance(link)

    def _read(self, link: _Link) -> None:
        try:
            size = frames.CHUNK if link.bot_ended else min(link.credit, frames.CHUNK)
            data = link.program.recv(size)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        link.program_ended = not data
        if not link.bot_ended:
            link.credit -= len(data)
            self._send(frames.DATA if data else frames.CLOSE, link.number, data)

    def _write(self, link: _Link) -> None:
        try:
            size = link.program.send(link.pending)
        except BlockingIOError:
            return
        except OSError:
            link.pending.clear()
            if not link.bot_ended:
                self._send(frames.RESET, link.number, b"")
            return
        del link.pending[:size]
        self._send(frames.CREDIT, link.number, frames.count(size))

    def _advance(self, link: _Link) -> None:
        if link.pending:
            self._write(link)
        if link.bot_ended and not link.pending:
            if link.number in self._links:
                self._release(link)
                self._linger(link)
            if link.program_ended:
                self._lingering.remove(link)
                self._close(link)
                return
        reading = not link.program_ended and (link.credit or link.bot_ended)
        self._watch(link, (select.EPOLLIN if reading else 0) | select.EPOLLOUT * bool(link.pending))

    def _watch(self, link: _Link, events: int) -> None:
        """A socket with nothing to wait for is unregistered, or its hang-up would spin the loop."""
        if events != link.events:
            if link.events:
                self.poll.unregister(link.program)
            if events:
                self.poll.register(link.program, events)
            link.events = events

    def _release(self, link: _Link) -> None:
        del self._links[link.number]
        self.poll.modify(self._listener, select.EPOLLIN)

    def _linger(self, link: _Link) -> None:
        with suppress(OSError):
            link.program.shutdown(socket.SHUT_WR)
        self._lingering.append(link)
        if len(self._lingering) > frames.MAX_CONNECTIONS:
            self._close(self._lingering.pop(0))

    def _close(self, link: _Link) -> None:
        self._watch(link, 0)
        del self._by_descriptor[link.program.fileno()]
        link.program.close()
