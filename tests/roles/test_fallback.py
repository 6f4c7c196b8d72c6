import json
import time

import pytest

from bot.budget.spender import Spender
from bot.models.exchange import Message, Request, Temporary, Usage
from bot.roles.link import NoModel
from tests.fakes.model import DONE, cut, delta, fail, raw, say
from tests.room import MODEL_KEY, eventually

HELLO = Request("", (), [Message("user", "hello")])


async def for_ben(room):
    return Spender(await room.app.people.meet("telegram:2", "Ben"), "assistant")


async def test_a_failing_model_rests_while_the_next_stands_in(room, spare):
    await room.start(roles__chat="spare")
    room.model.will(fail(401, "bad key"))
    spare.will(say("One."), say("Two."))

    assert await room.ben.asks("one") == "One."
    assert await room.ben.asks("two") == "Two."

    assert len(room.model.requests) == 1
    assert "GREENROOM_MODEL__API_KEY" in (await room.ana.hears("stands in")).text
    assert "resting" in await room.ana.asks("/model")
    assert set(spare.authorizations) == {f"Bearer {spare.api_key}"}


async def test_a_rested_model_takes_over_again(room, spare, monkeypatch):
    monkeypatch.setattr("bot.roles.link.FIRST_REST", 0)
    await room.start(roles__chat="spare")
    room.model.will(fail(403), say("Back."))
    await room.ben.asks("one")

    assert await room.ben.asks("two") == "Back."


async def test_a_resting_model_is_the_last_resort(room, spare):
    await room.start(roles__chat="spare")
    room.model.will(fail(403), say("Back."))
    spare.will(say("Spare."), fail(400))
    await room.ben.asks("one")

    assert await room.ben.asks("two") == "Back."


@pytest.mark.parametrize(
    "steps",
    [
        [fail(400, "Invalid prompt")],
        [raw(delta("content_filter"), DONE)],
        [raw(b'{"error": {"metadata": {"flagged_input": "invalid api key"}}}', status=403)],
        [fail(400, "tool_use_failed: <function>the context window")] * 2,
    ],
)
async def test_one_conversations_fault_rests_the_model_for_nobody(room, spare, steps):
    await room.start(roles__chat="spare")
    room.model.will(*steps, say("Still me."))
    spare.will(say("Spare."))

    assert await room.ben.asks("something odd") == "Spare."
    assert await room.cleo.asks("hello") == "Still me."


async def test_a_small_stand_in_costs_nobody_their_history(room, spare):
    await room.start(roles__chat="spare", models__spare__context_tokens=2500)
    room.model.will(*[say("Noted.")] * 3, fail(400), fail(400), say("Back."))
    spare.will(say("Spare."))
    for word in ("first", "second", "third"):
        await room.ben.asks(f"{word} " * 600)

    assert await room.ben.asks("and now?") == "Spare."
    assert "first first" not in str(spare.requests)
    assert "/retry" in await room.ben.asks("12345 " * 600)
    assert await room.ben.asks("/retry") == "Back."
    assert "first first" in room.seen_by_model("user")[0]
    assert "12345" in room.seen_by_model("user")[-1]


async def test_one_passing_fault_does_not_change_the_model(room, spare):
    await room.start(roles__chat="spare")
    room.model.will(fail(503), say("Still me."))

    assert await room.ben.asks("hello") == "Still me."
    assert not spare.requests


async def test_nobody_waits_out_a_long_retry_after_if_another_model_is_free(room, spare):
    await room.start(roles__chat="spare")
    room.model.will(fail(429, retry_after=100))
    spare.will(say("Spare."))

    assert await room.ben.asks("hello") == "Spare."


async def test_retry_after_binds_everybodys_calls(room):
    await room.start()
    asked = []

    def noted(step):
        return lambda _: asked.append(time.monotonic()) or step

    room.model.will(noted(fail(429, retry_after=1)), noted(say("Yes.")), noted(say("Yes.")))
    room.ben.says("one")
    await eventually(lambda: room.app.roles.chains.serving("chat")[0].not_before)

    assert await room.cleo.asks("two") == (await room.ben.hears()).text == "Yes."
    assert min(asked[1:]) - asked[0] > 0.99


async def test_when_all_fail_the_message_is_kept_and_admins_learn_why_once(room, spare):
    await room.start(roles__chat="spare")
    room.model.will(*[fail(400, f"bad deployment for {MODEL_KEY}")] * 2, say("It is 42."))
    spare.will(fail(401), fail(401))

    to_member = await room.ben.asks("remember 42")
    cause = (await room.ana.hears("No model answered")).text
    assert await room.ben.asks("/retry") == to_member

    assert "/retry" in to_member and "deployment" not in to_member and "\n" not in to_member
    assert "deployment" in cause and "GREENROOM_MODELS__SPARE__API_KEY" in cause
    assert MODEL_KEY not in cause
    assert await room.ben.asks("/retry") == "It is 42."
    assert ["remember 42" in text for text in room.seen_by_model("user")] == [True]
    assert "nothing to retry" in await room.ben.asks("/retry")
    assert room.ana.transcript == [cause]


