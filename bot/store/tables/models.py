"""What models have cost."""

from sqlalchemy import Double, Index
from sqlmodel import Field, SQLModel

from bot.store.tables.columns import primary_id, reference, table


class UsageRow(SQLModel, table=True):
    __tablename__ = "usage"
    __table_args__ = (Index("usage_by_person", "person", "at"),)

    id: int = primary_id()
    person: int = reference("person")
    persona: str
    model: str
    input_tokens: int
    output_tokens: int
    at: float = Field(sa_type=Double)


USAGE = table(UsageRow)
