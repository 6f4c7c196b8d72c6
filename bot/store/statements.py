"""Portable SQLAlchemy statements, compiled once and then run without the ORM's cost per row."""

from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, Insert, Table, Update, bindparam, update
from sqlalchemy.dialects import sqlite
from sqlalchemy.sql.compiler import SQLCompiler

_DIALECT = sqlite.dialect(paramstyle="named")


class Bound(NamedTuple):
    sql: str
    values: dict[str, Any]
    must_match: bool


class Statement:
    """Call it with its parameters; an INSERT takes the same columns every time.

    With `must_match`, a write that touches no row undoes its transaction with a Conflict.
    """

    def __init__(self, clause: ClauseElement, *, must_match: bool = False) -> None:
        self._clause = clause
        self._must_match = must_match
        self._sql = ""
        self._constants: dict[str, Any] = {}

    def __call__(self, **values: Any) -> Bound:
        if not self._sql:
            self._compile(list(values) if _inserts_values(self._clause) else [])
        return Bound(self._sql, self._constants | values, self._must_match)

    def _compile(self, columns: list[str]) -> None:
        compiled = self._clause.compile(dialect=_DIALECT, column_keys=columns)
        assert isinstance(compiled, SQLCompiler)
        self._sql = compiled.string
        self._constants = {
            name: bind.value for bind, name in compiled.bind_names.items() if not bind.required
        }


def _inserts_values(clause: ClauseElement) -> bool:
    return isinstance(clause, Insert) and clause.select is None


def insert_new(table: Table) -> Insert:
    """An INSERT that skips a row whose key is taken."""
    return sqlite.insert(table).on_conflict_do_nothing()


def insert_or_add(table: Table, *columns: str) -> Insert:
    """An INSERT that, if the key is taken, adds its `columns` to that row's."""
    insert = sqlite.insert(table)
    sums = {column: table.c[column] + insert.excluded[column] for column in columns}
    return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=sums)


def update_by_id(table: Table, *columns: str) -> Update:
    """Takes `id`, and a value for each of `columns`."""
    values: dict[str, Any] = {column: bindparam(column) for column in columns}
    return update(table).where(table.c.id == bindparam("id")).values(values)