async def test_an_admin_sees_the_cause_only_in_private(room):
    await room.start()
    room.model.will(*[fail(400, "bad deployment")] * 2)

    assert "deployment" in await room.ana.asks("hello")
    assert "deployment" not in await room.ana.in_group().asks("hello")


async def test_stop_ends_a_wait_to_try_again(room):
    await room.start()
    room.model.will(fail(429, retry_after=100))
    room.ben.says("hello")
    await eventually(lambda: room.model.requests)

    assert await room.ben.asks("/stop") == "Stopped."


async def test_half_a_reply_is_taken_back_and_paid_for(room):
    await room.start()
    room.model.will(cut("Half a th"), say("Whole."))
    shown = []

    await room.app.roles.complete(
        "chat", HELLO, await for_ben(room), on_text=shown.append, on_restart=shown.clear
    )

    assert "".join(shown) == "Whole."
    await eventually(lambda: room.query("SELECT estimated FROM usage ORDER BY id") == [(1,), (0,)])


@pytest.mark.parametrize(
    ("role", "model"),
    [("code", "spare-model"), ("text", "spare-large"), ("planner", "test-model")],
)
async def test_an_unset_text_role_falls_back_towards_chat(room, spare, role, model):
    await room.start(roles__worker="spare", roles__text="spare/spare-large")

    await room.app.roles.complete(role, HELLO, await for_ben(room))

    assert [request["model"] for request in room.model.requests + spare.requests] == [model]


async def test_other_roles_do_not_fall_back_to_a_model_that_cannot_serve_them(room):
    await room.start()
    roles, ben = room.app.roles, await for_ben(room)

    for role in ("vision", "embedding", "speech", "transcription", "image"):
        assert not roles.has(role)
        with pytest.raises(NoModel, match=f"GREENROOM_ROLES__{role.upper()}"):
            await roles.complete(role, HELLO, ben)
    assert not room.model.requests


@pytest.mark.parametrize(
    "settings",
    [{"roles__chat": "spare", "models__spare__vision": True}, {"roles__vision": "spare"}],
)
async def test_vision_goes_to_a_model_that_sees(room, spare, settings):
    await room.start(models__spare__context_tokens=9000, **settings)
    roles, ben = room.app.roles, await for_ben(room)

    await roles.complete("vision", HELLO, ben)

    seeing = await roles.current("vision", ben.person)
    assert roles.has("vision") and (seeing.vision, seeing.context_tokens) == (True, 9000)
    assert not (await roles.current("chat", ben.person)).vision
    assert (len(room.model.requests), len(spare.requests)) == (0, 1)


async def test_any_kind_of_call_gets_the_chain_and_the_budget(room, spare):
    await room.start(roles__embedding="default/first,spare/second")

    async def embed(endpoint):
        if endpoint.name == "first":
            raise Temporary("busy", wait=100)
        return [0.5], Usage(7, 0)

    assert await room.app.roles.call("embedding", await for_ben(room), Usage(20, 0), embed) == [0.5]
    recorded = await eventually(lambda: room.query("SELECT role, model, input_tokens FROM usage"))
    assert recorded == [("embedding", "custom/second", 7)]


async def test_a_subscription_serves_only_its_owner(room, spare):
    room.data_dir.mkdir()
    signed_in = {"access_token": "a-token", "expires_at": time.time() + 3600}
    (room.data_dir / "openai-login.json").write_text(json.dumps(signed_in))
    room.configure(model__login_url=room.model.url)
    await room.start(model__provider="chatgpt", roles__chat="spare", owners="telegram:3")
    roles, people = room.app.roles, room.app.people
    names = ("terminal:operator", "telegram:1", "telegram:2", "telegram:3")
    operator, ana, ben, cleo = [await people.meet(name, name) for name in names]
    transaction = room.app.database.transaction()
    await people.link(transaction, ben, operator)
    await transaction.commit()

    served = [(await roles.current("chat", one)).owner_only for one in (operator, ana, ben, cleo)]

    assert served == [True, False, True, True]
    assert "You said" in await room.ana.asks("hello")
    await room.start(roles__chat="default")
    assert "serves nobody else" in await room.ana.asks("hello")
    assert not room.model.requests
