import asyncio
import base64
import random
import sys
from datetime import UTC, datetime

import pytest

from bot.budget.allowance import OverBudget
from bot.budget.caps import Caps
from bot.budget.spender import Spender
from bot.models.exchange import Message, Request
from tests.fakes.model import DONE, delta, fail, pause, raw, say, sse
from tests.room import eventually

DOLLAR = 10**9
PRICED = {"model__input_price": 10, "model__output_price": 50}
TOKENS = "SELECT sum(input_tokens + output_tokens) FROM usage"


def using(read, written=1, **more):
    usage = {"prompt_tokens": read, "completion_tokens": written, **more}
    return raw(delta(content="Done."), delta("stop"), sse({"choices": [], "usage": usage}), DONE)


def greedy(body):
    """The dearest that a model can be: a token for each byte, and all the output it may have."""
    read = sum(len(message["content"].encode()) + 4 for message in body["messages"])
    return using(read, body.get("max_tokens", 128_000))


async def ask(room, who="telegram:2", text="hello", persona="assistant", schedule=""):
    spender = Spender(await room.app.people.meet(who, "Somebody"), persona, schedule)
    try:
        return await room.app.roles.complete(
            "chat", Request("", (), [Message("user", text)]), spender
        )
    except OverBudget:
        return None


@pytest.mark.parametrize("measure", ["daily_tokens", "monthly_tokens", "daily_usd", "monthly_usd"])
@pytest.mark.parametrize(
    "whose", ["limits", "budgets__personas", "budgets__schedules", "budgets__total"]
)
async def test_fifty_parallel_calls_cannot_pass_a_cap(room, whose, measure):
    chance = random.Random(whose + measure)
    in_money = measure.endswith("usd")
    await room.start(**{f"{whose}__{measure}": 1.5 if in_money else 60_000}, **PRICED)
    room.model.will(*[greedy] * 50)
    texts = [
        "汉𠮷" * 300,
        "0123456789" * 200,
        base64.b64encode(chance.randbytes(900)).decode(),
        "a",
    ]
    people = ["telegram:2"] if whose == "limits" else ["telegram:1", "telegram:2", "telegram:3"]

    replies = await asyncio.gather(
        *(ask(room, chance.choice(people), chance.choice(texts), schedule="7") for _ in range(50))
    )

    served = len(room.model.requests)
    assert served == sum(reply is not None for reply in replies) < 50
    await eventually(lambda: len(room.query("SELECT 1 FROM usage")) == served)
    ((spent,),) = room.query("SELECT sum(cost) FROM usage" if in_money else TOKENS)
    assert 0.9 < spent / (1.5 * DOLLAR if in_money else 60_000) <= 1


@pytest.mark.parametrize("cap", [3000, 100_000, 2_000_000])
async def test_parallel_calls_within_a_cap_are_all_served(room, cap):
    await room.start(limits__daily_tokens=cap)
    room.model.will(*[using(10, 10)] * 50)

    assert all(await asyncio.gather(*(ask(room) for _ in range(50))))


async def test_a_member_with_the_default_cap_has_many_calls_at_once(room):
    await room.start()
    go = asyncio.Event()
    room.model.will(*[pause(go, say("Done."))] * 50)

    replies = asyncio.gather(*(ask(room) for _ in range(50)))
    await eventually(lambda: room.model.in_flight == 50)
    go.set()

    assert all(await replies)


async def test_a_turn_waits_for_anothers_reservation_and_can_be_stopped(room):
    await room.start(limits__daily_tokens=3000)
    go, in_group = asyncio.Event(), room.ben.in_group()
    room.model.will(pause(go, using(50)), say("Two."))
    room.ben.says("one")
    await eventually(lambda: room.model.in_flight)
    in_group.says("never mind")

    assert await in_group.asks("/stop") == "Stopped."
    in_group.says("two")
    go.set()
    await in_group.hears("Two.")


@pytest.mark.parametrize(
    ("settings", "sent"),
    [
        ({}, None),
        ({"limits__daily_tokens": 100_000}, 4096),
        ({"limits__daily_tokens": 100_000, "model__max_output_tokens": 50}, 50),
        ({"limits__daily_tokens": 100_000, "model__max_output_tokens": 60_000}, 60_000),
        ({"limits__daily_tokens": 1000}, 1000 - 81),
        ({"model__provider": "nvidia"}, 4096),
    ],
)
async def test_the_output_limit_is_lowered_and_never_raised(room, settings, sent):
    await room.start(**settings)

    await ask(room)

    assert room.model.requests[0].get("max_tokens") == sent


async def test_a_small_server_that_refuses_our_limit_gets_a_smaller_one(room):
    await room.start(limits__daily_tokens=100_000)
    room.model.will(fail(400, "'max_tokens' is too large: the maximum context length is 4096"))

    assert "You said" in await room.ben.asks("hello")
    assert [request["max_tokens"] for request in room.model.requests] == [4096, 1024]


async def test_a_long_history_is_reserved_at_the_providers_count_even_after_a_restart(room):
    await room.start(limits__daily_tokens=50_000)
    room.model.will(using(9000), using(9020), using(9040))
    await room.ben.asks("a long text " * 3000)
    await room.ben.asks("and?")
    await room.settled()
    await room.start()

    assert await room.ben.asks("and then?") == "Done."


async def test_a_conversation_too_long_for_what_is_left_says_how_to_go_on(room):
    await room.start(limits__daily_tokens=5000)
    room.model.will(using(2900))
    await room.ben.asks("one")

    assert "/new" in await room.ben.asks("two")
    await room.ben.asks("/new")
    assert "You said" in await room.ben.asks("three")


