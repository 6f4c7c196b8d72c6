"""Every table. A change here needs a migration, and a new REVISION in schema.py.

Columns are plain numbers and text, which every database stores alike. Times are Unix seconds.
"""

from typing import Any

from sqlalchemy import BigInteger, Double, Index, Table, UniqueConstraint, text
from sqlmodel import Field, SQLModel


def _key() -> Any:
    return Field(primary_key=True, sa_type=BigInteger, sa_column_kwargs={"autoincrement": False})


def _reference(target: str, **options: Any) -> Any:
    return Field(foreign_key=f"{target}.id", sa_type=BigInteger, **options)


def _index_where(name: str, condition: str, *columns: str) -> Index:
    return Index(name, *columns, sqlite_where=text(condition))


class PersonRow(SQLModel, table=True):
    __tablename__ = "person"

    id: int = _key()
    identity: str = Field(unique=True)  # as "telegram:42"
    name: str
    role: str


class InviteRow(SQLModel, table=True):
    __tablename__ = "invite"

    digest: str = Field(primary_key=True)
    role: str
    expires_at: float = Field(sa_type=Double)


class SessionRow(SQLModel, table=True):
    __tablename__ = "session"
    __table_args__ = (UniqueConstraint("channel", "chat", "person"),)

    id: int = _key()
    channel: str
    chat: str
    person: int = _reference("person")
    private: int
    persona: str
    mode: str
    allowed: str  # a JSON list of what was allowed for this session


class ConversationRow(SQLModel, table=True):
    __tablename__ = "conversation"
    __table_args__ = (Index("conversation_by_thread", "session", "thread", "current"),)

    id: int = _key()
    session: int = _reference("session")
    thread: str
    current: int  # 1 for the one that a new message in this thread joins
    start: int  # the first journal entry that the model still sees
    preview: str  # a half-written message that the next reply replaces


class JournalRow(SQLModel, table=True):
    __tablename__ = "journal"
    __table_args__ = {"sqlite_with_rowid": False}

    conversation: int = _reference("conversation", primary_key=True)
    sequence: int = Field(primary_key=True)
    entry: str
    at: float = Field(sa_type=Double)


class InboxRow(SQLModel, table=True):
    __tablename__ = "inbox"
    __table_args__ = (
        UniqueConstraint("channel", "key"),
        _index_where("inbox_open", "message IS NOT NULL", "id"),
    )

    id: int = _key()
    channel: str
    key: str
    message: str | None  # cleared once it is answered; the key stays to drop redeliveries
    conversation: int | None = _reference("conversation")  # set once a turn has taken it


class OutboxRow(SQLModel, table=True):
    __tablename__ = "outbox"
    __table_args__ = (_index_where("outbox_unsent", "message IS NOT NULL", "id"),)

    id: int = _key()
    channel: str
    chat: str
    private: int
    message: str | None  # cleared once it is sent or refused
    edits: int | None = Field(sa_type=BigInteger)  # the row whose message this one replaces
    message_id: str | None
    position: int | None = Field(sa_type=BigInteger)
    refusal: str | None


class ApprovalRow(SQLModel, table=True):
    __tablename__ = "approval"
    __table_args__ = (_index_where("approval_open", "decided_at IS NULL", "expires_at"),)

    id: str = Field(primary_key=True)
    conversation: int = _reference("conversation")
    prompt: str
    prompt_row: int = Field(sa_type=BigInteger)
    grants: str  # a JSON list of what "Allow for this session" would allow
    expires_at: float = Field(sa_type=Double)
    outcome: str | None
    decided_by: int | None = _reference("person")
    decided_at: float | None = Field(sa_type=Double)


class UsageRow(SQLModel, table=True):
    __tablename__ = "usage"
    __table_args__ = (Index("usage_by_person", "person", "at"),)

    id: int = _key()
    person: int = _reference("person")
    persona: str
    model: str
    input_tokens: int
    output_tokens: int
    at: float = Field(sa_type=Double)


METADATA = SQLModel.metadata

PERSON: Table = METADATA.tables["person"]
INVITE: Table = METADATA.tables["invite"]
SESSION: Table = METADATA.tables["session"]
CONVERSATION: Table = METADATA.tables["conversation"]
JOURNAL: Table = METADATA.tables["journal"]
INBOX: Table = METADATA.tables["inbox"]
OUTBOX: Table = METADATA.tables["outbox"]
APPROVAL: Table = METADATA.tables["approval"]
USAGE: Table = METADATA.tables["usage"]
