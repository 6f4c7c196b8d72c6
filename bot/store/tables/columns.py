"""What tables have in common. Columns are plain numbers and text; times are Unix seconds."""

from typing import Any

from sqlalchemy import BigInteger, Index, Table, text
from sqlmodel import Field, SQLModel


def primary_id() -> Any:
    return Field(primary_key=True, sa_type=BigInteger, sa_column_kwargs={"autoincrement": False})


def reference(target: str, **options: Any) -> Any:
    return Field(foreign_key=f"{target}.id", sa_type=BigInteger, **options)


def index_where(name: str, condition: str, *columns: str) -> Index:
    return Index(name, *columns, sqlite_where=text(condition))


def table(row: type[SQLModel]) -> Table:
    return SQLModel.metadata.tables[str(row.__tablename__)]
