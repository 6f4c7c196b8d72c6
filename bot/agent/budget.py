"""The daily cap on tokens. A call reserves its worst case first, so parallel calls cannot pass."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, tzinfo

from sqlalchemy import bindparam, func, select

from bot.cache import Cache
from bot.chat.people import Person
from bot.models.exchange import Usage
from bot.store.database import Database, Transaction
from bot.store.ids import new_id
from bot.store.statements import Statement, insert_new
from bot.store.tables.models import USAGE

LONGEST_REPLY = 32_000
SHORTEST_USEFUL_REPLY = 200

_ADD = Statement(insert_new(USAGE))
_SPENT = Statement(
    select(func.sum(USAGE.c.input_tokens + USAGE.c.output_tokens)).where(
        USAGE.c.person == bindparam("person"), USAGE.c.at >= bindparam("since")
    )
)


class OverBudget(Exception):
    pass


@dataclass
class Allowance:
    """One person's tokens on one day."""

    person: Person
    cap: int | None
    spent: int
    reserved: int = 0

    @contextlib.contextmanager
    def reserve(self, input_tokens: int) -> Iterator[int | None]:
        """Yields the output limit that keeps this call within the cap."""
        if self.cap is None or self.person.is_admin:
            yield None
            return
        output_tokens = min(LONGEST_REPLY, self.cap - self.spent - self.reserved - input_tokens)
        if output_tokens < SHORTEST_USEFUL_REPLY:
            raise OverBudget
        self.reserved += input_tokens + output_tokens
        try:
            yield output_tokens
        finally:
            self.reserved -= input_tokens + output_tokens

    def spend(self, transaction: Transaction, persona: str, model: str, usage: Usage) -> None:
        self.spent += usage.input_tokens + usage.output_tokens
        tokens = {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens}
        spender = {"person": self.person.id, "persona": persona, "model": model}
        transaction.add(_ADD(id=new_id(), at=time.time(), **spender, **tokens))


class Budget:
    def __init__(self, database: Database, daily_tokens: int, zone: tzinfo) -> None:
        self._database = database
        self._cap = daily_tokens or None
        self._zone = zone
        self._cache: Cache[tuple[int, float], Allowance] = Cache(5000)

    async def today(self, person: Person) -> Allowance:
        midnight = datetime.now(self._zone).replace(hour=0, minute=0, second=0, microsecond=0)
        key = (person.id, midnight.timestamp())
        if allowance := self._cache.get(key):
            return allowance
        ((spent,),) = await self._database.fetch(_SPENT(person=person.id, since=key[1]))
        return self._cache.keep(key, Allowance(person, self._cap, spent or 0))
