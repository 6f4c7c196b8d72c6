"""One person's memories and profile: written under this identity, read across the linked ones."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from sqlalchemy import bindparam, delete, insert, select

from bot.language import tr
from bot.memory import limits
from bot.memory.limits import NotKept
from bot.memory.search import Search
from bot.memory.shelves import Memory, Shelves, tidied
from bot.memory.words import folded
from bot.store.database import Database, Row, Transaction
from bot.store.statements import Statement
from bot.store.tables.memory import PROFILE

_ON_SHELF = PROFILE.c.shelf == bindparam("shelf")
_FIELDS = Statement(select(PROFILE).where(_ON_SHELF))
_ADD_FIELD = Statement(insert(PROFILE))
_REMOVE_FIELD = Statement(delete(PROFILE).where(_ON_SHELF, PROFILE.c.field == bindparam("field")))
_REMOVE_FIELDS = Statement(delete(PROFILE).where(_ON_SHELF))


@dataclass
class Personal:
    """Its methods raise NotKept before they add anything to a transaction."""

    database: Database
    shelves: Shelves
    search: Search
    own: int
    ids: Sequence[int]

    async def get(self, code: str) -> Memory:
        memory = await self.shelves.by_code(folded(code).strip("#`, "))
        if memory is None or memory.shelf not in self.ids:
            raise NotKept(tr("There is no memory {code}.", code=tidied(code[:20])))
        return memory

    async def add(self, transaction: Transaction, text: str) -> Memory:
        """The same text again gives the memory that has it."""
        text = checked(text)
        for known in await self.search.by_words(self.ids, text):
            if known.text == text:
                return known
        if await self.shelves.size([self.own]) >= limits.SHELF_SIZE:
            raise NotKept(tr("The limit is {n} memories. Forget some first.", n=limits.SHELF_SIZE))
        transaction.then(partial(self.search.prepare, self.own))
        return await self.shelves.add(transaction, self.own, text)

    async def replace(self, transaction: Transaction, code: str, text: str) -> Memory:
        """It stays with the identity that added it."""
        old, text = await self.get(code), checked(text)
        self.forget(transaction, [old])
        transaction.then(partial(self.search.prepare, old.shelf))
        return await self.shelves.add(transaction, old.shelf, text, code=old.code)

    def forget(
        self, transaction: Transaction, memories: Sequence[Memory], fields: Sequence[str] = ()
    ) -> None:
        for memory in memories:
            self.shelves.remove(transaction, memory.code)
        for field in fields:
            for shelf in self.ids:
                transaction.add(_REMOVE_FIELD(shelf=shelf, field=field))
        transaction.then(self.database.scrub_log)

    async def clear(self, transaction: Transaction) -> None:
        """The memories go at once, and the profile with the transaction."""
        for shelf in self.ids:
            await self.shelves.empty(shelf)
        for shelf in self.ids:
            transaction.add(_REMOVE_FIELDS(shelf=shelf))
        transaction.then(self.database.scrub_log)

    async def profile(self) -> dict[str, str]:
        """Where linked identities differ, the newer value holds."""
        rows = await self._fields()
        newest = {row["field"]: row["value"] for row in sorted(rows, key=lambda row: row["at"])}
        return dict(sorted(newest.items()))

    async def changed_since(self, at: float) -> bool:
        """Whether a memory or a field was added or replaced."""
        times = [memory.at for memory in await self.shelves.newest(self.ids, 1)]
        times += [row["at"] for row in await self._fields()]
        return any(at < each <= time.time() for each in times)

    async def _fields(self) -> list[Row]:
        return [row for id_ in self.ids for row in await self.database.fetch(_FIELDS(shelf=id_))]

    async def field(self, name: str) -> tuple[str, str]:
        """Its stored name and its value."""
        name, profile = _field_name(name), await self.profile()
        if name not in profile:
            raise NotKept(tr("The profile has no field {name}.", name=name))
        return name, profile[name]

    async def set_field(
        self, transaction: Transaction, name: str, value: str, *, keep_old: bool = False
    ) -> None:
        """With `keep_old`, the value that it replaces becomes a memory."""
        name, value, profile = _field_name(name), tidied(value), await self.profile()
        if not 0 < len(value) <= limits.VALUE_CHARACTERS:
            raise NotKept(tr("Give a value of up to {n} characters.", n=limits.VALUE_CHARACTERS))
        if name not in profile and len(profile) >= limits.PROFILE_FIELDS:
            most = limits.PROFILE_FIELDS
            raise NotKept(tr("A profile has up to {n} fields. Add this as a memory.", n=most))
        # A linked identity's newer value may hide this one's, so there can be two.
        replaced = {row["value"] for row in await self._fields() if row["field"] == name} - {value}
        for old in sorted(replaced) if keep_old else ():
            former = tr("Formerly in the profile, {name}: {value}", name=name, value=old)
            await self.add(transaction, former)
        self.shelves.open(transaction, self.own)
        transaction.add(_REMOVE_FIELD(shelf=self.own, field=name))
        transaction.add(_ADD_FIELD(shelf=self.own, field=name, value=value, at=time.time()))


def checked(text: str) -> str:
    text = tidied(text)
    if not 0 < len(text) <= limits.MEMORY_CHARACTERS:
        raise NotKept(tr("Give a memory of up to {n} characters.", n=limits.MEMORY_CHARACTERS))
    return text


def _field_name(written: str) -> str:
    name = tidied(re.sub("[_:：=]", " ", written)).lower()
    if not 0 < len(name) <= limits.FIELD_CHARACTERS:
        raise NotKept(tr("Name a field in up to {n} characters.", n=limits.FIELD_CHARACTERS))
    return name
