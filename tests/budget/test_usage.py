import subprocess
import sys
from datetime import UTC, datetime

from bot.budget.estimate import PER_IMAGE, most_tokens
from bot.models.endpoint import Endpoint
from bot.models.exchange import Image, Message
from tests.budget.test_caps import PRICED, ask, using


async def test_people_see_their_own_usage_and_an_admin_in_private_sees_everybodys(room):
    await room.start(**PRICED)
    room.model.will(using(900, 100), using(4000, 1000), using(20_000, 0))
    await room.ben.asks("hello")
    await ask(room, "telegram:2", persona="chef", schedule="brief")
    await room.cleo.asks("hello")
    await room.settled()

    assert (await room.ben.asks("/usage")).splitlines() == [
        "Your usage",
        "Today: 6,000 tokens, 2 calls, $0.1040",
        "This month: 6,000 tokens, 2 calls, $0.1040",
        "Your allowance for today: 6,000 of 2,000,000 tokens",
        "",
        "By persona, this month:",
        "· chef: 5,000 tokens, 1 call, $0.09",
        "· assistant: 1,000 tokens, 1 call, $0.0140",
        "",
        "By schedule, this month:",
        "· brief: 5,000 tokens, 1 call, $0.09",
        "",
        "By model, this month:",
        "· custom/test-model: 6,000 tokens, 2 calls, $0.1040",
    ]
    everybodys = await room.ana.asks("/usage today")
    assert "Today: 26,000 tokens" in everybodys
    assert "· Cleo (telegram:3): 20,000 tokens, 1 call, $0.20\n· Ben (telegram:2)" in everybodys
    assert "Today: 0 tokens" in await room.ana.in_group().asks("/usage")
    assert "chef" not in await room.ben.in_group().asks("/usage")
    assert "Tokens today: 6,000 / 2,000,000" in await room.ben.asks("/status")


async def test_a_month_adds_up_its_own_days_after_a_restart(room):
    room.model.will(using(1, 0), using(20, 0), using(300, 0), using(4000, 0))
    await room.start()
    for month, day in ((2, 28), (3, 1), (3, 31), (4, 1)):
        room.app.budget.clock = datetime(2031, month, day, 12, tzinfo=UTC).timestamp
        await room.ben.asks("hello")
    await room.settled()
    await room.start()
    room.app.budget.clock = datetime(2031, 3, 31, 12, tzinfo=UTC).timestamp

    shown = await room.ben.asks("/usage")

    assert "Today: 300 tokens" in shown and "This month: 320 tokens" in shown


async def test_an_unknown_price_is_not_shown_as_free(room):
    await room.start()
    await room.ben.asks("hello")

    shown = await room.ben.asks("/usage")

    assert "price unknown" in shown and "$" not in shown


def test_a_picture_is_reserved_for():
    photo = Message("user", images=(Image("a.png", "image/png"),) * 2)

    assert most_tokens(photo, Endpoint("", "any", vision=True)) > 2 * PER_IMAGE


# In a process of its own, as the service's tests check that the package is never imported.
AGREES_WITH_THE_PACKAGE = """
import random
import genai_prices
from genai_prices.data import providers
from bot.budget.price import rates_at
from bot.budget.price_list import listed_price
from bot.models.exchange import Usage

chance, compared = random.Random(1), 0
for provider in providers:
    for model in provider.models if provider.id in ("openai", "anthropic", "google") else ():
        if not (price := listed_price(provider.id, model.id, "chat")):
            continue
        read = chance.choice([5000, 200_000, 200_001, 300_000])
        usage = Usage(read, *(chance.randrange(2000) for _ in range(3)))
        theirs = genai_prices.Usage(
            input_tokens=read,
            output_tokens=usage.output_tokens,
            cache_read_tokens=usage.cached_tokens,
            cache_write_tokens=usage.cache_write_tokens,
        )
        expected = genai_prices.calc_price(theirs, model.id, provider_id=provider.id).total_price
        rates = rates_at(price, read)
        assert 0 <= rates.cost(usage) - expected * 10**9 < 1, model.id
        assert rates.cost(usage) <= rates.most_for(read, usage.output_tokens)
        compared += 1
assert compared > 50
a_minute = Usage(60 * 32, 0)
assert listed_price("openai", "whisper-1", "transcription")[0].cost(a_minute) == 6_000_000
assert listed_price("https://api.openai.com/v1", "text-embedding-3-small", "embedding")
assert listed_price("openai", "no-such-model", "chat") is None
"""


def test_our_whole_number_prices_agree_with_the_package():
    subprocess.run([sys.executable, "-c", AGREES_WITH_THE_PACKAGE], check=True)
