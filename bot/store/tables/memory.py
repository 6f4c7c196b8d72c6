"""Memories, profiles and team knowledge. A shelf is one identity's id, or TEAM.

These are plain tables, because a model class takes ten times as long to define at each start.
"""

from typing import Any

from sqlalchemy import BigInteger, Column, Double, Index, Integer, LargeBinary, String, Table
from sqlmodel import SQLModel

TEAM = 0


def _key(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _column(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


SHELF = Table(
    "shelf",
    SQLModel.metadata,
    _key("id", BigInteger),
    _column("size", Integer),
    _column("slots", Integer),  # how many were ever given out
)
MEMORY = Table(
    "memory",
    SQLModel.metadata,
    _key("code", String),
    _column("shelf", BigInteger),
    _column("slot", Integer),  # its place on the shelf: from 1, and never used twice
    _column("author", BigInteger),  # who pays for its vector
    _column("at", Double),
    _column("document", String),  # of which it is a passage, or ""
    _column("source", String),
    _column("text", String),
    _column("terms", String),  # a JSON list
    Index("memory_by_slot", "shelf", "slot", unique=True),
    Index("memory_by_document", "shelf", "document"),
)
TERM = Table(
    "memory_term",
    SQLModel.metadata,
    _key("shelf", BigInteger),
    _key("term", BigInteger),  # a word's hash
    _key("block", Integer),  # of 64 slots
    _column("bits", BigInteger),  # which of them have the word
    sqlite_with_rowid=False,
)
VECTOR = Table(
    "memory_vector",
    SQLModel.metadata,
    _key("shelf", BigInteger),
    _key("slot", Integer),
    _key("model", String),
    _column("signs", LargeBinary),  # a bit for each dimension
    _column("vector", LargeBinary),  # of length 1, in 16-bit floats
    Index("memory_signs", "shelf", "model", "slot", "signs"),
)
PROFILE = Table(
    "profile",
    SQLModel.metadata,
    _key("shelf", BigInteger),
    _key("field", String),
    _column("value", String),
    _column("at", Double),
)
DOCUMENT = Table(
    "document",
    SQLModel.metadata,
    _key("code", String),
    _column("title", String),
    _column("origin", String),  # the message and file that brought it
    _column("at", Double),
)
