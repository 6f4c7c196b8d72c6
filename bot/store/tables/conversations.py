"""Sessions and what happens in them."""

from sqlalchemy import BigInteger, Double, Index, UniqueConstraint
from sqlmodel import Field, SQLModel

from bot.store.tables.columns import index_where, primary_id, reference, table


class SessionRow(SQLModel, table=True):
    __tablename__ = "session"
    __table_args__ = (UniqueConstraint("channel", "chat", "person"),)

    id: int = primary_id()
    channel: str
    chat: str
    person: int = reference("person", index=True)
    private: int
    persona: str
    mode: str
    allowed: str  # a JSON list of what was allowed for this session


class ConversationRow(SQLModel, table=True):
    __tablename__ = "conversation"
    __table_args__ = (Index("conversation_by_thread", "session", "thread", "current"),)

    id: int = primary_id()
    session: int = reference("session")
    thread: str
    current: int  # 1 for the one that a new message in this thread joins
    title: str | None  # None for a command's or a schedule's, which /conversations leaves out
    summary: str  # of the entries before `start`
    start: int  # the first journal entry that the model still sees
    preview: str  # a half-written message that the next reply replaces


class JournalRow(SQLModel, table=True):
    __tablename__ = "journal"
    __table_args__ = {"sqlite_with_rowid": False}

    conversation: int = reference("conversation", primary_key=True)
    sequence: int = Field(primary_key=True)
    entry: str
    at: float = Field(sa_type=Double)


class ApprovalRow(SQLModel, table=True):
    __tablename__ = "approval"
    __table_args__ = (index_where("approval_open", "decided_at IS NULL", "expires_at"),)

    id: str = Field(primary_key=True)
    conversation: int = reference("conversation", index=True)
    prompt: str
    prompt_row: int = Field(sa_type=BigInteger)
    grants: str  # a JSON list of what "Allow for this session" would allow
    expires_at: float = Field(sa_type=Double)
    outcome: str | None
    decided_by: int | None = reference("person")
    decided_at: float | None = Field(sa_type=Double)


class ConfirmationRow(SQLModel, table=True):
    """A command that waits for its person's Approve."""

    __tablename__ = "confirmation"

    id: str = Field(primary_key=True)
    session: int = reference("session")
    command: str
    argument: str
    expires_at: float = Field(sa_type=Double)


class HostRuleRow(SQLModel, table=True):
    __tablename__ = "host_rule"

    host: str = Field(primary_key=True)
    allowed: int  # for everybody; 0 bars it


SESSION = table(SessionRow)
CONVERSATION = table(ConversationRow)
JOURNAL = table(JournalRow)
APPROVAL = table(ApprovalRow)
CONFIRMATION = table(ConfirmationRow)
HOST_RULE = table(HostRuleRow)
