"""The last accepted state of a workspace. It moves only once nothing is missing from it."""

from collections.abc import Set
from pathlib import Path

from sandbox import layout
from sandbox.errors import Contested
from sandbox.history.areas import Role, area_of
from sandbox.history.contents import Contents
from sandbox.history.database import Database
from sandbox.history.entries import (
    Change,
    Changes,
    Snapshot,
    alike,
    is_emptied,
    is_folder,
    is_gone,
    same,
)
from sandbox.history.losses import marks, to_put_back
from sandbox.history.plans import set_aside
from sandbox.history.records import Records
from sandbox.history.rewrite import rewrite
from sandbox.history.scan import scan
from sandbox.history.watch import Watch
from sandbox.history.writers import being_written
from sandbox.quota import Quota
from sandbox.settings import SandboxSettings

_ATTEMPTS = 3


class Head:
    def __init__(self, session: Path, settings: SandboxSettings, quota: Quota) -> None:
        self.database = Database(session)
        self.contents = Contents(self.database)
        self.records = Records(self.database, self.contents)
        self.watch: Watch | None = None
        self.snapshot: Snapshot = {}
        self._makers: dict[str, str] = {}
        self._unsaved: set[str] = set()  # Fresher ctimes save reading, but are not worth a sync.
        self._workspace, self._staging = session / "workspace", session / layout.HISTORY / "staged"
        self._settings, self._quota = settings, quota

    def load(self) -> None:
        self.snapshot, self._makers = self.records.head()
        self._unsaved = set()

    def made_by(self, turn: str | None) -> set[str]:
        return {path for path, maker in self._makers.items() if maker == turn}

    def scan(self, last: Snapshot) -> Snapshot:
        now, self._quota.workspace = scan(self._workspace, last, self.contents, self.watch)
        return now

    def rewrite(self, plan: Changes, now: Snapshot) -> Snapshot:
        """Do what is left of `plan`, which a crash may have cut short."""
        rest = {
            path: change._replace(expected=now.get(path))
            for path, change in plan.items()
            if path not in now or alike(now[path], change.expected) or is_folder(now[path])
        }
        rewrite(self._workspace, self._staging, rest, now, self.contents)
        return self.scan(now)

    def finish_putting_back(self, now: Snapshot) -> Snapshot:
        if plan := self.records.changes("put-back", ""):
            now = self.rewrite(plan, now)
            self.records.drop("put-back", "")
        return now

    def put_back(self, before: Snapshot, now: Snapshot, own: Set[str]) -> tuple[Snapshot, Changes]:
        """The workspace without losses, and the changes that would repeat them."""
        before = self._sparing_refills(before, now, own)
        again: Changes = {}
        for _ in range(_ATTEMPTS):
            back = to_put_back(before, now, own, self.contents)
            if not back:
                return now, again
            back |= set_aside(back, now)
            # After a crash, half a repository would not look lost.
            self.records.add_changes("put-back", "", back)
            self.database.commit()
            now = self.finish_putting_back(now)
            again = {path: Change(old, left) for path, (left, old) in back.items()} | again
        raise Contested

    def advance(self, now: Snapshot, turn: str | None, approved: Set[str] = frozenset()) -> None:
        """Accept `now` as the work of `turn`, or of somebody outside any turn."""
        last = self.snapshot
        touched = [path for path, entry in now.items() if entry != last.get(path)]
        touched += last.keys() - now.keys()
        self._unsaved.update(touched)
        changes = {
            path: Change(now.get(path), last.get(path))
            for path in touched
            if not same(now.get(path), last.get(path))
        }
        self.snapshot = now
        if changes:
            self._note_makers(changes, last, turn, approved)
            self.flush()
            if turn:
                self.records.extend_checkpoint(turn, changes)
            self.records.prune(self._settings, turn)

    def disown(self, path: str) -> None:
        self._makers.pop(path, None)
        self._unsaved.add(path)
        self.flush()
        self.records.disown(path)

    def flush(self) -> None:
        self.records.save_head(self._unsaved, self.snapshot, self._makers)
        self._unsaved = set()

    def _sparing_refills(self, before: Snapshot, now: Snapshot, own: Set[str]) -> Snapshot:
        """After `job > file &`, putting the file back would send the job's output nowhere.

        So it is lost only if it is still empty once it has been closed.
        """
        waiting = self.records.changes("refill", "")
        before = before | {
            path: old
            for path, (empty, old) in waiting.items()
            if old and alike(before.get(path), empty)
        }
        emptied = [
            path
            for path, old in before.items()
            if is_emptied(old, now.get(path)) and path not in own
        ]
        spared = being_written(self._workspace, emptied)
        refills = {path: Change(now[path], before[path]) for path in spared}
        if refills != waiting:
            self.records.drop("refill", "")
            self.records.add_changes("refill", "", refills)
        return before | {path: now[path] for path in spared}

    def _note_makers(
        self, changes: Changes, last: Snapshot, turn: str | None, approved: Set[str]
    ) -> None:
        """A turn may remove what it alone made, unless an older file lives on in it."""
        moved = set()
        for path, (now, old) in changes.items():
            foreign = old and self._makers.get(path) != turn and path not in approved
            if old and foreign and is_gone(old, now):
                area = area_of(path, old, last)
                if not area or area.role is Role.GIT:
                    moved |= marks(path, old)
            if turn and now and (not foreign or is_folder(old) != is_folder(now)):
                self._makers[path] = turn
            else:
                self._makers.pop(path, None)
        for path in list(self._makers) if moved else ():
            if not moved.isdisjoint(marks(path, self.snapshot[path])):
                del self._makers[path]
                self._unsaved.add(path)
