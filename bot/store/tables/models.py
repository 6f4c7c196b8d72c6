"""What models have cost, and which of them admins chose. Money is in billionths of a dollar."""

from sqlalchemy import BigInteger, Double
from sqlmodel import Field, SQLModel

from bot.store.tables.columns import index_where, primary_id, reference, table


class UsageRow(SQLModel, table=True):
    __tablename__ = "usage"
    __table_args__ = (index_where("usage_counted", "fingerprint IS NOT NULL", "fingerprint"),)

    id: int = primary_id()
    at: float = Field(sa_type=Double)
    person: int = reference("person")
    persona: str
    schedule: str
    model: str
    role: str
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    cost: int | None = Field(sa_type=BigInteger)  # unknown for a model without a price
    estimated: int  # the provider gave no count
    fingerprint: int | None = Field(sa_type=BigInteger)  # of the request that was counted


class UsageTotalRow(SQLModel, table=True):
    __tablename__ = "usage_total"
    __table_args__ = {"sqlite_with_rowid": False}

    period: str = Field(primary_key=True)  # a day, as 2027-01-31
    person: int = reference("person", primary_key=True)
    persona: str = Field(primary_key=True)
    schedule: str = Field(primary_key=True)
    model: str = Field(primary_key=True)
    calls: int
    tokens: int = Field(sa_type=BigInteger)
    cost: int = Field(sa_type=BigInteger)
    unpriced_tokens: int = Field(sa_type=BigInteger)


class ListPriceRow(SQLModel, table=True):
    __tablename__ = "list_price"

    model: str = Field(primary_key=True)
    price: str  # JSON; null if it is not listed
    at: float = Field(sa_type=Double)


class RoleChoiceRow(SQLModel, table=True):
    __tablename__ = "role_choice"

    role: str = Field(primary_key=True)
    model: str
    basis: str  # the settings that it was chosen among


USAGE = table(UsageRow)
USAGE_TOTAL = table(UsageTotalRow)
LIST_PRICE = table(ListPriceRow)
ROLE_CHOICE = table(RoleChoiceRow)
