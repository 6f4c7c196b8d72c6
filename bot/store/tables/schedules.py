"""Schedules, their runs, and the steps of goals."""

from sqlalchemy import BigInteger, Double, Index, UniqueConstraint, text
from sqlmodel import Field, SQLModel

from bot.store.tables.columns import index_where, primary_id, reference, table


class ScheduleRow(SQLModel, table=True):
    __tablename__ = "schedule"
    __table_args__ = (index_where("schedule_due", "next_due IS NOT NULL", "next_due"),)

    id: int = primary_id()  # the number that people type
    person: int = reference("person", index=True)
    session: int = reference("session")
    state: str
    next_due: float | None = Field(sa_type=Double)  # set only while it is active
    failures: int  # in a row
    plan: str  # JSON: when, what and how
    channel: str
    chat: str


class RunRow(SQLModel, table=True):
    __tablename__ = "schedule_run"
    __table_args__ = (
        UniqueConstraint("schedule", "due"),
        Index("run_open", "schedule", unique=True, sqlite_where=text("closed_at IS NULL")),
        index_where("run_posted", "output IS NOT NULL", "channel", "chat", "first_row"),
    )

    id: int = primary_id()  # also that of its inbox row and its conversation
    schedule: int = reference("schedule")
    due: float | None = Field(sa_type=Double)  # None if it was started by hand
    at: float = Field(sa_type=Double)
    state: str
    detail: str  # why it failed, or a silent heartbeat's note to itself
    closed_at: float | None = Field(sa_type=Double)
    channel: str
    chat: str
    output: str | None
    first_row: int | None = Field(sa_type=BigInteger)  # the outbox rows of the output
    last_row: int | None = Field(sa_type=BigInteger)


class SeenRow(SQLModel, table=True):
    """The newest output that a conversation has been given."""

    __tablename__ = "schedule_seen"

    id: int = reference("conversation", primary_key=True)
    first_row: int = Field(sa_type=BigInteger)


class StepRow(SQLModel, table=True):
    __tablename__ = "goal_step"

    schedule: int = reference("schedule", primary_key=True)
    number: int = Field(primary_key=True)
    text: str
    done: int


SCHEDULE = table(ScheduleRow)
RUN = table(RunRow)
SEEN = table(SeenRow)
STEP = table(StepRow)
