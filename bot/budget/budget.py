"""A call reserves its worst case and settles for what it used, so no cap can be passed."""

import asyncio
import contextlib
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path
from typing import NamedTuple

from bot.budget.allowance import Allowance, OverBudget
from bot.budget.in_flight import InFlight
from bot.budget.ledger import TOTAL, Book, Charge, Ledger, Subject, Tally, periods, record
from bot.budget.price import ASSUMED, Price, Rates, rates_at
from bot.budget.rules import Rules
from bot.budget.spender import Spender
from bot.chat.alerts import Alerts
from bot.language import speaking
from bot.models.exchange import Usage
from bot.store.database import Conflict, Transaction
from bot.store.ids import new_id

# Rather than write less than this because of other calls' reservations, a call waits for them.
FAIR_SHARE = 4096
# A provider stops writing when the line is cut, so a crash is charged no more output than this.
OUTPUT_AT_A_CRASH = 16_384
# A smaller count is not indexed on disk: after a restart, a token for each byte will do for it.
COUNT_WORTH_STORING = 4096


class Need(NamedTuple):
    """The worst case of a call, and how far an output limit can bring it down."""

    input_tokens: int
    most: int  # output tokens, if it is left as it is
    highest_limit: int
    lowest_limit: int


@dataclass(slots=True)
class Hold:
    spender: Spender
    price: Price | None
    charge: Charge
    output_tokens: int
    tokens: int
    money: int
    tallies: list[Tally]
    allowances: list[Allowance]


class Budget:
    def __init__(self, rules: Rules, alerts: Alerts, folder: Path, zone: tzinfo) -> None:
        self.rules = rules
        self.clock: Callable[[], float] = time.time
        self._alerts = alerts
        self._outbox = alerts.outbox
        self._zone = zone
        self.ledger = Ledger(self._outbox.database)
        self._in_flight = InFlight(folder / "calls-in-flight")
        self._settled = asyncio.Event()

    async def recover(self) -> None:
        """Before the first call: charge for those that the last process left in flight."""
        for charge in self._in_flight.left_over():
            transaction = self._outbox.database.transaction()
            record(transaction, charge)
            if await self.rules.people.by_id(charge.person):  # unless a backup was restored
                with contextlib.suppress(Conflict):
                    await transaction.commit()
        self._in_flight.clear()

    def close(self) -> None:
        self._in_flight.close()

    def today(self) -> str:
        return datetime.fromtimestamp(self.clock(), self._zone).date().isoformat()

    async def allowances(self, spender: Spender) -> list[Allowance]:
        return await self.rules.allowances(spender, await self._books(self.today()))

    async def reserve(
        self, spender: Spender, role: str, model: str, price: Price | None, need: Need
    ) -> Hold:
        """Waits while only other calls' reservations are in the way. Raises OverBudget.

        The hold must be settled, and the call may write `hold.output_tokens`.
        """
        rates = rates_at(price, need.input_tokens) if price else ASSUMED
        while True:
            day = self.today()
            books = await self._books(day)
            allowances = await self.rules.allowances(spender, books)
            # Nothing is awaited between this look and the hold.
            if (output_tokens := _granted(need, rates, allowances)) is not None:
                break
            await self._settled.wait()
        person, persona, schedule, _ = spender
        tokens = need.input_tokens + output_tokens
        money = rates.most_for(need.input_tokens, output_tokens)
        subjects: list[Subject] = [
            ("person", person.id),
            ("persona", persona),
            ("schedule", schedule),
            TOTAL,
        ]
        tallies = [book[subject] for book in books for subject in subjects]
        for tally in tallies:
            tally.held_tokens += tokens
            tally.held_money += money
        lost = (need.input_tokens, min(output_tokens, OUTPUT_AT_A_CRASH))
        cost = rates.most_for(*lost) if price else None
        charge = Charge(
            new_id(), self.clock(), day, person.id, persona, schedule, model, role, *lost, cost
        )
        self._in_flight.note(charge)
        return Hold(spender, price, charge, output_tokens, tokens, money, tallies, allowances)

    def settle(
        self, hold: Hold, usage: Usage | None, *, estimated: bool, fingerprint: int | None = None
    ) -> None:
        """Without `usage`, the call cost nothing. The record joins the caller's next flush."""
        for tally in hold.tallies:
            tally.held_tokens -= hold.tokens
            tally.held_money -= hold.money
        self._settled.set()
        self._settled.clear()
        charge = hold.charge
        if usage is None:
            self._in_flight.strike_out(charge)
            return
        charge.input_tokens, charge.output_tokens = usage.input_tokens, usage.output_tokens
        charge.cached_tokens, charge.estimated = usage.cached_tokens, estimated
        if fingerprint is not None:
            self.ledger.keep_count(fingerprint, usage.input_tokens)
            charge.fingerprint = fingerprint if usage.input_tokens >= COUNT_WORTH_STORING else None
        if hold.price:
            charge.cost = rates_at(hold.price, usage.input_tokens).cost(usage)
        if estimated:  # the service may be stopping, with no time left for a commit
            self._in_flight.note(charge)
        unwarned = [allowance for allowance in hold.allowances if not allowance.is_nearly_spent]
        amounts = (1, charge.tokens, charge.cost or 0, charge.unpriced_tokens)
        for tally in hold.tallies:
            tally.add(*amounts)
        warnings = [allowance for allowance in unwarned if allowance.is_nearly_spent]
        self._outbox.tasks.spawn(self._record(hold, warnings))

    async def _books(self, day: str) -> list[Book]:
        return [await self.ledger.book(period) for period in periods(day)]

    async def _record(self, hold: Hold, warnings: Sequence[Allowance]) -> None:
        transaction = self._outbox.database.transaction()
        record(transaction, hold.charge)
        transaction.then(lambda: self._in_flight.strike_out(hold.charge))
        for allowance in warnings:
            await self._warn(transaction, hold.spender, allowance)
        await transaction.commit()

    async def _warn(self, transaction: Transaction, spender: Spender, allowance: Allowance) -> None:
        """In private, as a group is not to see what anybody spends."""
        own = allowance.kind == "person"
        for identity in [spender.person.identity] if own else await self._alerts.admins():
            with speaking(await self.rules.people.language_of(identity)):
                self._outbox.post_to(transaction, identity, allowance.warning(), minor=True)


def _granted(need: Need, rates: Rates, allowances: Sequence[Allowance]) -> int | None:
    """How many tokens the call may write, or None if it has to wait."""
    alone = free = math.inf
    for allowance in allowances:
        by_itself, beside_others = allowance.room(need.input_tokens, rates)
        if by_itself < need.lowest_limit:
            raise OverBudget(allowance)
        alone, free = min(alone, by_itself), min(free, beside_others)
    if free >= 2 * need.most:  # as much again stays for others
        return need.most
    wanted = min(need.highest_limit, alone)
    enough = min(wanted, max(need.lowest_limit, FAIR_SHARE))
    return int(min(wanted, free)) if free >= enough else None
