"""Storing memories and passages, each with its entries in the index."""

import secrets
import time
from collections.abc import Iterable, Sequence
from datetime import datetime, tzinfo
from typing import NamedTuple

from sqlalchemy import bindparam, delete, insert, select, tuple_, update

from bot.memory import index
from bot.memory.index import Place, Shelf
from bot.store.database import Database, Row, Transaction
from bot.store.statements import Statement, insert_or_add
from bot.store.tables.memory import MEMORY, SHELF, VECTOR

CODE_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"
BATCH = 20  # changed in one commit, which the other chats wait for

_ITS = MEMORY.c.code == bindparam("code")
_ON_SHELF = MEMORY.c.shelf == bindparam("shelf")
_SHELF = Statement(select(SHELF).where(SHELF.c.id == bindparam("id")))
_GROW = Statement(insert_or_add(SHELF, "size", "slots"))
_SHRINK = Statement(
    update(SHELF)
    .where(SHELF.c.id == select(MEMORY.c.shelf).where(_ITS).scalar_subquery())
    .values(size=SHELF.c.size - 1)
)
_LAST_SLOT = select(SHELF.c.slots).where(SHELF.c.id == bindparam("of")).scalar_subquery()
_ADD = Statement(insert(MEMORY).values(slot=_LAST_SLOT).inline())
_REMOVE = Statement(delete(MEMORY).where(_ITS))
_REMOVE_VECTORS = Statement(
    delete(VECTOR).where(
        tuple_(VECTOR.c.shelf, VECTOR.c.slot).in_(select(MEMORY.c.shelf, MEMORY.c.slot).where(_ITS))
    )
)
_BY_CODE = Statement(select(MEMORY).where(_ITS))
_AT = Statement(select(MEMORY).where(_ON_SHELF, MEMORY.c.slot == bindparam("slot")))
_NEWEST = Statement(
    select(MEMORY).where(_ON_SHELF).order_by(MEMORY.c.slot.desc()).limit(bindparam("count"))
)
_AFTER = Statement(
    select(MEMORY)
    .where(_ON_SHELF, MEMORY.c.slot > bindparam("slot"))
    .order_by(MEMORY.c.slot)
    .limit(bindparam("count"))
)
_SOME = Statement(
    select(MEMORY.c.code).where(_ON_SHELF, MEMORY.c.document == bindparam("document")).limit(BATCH)
)


class Memory(NamedTuple):
    code: str
    shelf: int
    slot: int
    author: int
    at: float
    document: str
    source: str
    text: str
    terms: str

    @property
    def place(self) -> Place:
        return Place(self.shelf, self.slot)

    @property
    def searched(self) -> str:
        return _searched(self.source, self.text)

    def line(self, zone: tzinfo) -> str:
        if self.document:
            return f"({self.source}) {self.text}" if self.source else self.text
        return f"{self.code} ({day(self.at, zone)}) {self.text}"


def day(at: float, zone: tzinfo) -> str:
    return datetime.fromtimestamp(at, zone).date().isoformat()


def tidied(text: str) -> str:
    """One line, so that it cannot pass for the bot's own lines in a prompt or a list."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() or c in "\u200c\u200d" else " " for c in text)
    return " ".join(text.split())


def random_code() -> str:
    """Unlike a number, it means the same in linked accounts and tells nothing about others."""
    return "".join(secrets.choice(CODE_LETTERS) for _ in range(6))


class Shelves:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def filled(self, ids: Iterable[int]) -> list[Shelf]:
        rows = [row for id_ in ids for row in await self._database.fetch(_SHELF(id=id_))]
        return [Shelf(*row) for row in rows if row["size"]]

    async def size(self, ids: Iterable[int]) -> int:
        return sum(shelf.size for shelf in await self.filled(ids))

    async def by_code(self, code: str) -> Memory | None:
        return next(iter(_loaded(await self._database.fetch(_BY_CODE(code=code)))), None)

    async def at(self, places: Iterable[Place]) -> list[Memory]:
        fetch = self._database.fetch
        return _loaded([row for p in places for row in await fetch(_AT(shelf=p[0], slot=p[1]))])

    async def newest(self, ids: Sequence[int], count: int) -> list[Memory]:
        rows = [
            r for id_ in ids for r in await self._database.fetch(_NEWEST(shelf=id_, count=count))
        ]
        return sorted(_loaded(rows), key=lambda memory: -memory.at)[:count]

    async def after(self, place: Place, count: int) -> list[Memory]:
        return _loaded(await self._database.fetch(_AFTER(count=count, **place._asdict())))

    async def add(
        self,
        transaction: Transaction,
        shelf: int,
        text: str,
        *,
        code: str = "",
        author: int = 0,
        document: str = "",
        source: str = "",
    ) -> Memory:
        """The result has no slot yet."""
        if not code:
            while await self.by_code(code := random_code()):
                pass
        terms = index.encoded_terms(_searched(source, text))
        memory = Memory(code, shelf, 0, author or shelf, time.time(), document, source, text, terms)
        columns = memory._asdict()
        del columns["slot"]
        transaction.add(_GROW(id=shelf, size=1, slots=1))
        transaction.add(_ADD(of=shelf, **columns))
        index.add(transaction, code)
        return memory

    def open(self, transaction: Transaction, shelf: int) -> None:
        """Recall looks no further for somebody who has no shelf."""
        transaction.add(_GROW(id=shelf, size=0, slots=0))

    def remove(self, transaction: Transaction, code: str) -> None:
        index.remove(transaction, code)
        for statement in (_REMOVE_VECTORS, _SHRINK, _REMOVE):
            transaction.add(statement(code=code))

    async def empty(self, shelf: int, document: str = "") -> None:
        """It commits as it goes. A person's memories belong to no document."""
        while rows := await self._database.fetch(_SOME(shelf=shelf, document=document)):
            transaction = self._database.transaction()
            for row in rows:
                self.remove(transaction, row["code"])
            await transaction.commit()


def _searched(source: str, text: str) -> str:
    return f"{source} {text}".lstrip()


def _loaded(rows: Iterable[Row]) -> list[Memory]:
    return [Memory(*row) for row in rows]
