"""One SQLite file for each workspace, so content and checkpoints commit as one."""

import sqlite3
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from sandbox import layout
from sandbox.guest.paths import sync_folder

_BUSY_SECONDS = 120  # A reader waits out a large checkpoint.
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
BEGIN;
CREATE TABLE chunks (digest BLOB NOT NULL UNIQUE, data BLOB NOT NULL);
CREATE TABLE pieces (
    content BLOB, offset INTEGER, chunk BLOB NOT NULL, PRIMARY KEY (content, offset)
) WITHOUT ROWID;
CREATE TABLE head (path BLOB PRIMARY KEY, entry BLOB, content BLOB, maker TEXT) WITHOUT ROWID;
CREATE TABLE records (
    kind TEXT, name TEXT, turn TEXT, made REAL, summary BLOB, UNIQUE (kind, name)
);
CREATE TABLE changes (
    kind TEXT, name TEXT, path BLOB, expected BLOB, wanted BLOB, content BLOB, matters INTEGER,
    PRIMARY KEY (kind, name, path)
) WITHOUT ROWID;
PRAGMA user_version = 1;
COMMIT;
"""


class Database:
    """Opens on first use, and is made by the first write. Closing drops what is not committed."""

    def __init__(self, session: Path) -> None:
        self._file = session / layout.HISTORY / "history.db"
        self._connection: sqlite3.Connection | None = None

    def read(self, query: str, *values: object) -> Iterable[Any]:
        if not (self._connection or self._file.exists()):
            return ()
        return self._connect().execute(query, values)

    def write(self, query: str, *values: object) -> None:
        self._connect().execute(query, values)

    def write_many(self, query: str, rows: Iterable[Sequence[object]]) -> None:
        self._connect().executemany(query, rows)

    def commit(self) -> None:
        if self._connection:
            self._connection.commit()

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def _connect(self) -> sqlite3.Connection:
        if not self._connection:
            self._connection = connection = sqlite3.connect(self._file, timeout=_BUSY_SECONDS)
            is_new = not connection.execute("PRAGMA user_version").fetchone()[0]
            if is_new:
                connection.executescript(_SCHEMA)
                sync_folder(self._file.parent)
            for setting in ("journal_mode = TRUNCATE", "synchronous = FULL", "secure_delete = OFF"):
                connection.execute(f"PRAGMA {setting}")
        return self._connection
