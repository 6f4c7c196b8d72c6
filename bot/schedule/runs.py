"""The record of runs. One is open from firing until its output is delivered, or it has failed."""

from enum import StrEnum

import msgspec
from msgspec import Struct
from sqlalchemy import bindparam, delete, exists, func, or_, select, update

from bot.schedule.book import Schedule
from bot.store.database import Database, Row, Transaction
from bot.store.statements import Statement, insert_new, update_by_id
from bot.store.tables.conversations import APPROVAL
from bot.store.tables.messages import INBOX, OUTBOX
from bot.store.tables.schedules import RUN

KEPT_SECONDS = 90 * 86400


class Result(StrEnum):
    RUNNING = "running"
    SENDING = "sending"
    HELD = "held"  # it still waits, and the creator has a copy
    SENT = "sent"
    REROUTED = "rerouted"
    SILENT = "silent"
    SKIPPED = "skipped"
    STOPPED = "stopped"
    FAILED = "failed"


class Run(Struct):
    """See RunRow."""

    id: int
    schedule: int
    due: float | None
    at: float
    channel: str
    chat: str
    state: Result = Result.RUNNING
    detail: str = ""
    closed_at: float | None = None
    output: str | None = None
    first_row: int | None = None
    last_row: int | None = None


_ITS = RUN.c.schedule == bindparam("schedule")
_IS_OPEN = RUN.c.closed_at.is_(None)
_CHANGING = ("state", "detail", "closed_at", "channel", "chat", "output", "first_row", "last_row")
# Unique on (schedule, due), and on the schedule among open runs.
_ADD = Statement(insert_new(RUN), must_match=True)
_SAVE = Statement(
    update_by_id(RUN, *_CHANGING).where(RUN.c.state == bindparam("was"), _IS_OPEN), must_match=True
)
_BY_ID = Statement(select(RUN).where(RUN.c.id == bindparam("id")))
_AT_DUE = Statement(select(RUN.c.id).where(_ITS, RUN.c.due == bindparam("due")))
_OPEN = Statement(select(RUN).where(_IS_OPEN))
_ITS_OPEN = Statement(select(RUN).where(_ITS, _IS_OPEN))
_NEWEST = Statement(select(RUN).where(_ITS).order_by(RUN.c.id.desc()).limit(bindparam("most")))
_PRUNE = Statement(delete(RUN).where(_ITS, RUN.c.due < bindparam("before"), ~_IS_OPEN))
_ERASE = Statement(delete(RUN).where(_ITS))
_MOVE = Statement(
    update(RUN)
    .where(RUN.c.output.is_not(None))
    .where(RUN.c.channel == bindparam("on"), RUN.c.chat == bindparam("old"))
    .values(chat=bindparam("new"))
)
_ID = bindparam("id", type_=INBOX.c.id.type)
_UNANSWERED = INBOX.c.message.is_not(None)
# One statement, as a prompt and a press each move the work from one table to the other.
_UNDER_WAY = Statement(
    select(
        or_(
            exists().where(_UNANSWERED, INBOX.c.id == _ID),
            exists().where(_UNANSWERED, INBOX.c.conversation == _ID),
            exists().where(APPROVAL.c.conversation == _ID, APPROVAL.c.decided_at.is_(None)),
        )
    )
)
_DELIVERY = Statement(
    select(func.count(OUTBOX.c.message), func.max(OUTBOX.c.refusal)).where(
        OUTBOX.c.id.between(bindparam("first"), bindparam("last"))
    )
)


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, transaction: Transaction, run: Run) -> None:
        transaction.add(_ADD(**msgspec.structs.asdict(run)))
        transaction.add(_PRUNE(schedule=run.schedule, before=run.at - KEPT_SECONDS))

    def save(self, transaction: Transaction, run: Run, was: Result) -> None:
        """The commit raises Conflict unless it is still open, and its state still is `was`."""
        changes = {name: getattr(run, name) for name in _CHANGING}
        transaction.add(_SAVE(id=run.id, was=was, **changes))

    def erase(self, transaction: Transaction, schedule: int) -> None:
        transaction.add(_ERASE(schedule=schedule))

    def move_chat(self, transaction: Transaction, channel: str, old: str, new: str) -> None:
        transaction.add(_MOVE(on=channel, old=old, new=new))

    async def get(self, run_id: int) -> Run | None:
        row = await self._database.fetch_one(_BY_ID(id=run_id))
        return _load(row) if row else None

    async def all_open(self) -> list[Run]:
        return [_load(row) for row in await self._database.fetch(_OPEN())]

    async def open_of(self, schedule: Schedule) -> Run | None:
        row = await self._database.fetch_one(_ITS_OPEN(schedule=schedule.id))
        return _load(row) if row else None

    async def newest(self, schedule: Schedule, most: int) -> list[Run]:
        rows = await self._database.fetch(_NEWEST(schedule=schedule.id, most=most))
        return [_load(row) for row in rows]

    async def has_fired(self, schedule: Schedule) -> bool:
        """For its next due time, as it can have if the host's clock was set back."""
        query = _AT_DUE(schedule=schedule.id, due=schedule.next_due)
        return bool(await self._database.fetch(query))

    async def is_under_way(self, run: Run) -> bool:
        """Whether its turn has work to do, or waits for a button."""
        ((found,),) = await self._database.fetch(_UNDER_WAY(id=run.id))
        return bool(found)

    async def delivery(self, run: Run) -> tuple[int, str | None]:
        """How many parts of its output are unsent, and why any was refused."""
        query = _DELIVERY(first=run.first_row, last=run.last_row)
        ((unsent, refusal),) = await self._database.fetch(query)
        return unsent, refusal


def _load(row: Row) -> Run:
    return msgspec.convert(dict(row), Run)
