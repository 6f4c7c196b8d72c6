"""Messages on their way in and out, and what channels keep."""

from sqlalchemy import BigInteger, Double, UniqueConstraint
from sqlmodel import Field, SQLModel

from bot.store.tables.columns import index_where, primary_id, reference, table


class InboxRow(SQLModel, table=True):
    __tablename__ = "inbox"
    __table_args__ = (
        UniqueConstraint("channel", "key"),
        index_where("inbox_open", "message IS NOT NULL", "id"),
    )

    id: int = primary_id()
    channel: str
    key: str
    message: str | None  # cleared once it is answered; the key stays to drop redeliveries
    conversation: int | None = reference("conversation")  # set once a turn has taken it
    joins: int | None = reference("conversation")  # if /new or /switch came before its turn


class OutboxRow(SQLModel, table=True):
    __tablename__ = "outbox"
    __table_args__ = (
        index_where("outbox_unsent", "message IS NOT NULL", "id"),
        index_where("outbox_unconfirmed", "unconfirmed_at IS NOT NULL", "unconfirmed_at"),
    )

    id: int = primary_id()
    channel: str
    chat: str
    private: int
    message: str | None  # cleared once it is sent or refused
    edits: int | None = Field(sa_type=BigInteger)  # the row whose message this one replaces
    minor: int  # it may wait, if sends are scarce
    language: str
    message_id: str | None
    position: int | None = Field(sa_type=BigInteger)
    refusal: str | None
    unconfirmed_at: float | None = Field(sa_type=Double)


class AllowanceRow(SQLModel, table=True):
    __tablename__ = "allowance"

    channel: str = Field(primary_key=True)
    chat: str = Field(primary_key=True)
    sends: int
    until: float = Field(sa_type=Double)


class TypedCodeRow(SQLModel, table=True):
    __tablename__ = "typed_code"

    channel: str = Field(primary_key=True)
    chat: str = Field(primary_key=True)
    code: str = Field(primary_key=True)
    buttons: str  # a JSON object, from meaning to data


class ChannelStateRow(SQLModel, table=True):
    __tablename__ = "channel_state"

    channel: str = Field(primary_key=True)
    key: str = Field(primary_key=True)
    value: str


INBOX = table(InboxRow)
OUTBOX = table(OutboxRow)
ALLOWANCE = table(AllowanceRow)
TYPED_CODE = table(TypedCodeRow)
CHANNEL_STATE = table(ChannelStateRow)