async def test_a_cap_holds_across_a_restart_and_starts_again_at_local_midnight(room):
    await room.start(limits__daily_tokens=3000, limits__monthly_tokens=6000, timezone="Asia/Tokyo")
    room.model.will(*[using(2900)] * 2)

    async def on(day, hour):
        await room.settled()
        await room.start()
        room.app.budget.clock = datetime(2031, 1, day, hour, tzinfo=UTC).timestamp
        await room.ben.asks("/new", "new conversation")
        return await room.ben.asks("hello")

    assert await on(29, 13) == "Done."
    assert "midnight" in await on(29, 14)
    assert await on(29, 15) == "Done."
    assert "first of the month" in await on(31, 14)
    assert "You said" in await on(31, 15)


async def test_admins_are_spared_only_the_cap_on_members(room):
    await room.start(limits__daily_tokens=100, budgets__total__daily_tokens=3000)
    room.model.will(using(2900))

    assert "your allowance" in await room.ben.asks("hello")
    assert await room.ana.asks("hello") == "Done."
    await room.ana.hears("80% of everybody's shared allowance")
    assert "left of everybody's shared allowance" in await room.ana.asks("hello")


async def test_one_person_or_persona_can_have_caps_of_their_own(room):
    room.data_dir.mkdir()
    (room.data_dir / "greenroom.toml").write_text(
        '[limits]\ndaily_tokens = 100\n[budgets."telegram:2"]\ndaily_tokens = 0\n'
        '[budgets."telegram:1"]\nmonthly_tokens = 100\n[budgets."persona:chef"]\ndaily_tokens = 100'
    )
    await room.start()
    room.app.budget.rules.persona_caps = {"poet": Caps(daily_tokens=100)}.get

    assert await ask(room)
    assert not await ask(room, "telegram:1") and not await ask(room, "telegram:3")
    assert not await ask(room, persona="chef") and not await ask(room, persona="poet")


async def test_linked_identities_share_a_cap_from_the_moment_they_are_linked(room):
    await room.start(limits__daily_tokens=3000)
    room.model.will(using(2900))
    assert await ask(room, "telegram:2") and await ask(room, "telegram:3")
    people, transaction = room.app.people, room.app.database.transaction()
    ben, cleo = await people.find("telegram:2"), await people.find("telegram:3")

    await people.link(transaction, cleo, ben)
    await transaction.commit()
    assert not await ask(room, "telegram:3")
    await people.unlink(transaction, cleo)
    await transaction.commit()
    assert await ask(room, "telegram:3")


async def test_the_warning_comes_once_and_only_to_that_person(room):
    await room.start(limits__daily_tokens=100_000)
    room.model.will(using(79_998), using(1), using(1), using(1))
    await room.ben.asks("one")
    await room.ben.asks("/new")
    await room.ben.asks("two")
    await room.ben.hears("80%")
    await room.ben.asks("three")
    await room.settled()
    await room.start()
    await room.ben.asks("four")
    await room.settled()

    warning = "⚠️ At least 80% of your allowance for today is used: 80,001 of 100,000 tokens."
    assert [text for text in room.ben.transcript if "%" in text] == [warning]
    assert not room.ana.transcript


async def test_a_reply_without_usage_from_a_model_without_a_price_is_still_capped(room):
    await room.start(limits__daily_tokens=0, limits__daily_usd=0.05)
    room.model.will(*[raw(delta(content="7" * 900), delta("stop"), DONE)] * 10)

    served = [await ask(room) for _ in range(10)]

    assert 3 < sum(map(bool, served)) < 7


async def test_a_free_model_goes_on_when_the_money_is_spent(room):
    local = {"models__local__provider": "llamacpp", "models__local__base_url": room.model.base_url}
    local |= {"models__local__name": "free", "models__local__api_key": room.model.api_key}
    await room.start(limits__daily_usd=0.001, roles__chat="local", **local, **PRICED)

    assert "You said" in await room.ben.asks("hello")
    assert [request["model"] for request in room.model.requests] == ["free"]


async def test_a_stopped_call_counts_and_a_refused_one_does_not(room):
    await room.start()
    room.model.will(fail(400), pause(asyncio.Event(), say("never")))
    await room.ben.asks("one")
    room.ben.says("two")
    await eventually(lambda: room.model.in_flight)
    await room.ben.asks("/stop")
    await room.settled()
    await room.start()

    assert room.query("SELECT estimated, input_tokens > 100 FROM usage") == [(1, 1)]


async def test_a_call_in_flight_at_a_kill_counts_once(room):
    await room.spawn(limits__daily_tokens=3000)
    room.model.will(using(100), pause(asyncio.Event(), say("never")))
    await room.ben.asks("one")
    room.ben.says("two")
    await eventually(lambda: len(room.model.requests) == 2)
    await room.kill()
    notes = room.data_dir / "calls-in-flight"
    left = notes.read_bytes()

    await room.start()
    await room.ben.hears("allowance")
    await room.stop()
    notes.write_bytes(left)  # as after a second kill, between the commit and the clearing
    await room.start()

    assert room.query(TOKENS) == [(3000,)]
    assert room.query("SELECT tokens FROM usage_total") == [(3000,)]


async def test_a_list_price_is_used_with_its_cache_rate_and_never_imported(room, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("genai_prices")]:
        monkeypatch.delitem(sys.modules, name)  # other tests import it
    await room.start(model__provider="openai", model__name="gpt-4o")
    room.model.will(using(1000, 100, prompt_tokens_details={"cached_tokens": 400}))
    await room.ben.asks("hello")
    await room.settled()

    per_token = {"read": 2500, "cached": 1250, "written": 10_000}
    cost = 600 * per_token["read"] + 400 * per_token["cached"] + 100 * per_token["written"]
    assert room.query("SELECT model, cost FROM usage") == [("openai/gpt-4o", cost)]
    assert "genai_prices" not in sys.modules
