"""One writer that groups commits, so that many transactions share each flush to disk."""

import asyncio
import contextlib
import logging
import sqlite3
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from bot.errors import StartupError
from bot.store import schema
from bot.store.statements import Bound

log = logging.getLogger(__name__)

Row = sqlite3.Row
Effect = Callable[[], object]

RETRY_SECONDS = 0.5
TRIES_AFTER_A_CONFLICT = 3
_PASSING_FAULTS = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_NOMEM,
    sqlite3.SQLITE_READONLY,
}


class Conflict(Exception):
    """Nothing was written, because somebody else got there first."""


class Transaction:
    """Changes that are stored together or not at all. It can be used again after a commit."""

    def __init__(self, database: "Database") -> None:
        self._database = database
        self._changes: list[Bound] = []
        self._effects: list[tuple[Effect, int | None]] = []

    def add(self, change: Bound, if_changed: Effect | None = None) -> None:
        """`if_changed` is like `then`, but only runs if this change touched a row."""
        if if_changed:
            self._effects.append((if_changed, len(self._changes)))
        self._changes.append(change)

    def then(self, effect: Effect) -> None:
        """Run `effect` once the changes are on disk, even if the committer is cancelled."""
        self._effects.append((effect, None))

    async def commit(self) -> None:
        write = _Write(self._changes, self._effects)
        self._changes, self._effects = [], []
        self._database.submit(write)
        await write.done


class _Write:
    def __init__(self, changes: list[Bound], effects: list[tuple[Effect, int | None]]) -> None:
        self.changes = changes
        self.effects = effects
        self.counts: list[int] = []
        self.done: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def succeed(self) -> None:
        for effect, change in self.effects:
            try:
                if change is None or self.counts[change]:
                    effect()
            except Exception:
                log.exception("An effect of a commit failed")
        if not self.done.cancelled():
            self.done.set_result(None)

    def fail(self, error: Exception) -> None:
        if not self.done.cancelled():
            self.done.set_exception(error)


class Database:
    """Statements run on the event loop, where they take microseconds; only the flush to disk
    goes to a thread. Handing each statement to a thread would cost more than running it."""

    def __init__(self, url: str) -> None:
        path = _sqlite_file(url)
        try:
            path.touch(mode=0o600)
            self._writer = _connect(path)
            self._writer.execute("PRAGMA journal_mode=WAL")
            schema.prepare(self._writer)
            self._writer.execute("PRAGMA foreign_keys=ON")
            self._writer.execute("PRAGMA secure_delete=ON")
            self._writer.execute("PRAGMA busy_timeout=0")  # waiting would stall the event loop
            self._reader = _connect(path)
        except (OSError, sqlite3.Error, DBAPIError) as error:
            raise _unusable(path, error) from error
        self._reader.row_factory = Row
        self._thread = ThreadPoolExecutor(1, "commit")
        self.problem: str | None = None
        self._closing = False
        self._waiting: list[_Write] = []
        self._flushing: asyncio.Task[None] | None = None

    def transaction(self) -> Transaction:
        return Transaction(self)

    async def write(self, *changes: Bound) -> None:
        transaction = self.transaction()
        for change in changes:
            transaction.add(change)
        await transaction.commit()

    async def fetch(self, query: Bound) -> list[Row]:
        """Sees what is committed. The query must be served by an index."""
        return self._reader.execute(query.sql, query.values).fetchall()

    async def fetch_one(self, query: Bound) -> Row | None:
        return next(iter(await self.fetch(query)), None)

    def scrub_log(self) -> None:
        """Erased text lingers in the write-ahead log. Call it from an effect of the commit."""
        self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def submit(self, write: _Write) -> None:
        self._waiting.append(write)
        if self._flushing is None:
            self._flushing = asyncio.create_task(self._flush())

    async def close(self) -> None:
        self._closing = True
        if self._flushing:
            await self._flushing
        self._thread.shutdown()
        self._reader.close()
        self._writer.close()

    async def _flush(self) -> None:
        while self._waiting:
            group, self._waiting = self._waiting, []
            try:
                while not self._apply(group):
                    self._writer.rollback()
                await asyncio.get_running_loop().run_in_executor(self._thread, self._writer.commit)
            except sqlite3.Error as error:
                await self._put_back(group, error)
            else:
                self.problem = None
                for write in group:
                    write.succeed()
        self._flushing = None

    def _apply(self, group: list[_Write]) -> bool:
        """Runs the whole group, or fails the first write that is at fault and takes it out."""
        self._writer.execute("BEGIN IMMEDIATE")
        for write in group:
            try:
                write.counts = [self._run(change) for change in write.changes]
            except Exception as error:
                if getattr(error, "sqlite_errorcode", 0) & 0xFF in _PASSING_FAULTS:
                    raise
                group.remove(write)
                write.fail(error)
                return False
        return True

    def _run(self, change: Bound) -> int:
        count = self._writer.execute(change.sql, change.values).rowcount
        if change.must_match and not count:
            raise Conflict(change.sql)
        return count

    async def _put_back(self, group: list[_Write], error: sqlite3.Error) -> None:
        """Everybody waits for the disk, so nothing is acknowledged and no work is done twice."""
        with contextlib.suppress(sqlite3.Error):
            self._writer.rollback()
        if self.problem != str(error):
            log.error("Cannot write to the database, and will keep trying: %s", error)
        self.problem = str(error)
        if not self._closing:
            self._waiting[:0] = group
            await asyncio.sleep(RETRY_SECONDS)


async def despite_conflicts(attempt: Callable[[], Awaitable[None]]) -> None:
    """`attempt` must start from what is committed."""
    for _ in range(TRIES_AFTER_A_CONFLICT):
        with contextlib.suppress(Conflict):
            return await attempt()
    return await attempt()


def check(url: str) -> str:
    """Describe the database without changing it, or raise StartupError."""
    path = _sqlite_file(url)
    if not path.exists() and path.parent.is_dir():
        return f"SQLite at {path}, created at the first start"
    try:
        with contextlib.closing(_connect(path)) as database:
            schema.stored_revision(database)
            (verdict,) = database.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.Error as error:
        raise _unusable(path, error) from error
    if verdict != "ok":
        raise StartupError(f"The database {path} is damaged. Restore it from a backup.")
    return f"SQLite at {path}"


def peek(url: str, query: Bound) -> list[Row]:
    """Read beside a running service. A database that `check` would fault has no rows."""
    with contextlib.suppress(sqlite3.Error, StartupError):
        if (path := _sqlite_file(url)).exists():
            with contextlib.closing(_connect(path)) as database:
                database.row_factory = Row
                return database.execute(query.sql, query.values).fetchall()
    return []


def _sqlite_file(url: str) -> Path:
    with contextlib.suppress(ArgumentError, ValueError):
        parsed = make_url(url)
        if parsed.get_backend_name() == "sqlite" and parsed.database not in (None, "", ":memory:"):
            return Path(str(parsed.database))
    raise StartupError("GREENROOM_DATABASE_URL must name a SQLite file, as sqlite:////srv/bot.db")


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    connection.execute("PRAGMA synchronous=FULL")
    return connection


def _unusable(path: Path, error: Exception) -> StartupError:
    cause = error.orig if isinstance(error, DBAPIError) else error
    return StartupError(
        f"Cannot use the database {path} ({cause}). "
        "Check GREENROOM_DATABASE_URL, the file's permissions and the free space."
    )
