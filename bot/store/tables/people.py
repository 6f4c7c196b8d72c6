"""People, and the codes that let them in or join their identities."""

from sqlalchemy import Double
from sqlmodel import Field, SQLModel

from bot.store.tables.columns import primary_id, reference, table


class PersonRow(SQLModel, table=True):
    __tablename__ = "person"

    id: int = primary_id()
    identity: str = Field(unique=True)  # as "telegram:42"
    name: str
    role: str
    language: str
    timezone: str | None  # unset: the service's
    owner: int | None = reference("person", index=True)  # the identity that this one is linked to


class InviteRow(SQLModel, table=True):
    __tablename__ = "invite"

    digest: str = Field(primary_key=True)
    role: str
    owner: int | None = reference("person")  # set on a code from /link
    expires_at: float = Field(sa_type=Double)


class RightRow(SQLModel, table=True):
    """Something that admins have opened to members."""

    __tablename__ = "member_right"

    name: str = Field(primary_key=True)


RIGHT = table(RightRow)
PERSON = table(PersonRow)
INVITE = table(InviteRow)
