"""Chooses the back end and keeps each session's sandbox."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from sandbox.backend import Backend
from sandbox.bubblewrap import Bubblewrap
from sandbox.containers import Containers
from sandbox.errors import SandboxError
from sandbox.session import CommandResult, Sandbox
from sandbox.settings import SandboxSettings

__all__ = ["CommandResult", "Sandbox", "Sandboxes", "Status"]


@dataclass(frozen=True)
class Status:
    backend: str | None
    detail: str


class Sandboxes:
    def __init__(self, settings: SandboxSettings, root: Path) -> None:
        self._settings = settings
        self._root = root.resolve()
        known: list[Backend] = [Containers(settings), Bubblewrap(settings, self._root.parent)]
        self._candidates = [each for each in known if settings.backend in ("auto", each.name)]
        self._backend: Backend | None = None
        self._sessions: dict[str, Sandbox] = {}
        self._closed = False

    async def probe(self) -> Status:
        """Try each back end. It changes nothing, so it is safe beside a running service."""
        problems: list[str] = []
        for candidate in self._candidates:
            try:
                detail = await candidate.probe()
            except SandboxError as error:
                problems.append(str(error))
            else:
                self._backend = candidate
                return Status(candidate.name, " ".join([detail, *problems]))
        self._backend = None
        off = "The sandbox is turned off. Set GREENROOM_SANDBOX__BACKEND=auto to turn it on."
        return Status(None, " ".join(problems) or off)

    def session(self, key: str) -> Sandbox:
        if key not in self._sessions:
            if not (key.isascii() and key.isdigit()):
                raise ValueError(f"A session's key is made of digits, not {key!r}")
            self._sessions[key] = Sandbox(self._settings, self._root / key, self._usable_backend)
        return self._sessions[key]

    async def close(self) -> None:
        self._closed = True
        await asyncio.gather(*(sandbox.stop() for sandbox in self._sessions.values()))
        for candidate in self._candidates:
            await candidate.close()

    async def _usable_backend(self) -> Backend:
        if self._closed:
            raise SandboxError("The bot is shutting down.")
        while not self._backend:
            status = await self.probe()
            if not status.backend:
                raise SandboxError(status.detail)
        return self._backend
