"""Prints one model's list price: python -m bot.budget.price_list SERVER MODEL ROLE

It runs as a process of its own, because the service would keep the package's memory for good.
"""

import sys
from datetime import UTC, datetime
from decimal import Decimal

import msgspec
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelPrice, TieredPrices

from bot.budget.price import DOLLAR, FREE, MILLION, Price, Rates

# Where a provider counts no tokens, a second of sound counts as 32 and a character as one.
_PER_MILLION_TOKENS = {
    "audio_hours": Decimal(MILLION) / (32 * 3600),
    "input_audio_hours": Decimal(MILLION) / (32 * 3600),
}
_INPUT_UNITS = {
    "transcription": ("input_audio_mtok", *_PER_MILLION_TOKENS),
    "speech": ("input_mchars",),
}
_OUTPUT_UNITS = {"speech": ("output_audio_mtok",), "image": ("output_image_mtok",)}


def listed_price(server: str, name: str, role: str) -> Price | None:
    """`server` is a provider's id, or an address. Off-peak discounts are left out."""
    provider, address = (None, server) if "://" in server else (server, None)
    try:
        _, model = get_snapshot().find_provider_model(name, None, provider, address)
    except LookupError:
        return None
    hours = [model.get_prices(datetime.now(UTC).replace(hour=hour)) for hour in range(24)]
    prices = [price for listed in hours if (price := _price(listed, role))]
    return max(prices, key=lambda price: price[0].most_for(MILLION, MILLION), default=None)


def _price(listed: ModelPrice, role: str) -> Price | None:
    units = {unit: value for unit, value in vars(listed).items() if value is not None}
    if not units:
        return FREE
    reading = next((u for u in (*_INPUT_UNITS.get(role, ()), "input_mtok") if u in units), None)
    writing = next((u for u in (*_OUTPUT_UNITS.get(role, ()), "output_mtok") if u in units), None)
    if not reading and not writing:
        return None

    def rate(unit: str | None, above: int) -> int:
        value = units.get(unit or "", 0)
        if isinstance(value, TieredPrices):
            value = [value.base, *(tier.price for tier in value.tiers if tier.start <= above)][-1]
        return int(value * _PER_MILLION_TOKENS.get(unit or "", 1) * DOLLAR)

    caching = [u if u in units else reading for u in ("cache_read_mtok", "cache_write_mtok")]
    tiered = (value for value in units.values() if isinstance(value, TieredPrices))
    starts = sorted({-1, *(tier.start for value in tiered for tier in value.tiers)})
    charged = (reading, writing, *caching)
    return tuple(Rates(*[*(rate(unit, above) for unit in charged), above]) for above in starts)


if __name__ == "__main__":
    sys.stdout.buffer.write(msgspec.json.encode(listed_price(*sys.argv[1:])))
