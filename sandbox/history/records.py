"""The last snapshot, and named sets of changes. A record keeps the content it wants alive."""

import os
import time
from collections.abc import Iterable
from typing import Literal, NamedTuple

import msgspec

from sandbox.history.areas import matters
from sandbox.history.contents import Contents
from sandbox.history.database import Database
from sandbox.history.entries import Change, Changes, Entry, Snapshot, same
from sandbox.settings import MIB, SandboxSettings

# A checkpoint takes a turn back, and a removal waits for approval. A job and a put-back are under
# way. A receipt holds a job's outcome, for a repeated call. A refill is a file that was emptied,
# and is still open for writing.
Sort = Literal["checkpoint", "removal", "job", "put-back", "receipt", "refill"]
KEPT_DAYS = 7

_encode = msgspec.msgpack.encode
_decode = msgspec.msgpack.Decoder(Entry | None).decode
_ONE = "WHERE kind = ? AND name = ?"


class Record(NamedTuple):
    name: str
    turn: str
    summary: bytes


class Records:
    def __init__(self, database: Database, contents: Contents) -> None:
        self._database, self._contents = database, contents

    def head(self) -> tuple[Snapshot, dict[str, str]]:
        """The last snapshot, and the turn that made each path, where one alone did."""
        snapshot: Snapshot = {}
        makers = {}
        for raw, entry, maker in self._database.read("SELECT path, entry, maker FROM head"):
            path = os.fsdecode(raw)
            snapshot[path] = msgspec.msgpack.decode(entry, type=Entry)
            if maker:
                makers[path] = maker
        return snapshot, makers

    def save_head(self, paths: Iterable[str], head: Snapshot, makers: dict[str, str]) -> None:
        for path in paths:
            if entry := head.get(path):
                row = os.fsencode(path), _encode(entry), entry.content, makers.get(path)
                self._database.write("REPLACE INTO head VALUES (?, ?, ?, ?)", *row)
            else:
                self._database.write("DELETE FROM head WHERE path = ?", os.fsencode(path))

    def all(self, sort: Sort) -> list[Record]:
        """The newest first."""
        query = "SELECT name, turn, summary FROM records WHERE kind = ? ORDER BY rowid DESC"
        return [Record(*row) for row in self._database.read(query, sort)]

    def find(self, sort: Sort, name: str) -> Record | None:
        rows = self._database.read(f"SELECT name, turn, summary FROM records {_ONE}", sort, name)
        return next((Record(*row) for row in rows), None)

    def save(self, sort: Sort, name: str, turn: str = "", summary: bytes = b"") -> None:
        """Saving again makes it the newest."""
        row = sort, name, turn, time.time(), summary
        self._database.write("REPLACE INTO records VALUES (?, ?, ?, ?, ?)", *row)

    def drop(self, sort: Sort, name: str) -> None:
        for table in ("records", "changes"):
            self._database.write(f"DELETE FROM {table} {_ONE}", sort, name)

    def changes(self, sort: Sort, name: str) -> Changes:
        rows = self._database.read(f"SELECT path, expected, wanted FROM changes {_ONE}", sort, name)
        return {os.fsdecode(path): Change(_decode(one), _decode(two)) for path, one, two in rows}

    def add_changes(self, sort: Sort, name: str, changes: Changes) -> None:
        for path, change in changes.items():
            key, (expected, wanted) = (sort, name, os.fsencode(path)), change
            if same(expected, wanted):
                self._database.write(f"DELETE FROM changes {_ONE} AND path = ?", *key)
            else:
                content = wanted and wanted.content
                row = *key, _encode(expected), _encode(wanted), content, matters(path, change)
                self._database.write("REPLACE INTO changes VALUES (?, ?, ?, ?, ?, ?, ?)", *row)

    def extend_checkpoint(self, turn: str, changes: Changes) -> None:
        """`changes` lead back to the last snapshot, a checkpoint to the turn's start."""
        if any(matters(path, change) for path, change in changes.items()):
            self.save("checkpoint", turn)
        elif not self.find("checkpoint", turn):
            return
        earlier, merged = self.changes("checkpoint", turn), {}
        for path, (now, last) in changes.items():
            left, first = earlier.get(path, (last, last))
            # What somebody else put there meanwhile, such as an upload, is not this turn's.
            is_foreign = last and not (left and (first or left.content == last.content))
            merged[path] = Change(now, last if is_foreign else first)
        self.add_changes("checkpoint", turn, merged)

    def disown(self, path: str) -> None:
        """No undo or approval from before now may touch what is at `path`."""
        row = _encode(None), os.fsencode(path)
        self._database.write("UPDATE changes SET expected = ? WHERE path = ?", *row)
        self._database.write(
            "DELETE FROM changes WHERE kind = 'checkpoint' AND wanted = ? AND path = ?", *row
        )

    def checkpoints(self) -> list[str]:
        """Turns that left a change behind, the newest first."""
        query = "SELECT DISTINCT name FROM changes WHERE kind = 'checkpoint' AND matters"
        live = {name for (name,) in self._database.read(query)}
        return [record.name for record in self.all("checkpoint") if record.name in live]

    def prune(self, settings: SandboxSettings, turn: str | None) -> None:
        expired = "SELECT kind, name FROM records WHERE kind IN ('removal', 'receipt') AND made < ?"
        for sort, name in list(self._database.read(expired, time.time() - KEPT_DAYS * 86_400)):
            self.drop(sort, name)
        kept = self.checkpoints()[: settings.checkpoints]
        needed = {turn, *kept[:1]}
        for record in self.all("checkpoint"):
            if record.name not in needed and record.name not in kept:
                self.drop("checkpoint", record.name)
        spare = [name for name in kept if name not in needed]
        while spare and self._contents.old_bytes() > settings.checkpoints_mb * MIB:
            self.drop("checkpoint", spare.pop())
        self._contents.drop_unused()
