"""Keeps one workspace's history. Its caller holds the write lock."""

import logging
import secrets
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from msgspec import json

from sandbox import layout
from sandbox.errors import SandboxError
from sandbox.history.areas import listing
from sandbox.history.entries import Changes, Snapshot, alike, identity, is_folder
from sandbox.history.exposure import Exposure
from sandbox.history.head import Head
from sandbox.history.watch import Watch
from sandbox.quota import Quota
from sandbox.results import Removal
from sandbox.settings import SandboxSettings
from sandbox.threads import to_the_end

T = TypeVar("T")
log = logging.getLogger(__name__)


def named_in(removal: Changes, snapshot: Snapshot) -> dict[str, int]:
    """The files that it would destroy, and not those that it would only move."""
    moved = {identity(left) for _, left in removal.values() if left}
    files = ((path, old) for path, (old, _) in removal.items() if old and not is_folder(old))
    return listing(((path, old) for path, old in files if identity(old) not in moved), snapshot)


class Keeper:
    def __init__(self, session: Path, settings: SandboxSettings, quota: Quota) -> None:
        self.head = Head(session, settings, quota)
        self.exposure = Exposure(session)
        self._session, self._quota = session, quota
        self._loaded = False
        self._listening = False  # Whether a later call can report what is put back now.
        self._unreported: str | None = None

    async def run(self, work: Callable[[], T]) -> T:
        """Do `work` on a thread, and commit it."""
        return await to_the_end(lambda: self._transaction(work))

    async def before(self, turn: str) -> None:
        """Take the checkpoint that lets `turn` write."""
        if not (self._is_current() and self.exposure.is_marked):
            await self.run(lambda: self._prepare(turn))
        self.exposure.blame(turn)
        self._listening = True

    async def after(self, turn: str, background: bool) -> Removal | None:
        """Put back what was lost. `background` tells whether processes are still running."""
        removal = None
        if self._unreported or not self._is_current():
            removal = await self.run(lambda: self._report(turn))
        if not background:
            self.exposure.blame(None)
        return removal

    def settle(self, turn: str | None = None) -> None:
        """Bring the head up to date. Only `turn` itself may have removed what it made."""
        head, author = self.head, self.exposure.turn
        if self._is_current():
            return
        now = head.finish_putting_back(head.scan(head.snapshot))
        for job in head.records.all("job"):
            self._finish(job.name, job.turn, now)
            now = head.snapshot
        if self.exposure.is_marked:
            now = self._guard(head.snapshot, now, head.made_by(turn) if turn == author else set())
        head.advance(now, author)

    def carry_out(self, name: str, turn: str, plan: Changes, summary: bytes) -> None:
        """Just after `settle`. The plan is committed first, so a crash only delays it."""
        self.exposure.mark()
        records = self.head.records
        records.save("job", name, turn)
        records.add_changes("job", name, plan)
        records.save("receipt", name, turn, summary)
        self.head.database.commit()
        self._finish(name, turn, self.head.snapshot)
        if self.exposure.turn:
            self.exposure.blame(turn)

    def _finish(self, name: str, turn: str, now: Snapshot) -> None:
        head = self.head
        plan = head.records.changes("job", name)
        now = head.rewrite(plan, now)
        done = {path for path, (_, wanted) in plan.items() if alike(now.get(path), wanted)}
        before = {path: entry for path, entry in head.snapshot.items() if path not in done}
        before |= {path: now[path] for path in done if path in now}
        now = self._guard(before, now, set())
        head.records.drop("job", name)
        head.advance(now, turn, approved=done)

    def admit(self, path: str) -> None:
        """Just after an upload. It belongs to no turn, so every turn must ask to remove it."""
        self.settle()
        self.head.disown(path)

    def seal(self) -> None:
        """Call when no process is left."""
        self._listening, self._unreported = False, None
        watch, self.head.watch = self.head.watch, None
        if watch:
            watch.close()
        if self.exposure.is_marked:
            self.settle()
            self.head.flush()
            self.head.database.commit()
            self.exposure.clear()

    def _is_current(self) -> bool:
        watch = self.head.watch
        return self._loaded and watch is not None and watch.unchanged()

    def _transaction(self, work: Callable[[], T]) -> T:
        with self._quota.unlocking:
            try:
                if not self._loaded:
                    self._load()
                result = work()
                self.head.database.commit()
            except BaseException as error:
                self._loaded = False  # What is in memory may be ahead of what was committed.
                if not isinstance(error, OSError | sqlite3.Error):
                    raise
                log.warning("The history of session %s failed: %s", self._session.name, error)
                reason = error.strerror if isinstance(error, OSError) else error
                raise SandboxError(
                    f"The workspace could not be checkpointed ({reason}), so nothing can change "
                    "it for now. The bot's disk may be full."
                ) from None
            finally:
                self.head.database.close()
        return result

    def _load(self) -> None:
        layout.make_folders(self._session)
        if self.head.watch:
            self.head.watch.forget()
        self.head.load()
        self.exposure.load()
        self._loaded = True

    def _prepare(self, turn: str) -> None:
        self.head.watch = self.head.watch or Watch(self._session)
        self.settle(turn)
        self.head.database.commit()
        self.exposure.mark()

    def _guard(self, before: Snapshot, now: Snapshot, own: set[str]) -> Snapshot:
        now, again = self.head.put_back(before, now, own)
        if again:
            log.info("Put back %d paths in session %s", len(again), self._session.name)
        if again and self._listening:
            self._unreported = self._unreported or secrets.token_hex(16)
            self.head.records.save("removal", self._unreported)
            self.head.records.add_changes("removal", self._unreported, again)
        return now

    def _report(self, turn: str) -> Removal | None:
        self.settle(turn)
        name, self._unreported = self._unreported, None
        if not name:
            return None
        files = named_in(self.head.records.changes("removal", name), self.head.snapshot)
        removal = Removal(name, list(files.items()))
        self.head.records.save("removal", name, turn, json.encode(removal))
        return removal if files else None
