"""The stored schedules."""

from collections.abc import Sequence
from datetime import tzinfo
from enum import StrEnum

import msgspec
from msgspec import Struct
from sqlalchemy import bindparam, func, select, update

from bot.chat.sessions import Address
from bot.schedule.rules import Once, Quiet, Rule, next_due
from bot.store.database import Database, Row, Transaction
from bot.store.statements import Statement, insert_new, update_by_id
from bot.store.tables.schedules import SCHEDULE


class Kind(StrEnum):
    REMINDER = "reminder"  # the only one that asks no model
    TASK = "task"
    BRIEF = "brief"
    GOAL = "goal"
    NUDGE = "nudge"
    HEARTBEAT = "heartbeat"


class State(StrEnum):
    ACTIVE = "active"
    PAUSED = "paused"
    DONE = "done"
    REMOVED = "removed"  # an empty row, so that its number never comes to mean another


class Plan(Struct, frozen=True, omit_defaults=True):
    kind: Kind
    rule: Rule
    when: str  # as it was written
    text: str = ""
    persona: str = ""
    private: bool = True  # of the chat that it posts to
    thread: str = ""
    elsewhere: bool = False  # that is not the chat it was made in
    fallback: str = ""
    quiet: Quiet | None = None

    @property
    def repeats(self) -> bool:
        return not isinstance(self.rule, Once)

    def after(self, moment: float, zone: tzinfo) -> float | None:
        return next_due(self.rule, self.quiet, moment, zone)


class Schedule(Struct, frozen=True):
    id: int
    person: int
    session: int
    state: State
    next_due: float | None
    failures: int
    plan: Plan
    channel: str
    chat: str

    @property
    def address(self) -> Address:
        return Address(self.channel, self.chat, self.plan.private, self.plan.thread)


_DUE = SCHEDULE.c.next_due
_EXISTS = SCHEDULE.c.state != State.REMOVED.value
_ADD = Statement(insert_new(SCHEDULE), must_match=True)
_BY_ID = Statement(select(SCHEDULE).where(SCHEDULE.c.id == bindparam("id"), _EXISTS))
_OF_PERSON = Statement(select(SCHEDULE).where(SCHEDULE.c.person == bindparam("person"), _EXISTS))
_DUE_IDS = Statement(select(SCHEDULE.c.id).where(bindparam("now") >= _DUE).order_by(_DUE))
_SOONEST = Statement(select(func.min(_DUE)).where(bindparam("now") < _DUE))
_SET_PLAN = Statement(update_by_id(SCHEDULE, "plan", "channel", "chat").where(_EXISTS))
_SET_STATE = Statement(update_by_id(SCHEDULE, "state", "next_due", "failures").where(_EXISTS))
_SET_FAILURES = Statement(update_by_id(SCHEDULE, "failures"))
_ADVANCE = Statement(
    update_by_id(SCHEDULE, "state", "next_due").where(bindparam("was") == _DUE), must_match=True
)
_MOVE = Statement(
    update(SCHEDULE)
    .where(SCHEDULE.c.channel == bindparam("on"), SCHEDULE.c.chat == bindparam("old"))
    .values(chat=bindparam("new"))
)

_decode = msgspec.json.Decoder(Plan).decode


class Book:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.last_number = 0

    async def get(self, number: int) -> Schedule | None:
        row = await self._database.fetch_one(_BY_ID(id=number))
        return _load(row) if row else None

    async def of(self, people: Sequence[int]) -> list[Schedule]:
        rows = [row for one in people for row in await self._database.fetch(_OF_PERSON(person=one))]
        return sorted(map(_load, rows), key=lambda schedule: schedule.id)

    async def due(self, now: float) -> list[int]:
        return [row["id"] for row in await self._database.fetch(_DUE_IDS(now=now))]

    async def soonest_after(self, now: float) -> float | None:
        ((soonest,),) = await self._database.fetch(_SOONEST(now=now))
        return float(soonest) if soonest else None

    def add(self, transaction: Transaction, draft: Schedule) -> Schedule:
        """Returns it with its number."""
        self.last_number += 1
        schedule = msgspec.structs.replace(draft, id=self.last_number)
        transaction.add(_ADD(**msgspec.structs.asdict(schedule) | {"plan": _encode(draft.plan)}))
        return schedule

    def set_plan(self, transaction: Transaction, schedule: Schedule) -> None:
        place = {"channel": schedule.channel, "chat": schedule.chat}
        transaction.add(_SET_PLAN(id=schedule.id, plan=_encode(schedule.plan), **place))

    def set_state(
        self, transaction: Transaction, number: int, state: State, due: float | None = None
    ) -> None:
        transaction.add(_SET_STATE(id=number, state=state, next_due=due, failures=0))

    def set_failures(self, transaction: Transaction, number: int, failures: int) -> None:
        transaction.add(_SET_FAILURES(id=number, failures=failures))

    def advance(self, transaction: Transaction, schedule: Schedule, due: float | None) -> None:
        """The commit raises Conflict if it has fired, or been paused or retimed, meanwhile."""
        state = State.ACTIVE if due else State.DONE
        transaction.add(_ADVANCE(id=schedule.id, state=state, next_due=due, was=schedule.next_due))

    def remove(self, transaction: Transaction, number: int) -> None:
        transaction.add(_SET_PLAN(id=number, plan="", channel="", chat=""))
        self.set_state(transaction, number, State.REMOVED)

    def move_chat(self, transaction: Transaction, channel: str, old: str, new: str) -> None:
        transaction.add(_MOVE(on=channel, old=old, new=new))


def _encode(plan: Plan) -> str:
    return msgspec.json.encode(plan).decode()


def _load(row: Row) -> Schedule:
    return msgspec.convert({**row, "plan": _decode(row["plan"])}, Schedule)
