"""What is for admins, unless they open it to members with /allow."""

from dataclasses import dataclass
from typing import Literal, get_args

from sqlalchemy import bindparam, delete, select

from bot.chat.people import Person
from bot.store.database import Database, Transaction
from bot.store.statements import Statement, insert_new
from bot.store.tables.people import RIGHT

Right = Literal["persona", "schedule"]
RIGHTS: tuple[Right, ...] = get_args(Right)

_IS_IT = RIGHT.c.name == bindparam("name")
_OPEN = Statement(insert_new(RIGHT))
_CLOSE = Statement(delete(RIGHT).where(_IS_IT))
_FIND = Statement(select(RIGHT).where(_IS_IT))


@dataclass
class Rights:
    database: Database

    async def allows(self, person: Person, right: Right) -> bool:
        """Commands, buttons and tools all ask this."""
        return person.is_admitted and (person.is_admin or await self.is_open(right))

    async def is_open(self, right: Right) -> bool:
        return bool(await self.database.fetch(_FIND(name=right)))

    def set_open(self, transaction: Transaction, right: Right, is_open: bool) -> None:
        transaction.add((_OPEN if is_open else _CLOSE)(name=right))
