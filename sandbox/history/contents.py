"""File contents, in chunks that are each stored once."""

import hashlib
from collections.abc import Iterable

from sandbox.history.database import Database
from sandbox.history.entries import Entry

_IN_USE = "SELECT content FROM head UNION SELECT content FROM changes"


class Contents:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, size: int, chunks: Iterable[tuple[int, bytes]]) -> bytes:
        """Take offsets and data, and return the content's digest."""
        whole, pieces = hashlib.sha256(b"%d:" % size), []
        for offset, data in chunks:
            digest = hashlib.sha256(data).digest()
            self._database.write("INSERT OR IGNORE INTO chunks VALUES (?, ?)", digest, data)
            whole.update(b"%d:%s" % (offset, digest))
            pieces.append((offset, digest))
        content = whole.digest()
        rows = ((content, *piece) for piece in pieces)
        self._database.write_many("INSERT OR IGNORE INTO pieces VALUES (?, ?, ?)", rows)
        return content

    def chunks(self, entry: Entry) -> Iterable[tuple[int, bytes]]:
        """Offsets and data. What they leave out is zeros."""
        return self._database.read(
            "SELECT offset, data FROM pieces JOIN chunks ON chunk = digest "
            "WHERE content = ? ORDER BY offset",
            entry.content,
        )

    def start_of(self, entry: Entry, limit: int) -> bytearray:
        start = bytearray(min(entry.size, limit))
        for offset, data in self.chunks(entry):
            if offset >= limit:
                break
            start[offset : offset + len(data)] = data[: limit - offset]
        return start

    def drop_unused(self) -> None:
        self._database.write(
            "DELETE FROM pieces WHERE content IN "
            f"(SELECT content FROM pieces EXCEPT SELECT * FROM ({_IN_USE}))"
        )
        self._database.write(
            "DELETE FROM chunks WHERE digest IN "
            "(SELECT digest FROM chunks EXCEPT SELECT chunk FROM pieces)"
        )

    def old_bytes(self) -> int:
        """The size of what checkpoints hold and the workspace no longer does."""
        [(size,)] = self._database.read(
            "SELECT total(length(data)) FROM chunks WHERE digest IN ("
            "SELECT chunk FROM pieces WHERE content IN (SELECT content FROM changes) EXCEPT "
            "SELECT chunk FROM pieces WHERE content IN (SELECT content FROM head))"
        )
        return int(size)
