"""Chooses the back end and keeps each session's sandbox."""

import asyncio
import logging
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakValueDictionary

from sandbox import layout
from sandbox.backend import Backend
from sandbox.bubblewrap import Bubblewrap
from sandbox.containers import Containers
from sandbox.egress.policy import MayReach, Verdict
from sandbox.errors import SandboxError
from sandbox.lifetime import Lifetime, Shared
from sandbox.machine import Pool
from sandbox.results import Applied, CommandResult, Removal, Undone
from sandbox.session import Sandbox
from sandbox.settings import SandboxSettings

__all__ = ["Applied", "CommandResult", "Removal", "Sandbox", "Sandboxes", "Status", "Undone"]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Status:
    backend: str | None
    detail: str


async def _always_ask(key: str, host: str) -> Verdict:
    return Verdict.ASK


class Sandboxes:
    def __init__(
        self, settings: SandboxSettings, root: Path, may_reach: MayReach = _always_ask
    ) -> None:
        self._settings = settings
        self._root = root.resolve()
        known: list[Backend] = [Containers(settings), Bubblewrap(settings, self._root.parent)]
        # Whoever asks for gVisor must not silently get less.
        chosen = "docker" if settings.runtime and settings.backend == "auto" else settings.backend
        self._candidates = [each for each in known if chosen in ("auto", each.name)]
        self._backend: Backend | None = None
        pool = Pool(settings.max_running)
        self._shared = Shared(settings, self._root, self._usable_backend, may_reach, pool)
        # A session lasts as long as a caller holds it, or its sandbox runs.
        self._sessions: WeakValueDictionary[str, Lifetime] = WeakValueDictionary()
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
        return Sandbox(self._settings, self._lifetime(key))

    async def erase(self, key: str) -> None:
        """Delete a session's workspace, home folder and checkpoints."""
        await self._lifetime(key).erase()

    async def clean_up(self) -> None:
        """Remove the containers that a crash left, and put back the files that it left missing."""
        for candidate in self._candidates:
            await candidate.clean_up(self._root)
        marks = await asyncio.to_thread(lambda: list(self._root.glob(f"[0-9]*/{layout.EXPOSED}")))
        for mark in marks:
            key = mark.relative_to(self._root).parts[0]
            try:
                if key.isdigit() and not self._closed:
                    await self._lifetime(key).recover()
            except SandboxError as error:
                log.warning("Session %s could not be recovered: %s", key, error)

    async def close(self) -> None:
        self._closed = True
        await asyncio.gather(*(lifetime.stop() for lifetime in list(self._sessions.values())))
        for candidate in self._candidates:
            await candidate.close()

    def _lifetime(self, key: str) -> Lifetime:
        if not (lifetime := self._sessions.get(key)):
            if not (key.isascii() and key.isdigit()):
                raise ValueError(f"A session's key is made of digits, not {key!r}")
            lifetime = self._sessions[key] = Lifetime(self._shared, key)
        return lifetime

    async def _usable_backend(self) -> Backend:
        if self._closed:
            raise SandboxError("The bot is shutting down.")
        while not self._backend:
            status = await self.probe()
            if not status.backend:
                raise SandboxError(status.detail)
        return self._backend
