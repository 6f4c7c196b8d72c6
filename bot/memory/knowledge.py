"""The team's documents, which admins add and everybody can search."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import bindparam, delete, func, insert, select

from bot.language import tr
from bot.memory import limits
from bot.memory.limits import NotKept
from bot.memory.search import Search
from bot.memory.shelves import Shelves, random_code
from bot.store.database import Database
from bot.store.statements import Statement
from bot.store.tables.memory import DOCUMENT, MEMORY, TEAM

BATCH = 5  # passages in one commit

_ALL = Statement(select(DOCUMENT).order_by(DOCUMENT.c.at))
_ADD = Statement(insert(DOCUMENT))
_REMOVE = Statement(delete(DOCUMENT).where(DOCUMENT.c.code == bindparam("code")))
_PASSAGES = Statement(
    select(func.count()).where(MEMORY.c.shelf == TEAM, MEMORY.c.document == bindparam("code"))
)


class Document(NamedTuple):
    code: str
    title: str
    origin: str
    at: float


class Passage(NamedTuple):
    source: str
    text: str


@dataclass
class Knowledge:
    """Changes commit as they go. After a crash the command runs again, and finishes the job."""

    database: Database
    shelves: Shelves
    search: Search
    # Removing a document while it is added would leave passages that nobody could remove.
    _changing: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def documents(self) -> list[Document]:
        return [Document(*row) for row in await self.database.fetch(_ALL())]

    async def passages_in(self, document: Document) -> int:
        ((count,),) = await self.database.fetch(_PASSAGES(code=document.code))
        return int(count)

    async def add(self, title: str, passages: Sequence[Passage], author: int, origin: str) -> str:
        """Returns the document's code."""
        async with self._changing:
            return await self._add(title, passages, author, origin)

    async def remove(self, document: Document) -> None:
        async with self._changing:
            await self._remove(document)

    async def _add(self, title: str, passages: Sequence[Passage], author: int, origin: str) -> str:
        if not passages:
            raise NotKept(tr("It has no text."))
        documents = await self.documents()
        for known in documents:
            if known.origin == origin:
                await self._remove(known)
            elif known.title == title:
                advice = tr(
                    "It is there already. To replace it, first send /knowledge remove {code}",
                    code=known.code,
                )
                raise NotKept(advice)
        if await self.shelves.size([TEAM]) + len(passages) > limits.SHELF_SIZE:
            raise NotKept(tr("The limit is {n} passages. Remove some first.", n=limits.SHELF_SIZE))
        while (code := random_code()) in (known.code for known in documents):
            pass
        transaction = self.database.transaction()
        transaction.add(_ADD(code=code, title=title, origin=origin, at=time.time()))
        for start in range(0, len(passages), BATCH):
            for source, text in passages[start : start + BATCH]:
                await self.shelves.add(
                    transaction, TEAM, text, author=author, document=code, source=source
                )
            await transaction.commit()
        self.search.prepare(TEAM)
        return code

    async def _remove(self, document: Document) -> None:
        await self.shelves.empty(TEAM, document.code)
        transaction = self.database.transaction()
        transaction.add(_REMOVE(code=document.code))
        transaction.then(self.database.scrub_log)
        await transaction.commit()
