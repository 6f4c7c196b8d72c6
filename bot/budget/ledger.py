"""The record of calls, and its running totals. Only totals are ever added up, so the number of
calls slows nothing."""

import functools
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from msgspec import Struct, structs
from sqlalchemy import bindparam, func, select

from bot.budget.price import ASSUMED_PER_TOKEN
from bot.store.database import Database, Transaction
from bot.store.statements import Statement, insert_new, insert_or_add
from bot.store.tables.models import USAGE, USAGE_TOTAL

TOTAL = ("total", "")
RECENT_COUNTS = 4096

Subject = tuple[str, int | str]  # as ("persona", "chef")

_AMOUNTS = ("calls", "tokens", "cost", "unpriced_tokens")
_ADD = Statement(insert_new(USAGE), must_match=True)
_ADD_UP = Statement(insert_or_add(USAGE_TOTAL, *_AMOUNTS))
_COUNTED = Statement(
    select(USAGE.c.input_tokens).where(USAGE.c.fingerprint == bindparam("fingerprint")).limit(1)
)


@functools.cache
def _sums(kind: str, *, of_one_person: bool) -> Statement:
    """Totals are kept by day, and a month's are those of the days that begin with it."""
    columns = USAGE_TOTAL.c
    sums = select(columns[kind], *(func.sum(columns[amount]) for amount in _AMOUNTS))
    sums = sums.where(columns.period.between(bindparam("first"), bindparam("last")))
    if of_one_person:
        sums = sums.where(columns.person == bindparam("person"))
    return Statement(sums.group_by(columns[kind]))


class Charge(Struct, array_like=True):
    """One call: a row of `usage`."""

    id: int
    at: float
    day: str
    person: int
    persona: str
    schedule: str
    model: str
    role: str
    input_tokens: int
    output_tokens: int
    cost: int | None
    cached_tokens: int = 0
    estimated: bool = True
    fingerprint: int | None = None

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def unpriced_tokens(self) -> int:
        return self.tokens if self.cost is None else 0


@dataclass(slots=True)
class Tally:
    calls: int = 0
    tokens: int = 0
    cost: int = 0
    unpriced_tokens: int = 0
    # What calls in flight have reserved.
    held_tokens: int = 0
    held_money: int = 0

    @property
    def money(self) -> int:
        """What counts against a cap."""
        return self.cost + self.unpriced_tokens * ASSUMED_PER_TOKEN

    def add(self, calls: int, tokens: int, cost: int, unpriced_tokens: int) -> None:
        self.calls += calls
        self.tokens += tokens
        self.cost += cost
        self.unpriced_tokens += unpriced_tokens


Book = defaultdict[Subject, Tally]  # of one period


def periods(day: str) -> tuple[str, str]:
    """As 2027-01-31 and 2027-01."""
    return day, day[:7]


class Ledger:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._books: dict[str, Book] = {}
        self._counts: dict[int, int] = {}  # by fingerprint, oldest first

    async def book(self, period: str) -> Book:
        """Kept in memory, where it is ahead of the database by the calls in flight."""
        if period not in self._books:
            book: Book = defaultdict(Tally)
            for kind in ("person", "persona", "schedule"):
                for subject, tally in (await self.sums(period, kind)).items():
                    book[kind, subject] = tally
                    if kind == "persona":
                        book[TOTAL].add(*(getattr(tally, amount) for amount in _AMOUNTS))
            self._books.setdefault(period, book)
            # The one before stays, in case the clock is put back.
            for old in [p for p in self._books if len(p) == len(period)][:-2]:
                del self._books[old]
        return self._books[period]

    async def sums(
        self, period: str, kind: str, people: Collection[int] | None = None
    ) -> dict[int | str, Tally]:
        """By person, persona, schedule or model: everybody's, or those people's."""
        statement = _sums(kind, of_one_person=people is not None)
        days = {"first": period, "last": f"{period}-31"}
        queries = [statement(**days, person=one) for one in ([None] if people is None else people)]
        sums: dict[int | str, Tally] = defaultdict(Tally)
        for query in queries:
            for subject, *amounts in await self._database.fetch(query):
                sums[subject].add(*amounts)
        return sums

    def keep_count(self, fingerprint: int, tokens: int) -> None:
        if len(self._counts) == RECENT_COUNTS:
            del self._counts[next(iter(self._counts))]
        self._counts[fingerprint] = tokens

    async def counted(self, fingerprint: int) -> int | None:
        if tokens := self._counts.get(fingerprint):
            return tokens
        rows = await self._database.fetch(_COUNTED(fingerprint=fingerprint))
        return rows[0][0] if rows else None


def record(transaction: Transaction, charge: Charge) -> None:
    """Recording the same charge again is a Conflict."""
    row = structs.asdict(charge)
    del row["day"]
    transaction.add(_ADD(**row))
    transaction.add(
        _ADD_UP(
            period=charge.day,
            person=charge.person,
            persona=charge.persona,
            schedule=charge.schedule,
            model=charge.model,
            calls=1,
            tokens=charge.tokens,
            cost=charge.cost or 0,
            unpriced_tokens=charge.unpriced_tokens,
        )
    )
