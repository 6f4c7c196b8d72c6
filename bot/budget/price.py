"""What a model charges. Money is counted in whole billionths of a US dollar."""

from msgspec import Struct

from bot.models.exchange import Usage

DOLLAR = 10**9
MILLION = 10**6


class Rates(Struct, frozen=True, array_like=True):
    """For a million tokens, in a call that reads more than `above` of them."""

    input: int
    output: int
    cached: int
    cache_write: int
    above: int = -1

    def cost(self, usage: Usage) -> int:
        fresh = max(usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens, 0)
        millionths = (
            fresh * self.input
            + usage.cached_tokens * self.cached
            + usage.cache_write_tokens * self.cache_write
            + usage.output_tokens * self.output
        )
        return -(-millionths // MILLION)

    def most_for(self, input_tokens: int, output_tokens: int) -> int:
        dearest = max(self.input, self.cached, self.cache_write)
        return -(-(input_tokens * dearest + output_tokens * self.output) // MILLION)


Price = tuple[Rates, ...]  # its tiers, lowest first

FREE: Price = (Rates(0, 0, 0, 0),)
# What a token without a known price counts as against a cap in money: $10 for a million.
ASSUMED_PER_TOKEN = 10 * DOLLAR // MILLION
ASSUMED = Rates(*[ASSUMED_PER_TOKEN * MILLION] * 4)


def rates_at(price: Price, input_tokens: int) -> Rates:
    return next(rates for rates in reversed(price) if input_tokens > rates.above)


def from_dollars(dollars: float) -> int:
    return round(dollars * DOLLAR)
