"""One cap as it applies to one call, and how it is put to people."""

import math
from dataclasses import dataclass

from bot.budget.ledger import Tally
from bot.budget.price import DOLLAR, MILLION, Rates
from bot.language import tr

WARNING_PERCENT = 80


@dataclass(slots=True)
class Allowance:
    kind: str  # person, persona, schedule or total
    name: str
    monthly: bool
    in_money: bool
    cap: int
    tallies: list[Tally]  # several for a person with linked identities

    @property
    def spent(self) -> int:
        return sum(tally.money if self.in_money else tally.tokens for tally in self.tallies)

    @property
    def is_nearly_spent(self) -> bool:
        return self.spent * 100 >= self.cap * WARNING_PERCENT

    def room(self, input_tokens: int, rates: Rates) -> tuple[float, float]:
        """How many tokens a call may write: by itself, and beside the calls in flight."""
        left = self.cap - self.spent
        if not self.in_money:
            left -= input_tokens
            return left, left - sum(tally.held_tokens for tally in self.tallies)
        if not rates.most_for(1, 1):
            return math.inf, math.inf
        left -= rates.most_for(input_tokens, 0)
        held = sum(tally.held_money for tally in self.tallies)
        return _bought(left, rates), _bought(left - held, rates)

    def title(self) -> str:
        whose = {
            "person": tr("your allowance"),
            "persona": tr("the allowance of the persona {name}", name=self.name),
            "schedule": tr("the allowance of the schedule {name}", name=self.name),
            "total": tr("everybody's shared allowance"),
        }[self.kind]
        if self.monthly:
            return tr("{allowance} for this month", allowance=whose)
        return tr("{allowance} for today", allowance=whose)

    def state(self) -> str:
        if self.in_money:
            return tr("{spent} of {cap}", spent=dollars(self.spent), cap=dollars(self.cap))
        return tr("{spent:,} of {cap:,} tokens", spent=self.spent, cap=self.cap)

    def warning(self) -> str:
        return tr(
            "⚠️ At least {n}% of {allowance} is used: {state}.",
            n=WARNING_PERCENT,
            allowance=self.title(),
            state=self.state(),
        )

    def refusal(self) -> str:
        short = tr("Too little is left of {allowance}.", allowance=self.title())
        if self.monthly:
            return f"{short} {tr('It starts again on the first of the month.')}"
        return f"{short} {tr('It starts again at midnight.')}"


class OverBudget(Exception):
    """Its text is for the person."""

    def __init__(self, allowance: Allowance) -> None:
        super().__init__(allowance.refusal())
        self.allowance = allowance


def dollars(money: int) -> str:
    """Small sums keep their fractions of a cent."""
    if money >= DOLLAR or money % (DOLLAR // 100) == 0:
        return f"${money / DOLLAR:,.2f}"
    return f"${max(money / DOLLAR, 0.0001):.4f}"


def _bought(money: int, rates: Rates) -> float:
    if money < 0:
        return -1
    return money * MILLION // rates.output if rates.output else math.inf
