"""Which caps apply to whom."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from bot.budget.allowance import Allowance
from bot.budget.caps import Caps
from bot.budget.ledger import Book
from bot.budget.price import from_dollars
from bot.budget.spender import Spender
from bot.chat.people import People, Person

_NO_CAPS = Caps()


@dataclass
class Rules:
    member: Caps
    budgets: Mapping[str, Caps]
    people: People
    persona_caps: Callable[[str], Caps | None] = lambda _: None  # a persona's own, by its id

    async def allowances(self, spender: Spender, books: Sequence[Book]) -> list[Allowance]:
        """`books` are the day's and the month's."""
        person, persona, schedule, _ = spender
        budgets, ids = self.budgets, await self.people.identities(person)
        found = list(_allowances("person", ids, await self._of_person(person, ids), books))
        named = budgets.get(f"persona:{persona.lower()}")
        caps = _merged(budgets.get("personas"), self.persona_caps(persona), named)
        if persona and caps:
            found += _allowances("persona", [persona], caps, books)
        if schedule and (caps := budgets.get("schedules")):
            found += _allowances("schedule", [schedule], caps, books)
        if caps := budgets.get("total"):
            found += _allowances("total", [""], caps, books)
        return found

    async def _of_person(self, person: Person, ids: Sequence[int]) -> Caps:
        usual = _NO_CAPS if person.is_admin else self.member
        if not self.budgets:
            return usual
        linked = [await self.people.by_id(other) for other in ids if other != person.id]
        named = (self.budgets.get(one.identity.lower()) for one in (*linked, person) if one)
        return _merged(usual, *named) or usual


def _merged(*from_general_to_particular: Caps | None) -> Caps | None:
    merged = None
    for caps in filter(None, from_general_to_particular):
        merged = caps.over(merged) if merged else caps
    return merged


def _allowances(
    kind: str, subjects: Sequence[int | str], caps: Caps, books: Sequence[Book]
) -> Iterator[Allowance]:
    # The month's come first: of two that are spent, it is the one to tell a person about.
    for monthly, in_money, cap in (
        (True, False, caps.monthly_tokens),
        (True, True, caps.monthly_usd),
        (False, False, caps.daily_tokens),
        (False, True, caps.daily_usd),
    ):
        if cap:
            tallies = [books[monthly][kind, subject] for subject in subjects]
            whole = from_dollars(cap) if in_money else int(cap)
            yield Allowance(kind, str(subjects[0]), monthly, in_money, whole, tallies)
