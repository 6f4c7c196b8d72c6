"""What a call is charged when the provider does not say."""

import base64
import random

import pytest

from bot.budget.estimate import likely_tokens
from bot.budget.spender import Spender
from bot.models.exchange import Image, Message, ModelError, Request, Silent, Temporary, Usage
from tests.budget.test_caps import ask, using
from tests.fakes.model import DONE, FORMATS, Answer, delta, fail, raw, say, sse
from tests.room import eventually

PROSE = "The quick brown fox jumps over the lazy dog. " * 100  # 1,000 tokens
CHARGES = "SELECT estimated, input_tokens, output_tokens FROM usage ORDER BY id"


async def charges(room):
    await room.settled()
    await room.stop()
    return room.query(CHARGES)


async def show_a_picture(room, *more):
    (room.data_dir / "a.png").write_bytes(b"picture")
    messages = [Message("user", "look", images=(Image("a.png", "image/png"),)), *more]
    spender = Spender(await room.app.people.meet("telegram:2", "Ben"), "assistant")
    return await room.app.roles.complete("chat", Request("", (), messages), spender)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    "broken", [Answer(thought=PROSE, finish=None), Answer(calls=(("shell", PROSE),), finish=None)]
)
async def test_a_stream_that_breaks_before_any_text_is_charged(room, format, broken):
    await room.start(model__format=format)
    room.model.will(broken, say("Whole."))

    assert await room.ben.asks("hello") == "Whole."

    (estimated, read, written), whole = await charges(room)
    assert estimated and read > 100 and 1000 <= written < 2500 and not whole[0]


async def test_a_refusal_inside_a_200_is_free_and_a_withheld_reply_is_not(room):
    await room.start()
    usage = sse({"usage": {"prompt_tokens": 70, "completion_tokens": 9}})
    room.model.will(raw(sse({"error": {"code": 429}})), raw(delta("content_filter"), usage, DONE))

    assert "/retry" in await room.ben.asks("hello")
    assert await charges(room) == [(0, 70, 9)]


async def test_a_reply_without_usage_is_charged_about_what_it_took(room):
    await room.start()
    room.model.will(raw(delta(reasoning=PROSE), delta(content=PROSE), delta("stop"), DONE))

    await ask(room, text=PROSE)

    ((_, read, written),) = await eventually(lambda: room.query(CHARGES))
    assert 1000 <= read < 1500 and 2000 <= written < 3000


@pytest.mark.parametrize(
    ("text", "least"),
    [
        ("汉字" * 500, 1000),
        ("0123456789" * 100, 1000),
        (base64.b64encode(random.Random(1).randbytes(750)).decode(), 650),
    ],
    ids=["chinese", "digits", "base64"],
)
def test_dense_text_is_not_taken_for_prose(text, least):
    assert least <= likely_tokens(text) <= 1000


async def test_the_smallest_limit_of_responses_is_reserved(room):
    read = 81
    await room.start(
        model__format="responses", model__max_output_tokens=1, limits__daily_tokens=read + 15
    )
    assert not await ask(room)

    await room.start(limits__daily_tokens=read + 16)
    assert await ask(room)
    assert [request["max_output_tokens"] for request in room.model.requests] == [16]


async def test_a_request_is_not_repeated_without_its_picture_once_it_has_cost_something(room):
    await room.start(model__vision=True)
    error = sse({"error": {"code": 400, "message": "bad image"}})
    room.model.will(raw(delta(content="I see"), error))

    with pytest.raises(ModelError):
        await show_a_picture(room)

    assert len(room.model.requests) == 1
    await eventually(lambda: room.query(CHARGES))


async def test_a_count_without_the_picture_is_not_reserved_for_a_request_with_it(room):
    await room.start(model__vision=True, limits__daily_tokens=20_000)
    room.model.will(fail(400, "bad image"), using(20))
    await show_a_picture(room)

    await show_a_picture(room, Message("assistant", "Done."), Message("user", "again"))

    assert room.model.requests[-1]["max_tokens"] < 20_000 - 16_384


async def test_a_call_that_timed_out_is_charged_and_a_refused_one_is_not(room):
    await room.start(roles__embedding="default/embedder")
    spender = Spender(await room.app.people.meet("telegram:2", "Ben"), "assistant")
    faults = [Silent("It sent nothing.", wait=0), Temporary("It is busy.", wait=0)]

    async def work(endpoint):
        if faults:
            raise faults.pop()
        return "done", Usage(5, 0)

    await room.app.roles.call("embedding", spender, Usage(20, 0), work)

    assert await charges(room) == [(True, 20, 0), (False, 5, 0)]
