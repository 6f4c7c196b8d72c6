"""The record of calls, and its running totals. Only totals are ever added up, so the number of
calls slows nothing."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from msgspec import Struct, structs
from sqlalchemy import bindparam, func, select

from bot.budget.price import ASSUMED_PER_TOKEN
from bot.store.database import Database, Transaction
from bot.store.statements import Statement, insert_new, insert_or_add
from bot.store.tables.models import USAGE, USAGE_TOTAL

KINDS = ("person", "persona", "schedule", "model")
TOTAL = ("total", "")

Subject = tuple[str, int | str]  # as ("persona", "chef")

_AMOUNTS = ("calls", "tokens", "cost", "unpriced_tokens")
_ADD = Statement(insert_new(USAGE), must_match=True)
_ADD_UP = Statement(insert_or_add(USAGE_TOTAL, *_AMOUNTS))
_COUNTED = Statement(
    select(USAGE.c.input_tokens).where(USAGE.c.fingerprint == bindparam("fingerprint")).limit(1)
)
_SUMS = {
    kind: select(USAGE_TOTAL.c[kind], *(func.sum(USAGE_TOTAL.c[amount]) for amount in _AMOUNTS))
    .where(USAGE_TOTAL.c.period == bindparam("period"))
    .group_by(USAGE_TOTAL.c[kind])
    for kind in KINDS
}
_EVERYBODYS = {kind: Statement(sums) for kind, sums in _SUMS.items()}
_ONE_PERSONS = {
    kind: Statement(sums.where(USAGE_TOTAL.c.person == bindparam("person")))
    for kind, sums in _SUMS.items()
}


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
        queries = (
            [_EVERYBODYS[kind](period=period)]
            if people is None
            else [_ONE_PERSONS[kind](period=period, person=person) for person in people]
        )
        sums: dict[int | str, Tally] = defaultdict(Tally)
        for query in queries:
            for subject, *amounts in await self._database.fetch(query):
                sums[subject].add(*amounts)
        return sums

    async def counted(self, fingerprint: int) -> int | None:
        rows = await self._database.fetch(_COUNTED(fingerprint=fingerprint))
        return rows[0][0] if rows else None


def record(transaction: Transaction, charge: Charge) -> None:
    """Recording the same charge again is a Conflict."""
    row = structs.asdict(charge)
    del row["day"]
    transaction.add(_ADD(**row))
    subjects = {kind: row[kind] for kind in KINDS}
    amounts = {"tokens": charge.tokens, "unpriced_tokens": charge.unpriced_tokens}
    for period in periods(charge.day):
        transaction.add(
            _ADD_UP(period=period, **subjects, calls=1, cost=charge.cost or 0, **amounts)
        )
