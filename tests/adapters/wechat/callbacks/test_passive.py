"""An unverified Official Account."""

import asyncio

import pytest

from bot.channel import File, Held, Outgoing, Refused
from tests.fakes.host import until
from tests.fakes.model import pause, say
from tests.fakes.wechat_callbacks import PNG


@pytest.fixture(autouse=True)
def unverified(official):
    official.verified = False


def answer(host, text):
    return Outgoing("oBen", text, answers=(host.accepted[-1].key,))


async def too_slow(official, text):
    """All three tries at once, to skip the wait between them."""
    official.retry_gap = 60  # so that there are no more
    callback = official.callback("oBen", MsgType="text", Content=text)
    for _ in range(3):
        official.redeliver(callback)
    return await official.next_sent("oBen")


async def test_it_is_detected_and_said_plainly(official, connect, host):
    channel = await connect(official)

    problem, note = host.reports[-1]
    assert problem is None and "not verified" in note
    with pytest.raises(Refused, match="cannot send files"):
        await channel.send(Outgoing("oBen", file=File("a.png", "unused")))


async def test_a_declared_one_needs_no_api(official, connect, host):
    channel = await connect(official, verified=False)
    callback = official.send_file("oBen", "a.png", PNG)
    (image,) = (await host.next_message()).attachments
    await until(lambda: host.released)

    await channel.send(answer(host, "a]]>b <c> & 字"))

    await callback
    assert official.texts("oBen") == ["a]]>b <c> & 字"]
    assert b"".join([chunk async for chunk in channel.download(image)]) == PNG
    assert not official.calls


async def test_a_slow_answer_goes_with_a_retry(official, connect, host):
    channel = await connect(official)
    callback = official.write("oBen", "hi")
    for tries in (1, 2):
        await until(lambda tries=tries: len(host.released) == tries)
        callback.hang_up()
    await until(lambda: len(host.released) == 3)

    await channel.send(answer(host, "At last"))

    assert await callback == 200
    assert official.texts("oBen") == ["At last"] and len(host.accepted) == 1


async def test_a_reply_is_held_once_its_time_is_up(official, connect, host):
    channel = await connect(official, reply_seconds=0.05)
    official.write("oBen", "hi")
    await until(lambda: host.released)
    await asyncio.sleep(0.06)

    with pytest.raises(Held):
        await channel.send(answer(host, "Too late"))


async def test_a_reply_that_was_lost_on_the_way_is_given_to_the_retry(official, connect, host):
    channel = await connect(official)
    callback = official.callback("oBen", MsgType="text", Content="hi")
    lost = asyncio.create_task(official.post(callback.query, callback.body))
    await until(lambda: host.released)
    await channel.send(answer(host, "Hello"))
    await lost

    await official.redeliver(callback)
    assert official.texts("oBen") == ["Hello"]


async def test_one_answer_ends_the_wait_of_both_its_messages(official, connect, host):
    channel = await connect(official)
    callbacks = [official.write(user, "hi") for user in ("oCleo", "oBen", "oBen")]
    await until(lambda: len(host.released) == 3)
    keys = tuple(message.key for message in host.accepted if message.chat == "oBen")

    await channel.send(Outgoing("oBen", "Both", answers=keys))

    assert [await callback for callback in callbacks[1:]] == [200, 200]
    assert [(sent.user, sent.text) for sent in official.sent] == [("oBen", "Both")]


async def test_a_late_answer_is_fetched_without_a_turn(official, serve, room):
    await serve(official, reply_seconds=1)
    room.model.will(pause(ready := asyncio.Event(), say("Forty-two.")))

    assert "Send “?”" in (await too_slow(official, "think hard")).text
    ready.set()
    official.write("oBen", "？")

    assert (await official.next_sent("oBen")).text == "Forty-two."
    assert len(room.model.requests) == 1


async def test_a_late_answer_survives_a_restart_and_the_next_does_not_lag(official, serve, room):
    await serve(official, reply_seconds=1)
    room.model.will(pause(ready := asyncio.Event(), say("Forty-two.")))
    await too_slow(official, "think hard")
    ready.set()
    await until(lambda: room.app.outbox.held("wechat_official"))
    await serve(official, reply_seconds=4)
    room.model.will(pause(ready := asyncio.Event(), say("Paris.")))

    official.write("oBen", "capital of France?")
    assert (await official.next_sent("oBen")).text == "Forty-two.\n\n(Send “?” for the rest.)"

    ready.set()
    official.write("oBen", "?")
    assert (await official.next_sent("oBen")).text == "Paris."


async def test_a_refusal_to_send_turns_passive_and_loses_nothing(official, serve, room):
    official.verified = True
    await serve(official)
    official.verified = False
    room.model.will(say("First."), say("Second."))
    await official.write("oBen", "one")
    await until(lambda: "not verified" in room.app.channels["wechat_official"].note)

    official.write("oBen", "two")
    assert (await official.next_sent("oBen", "First.")).passive


async def test_a_reply_is_held_once_wechat_has_hung_up(official, serve, room):
    await serve(official)
    official.retry_gap = 60
    room.model.will(pause(ready := asyncio.Event(), say("Forty-two.")))
    callback = official.write("oBen", "think hard")
    await until(lambda: room.model.requests)
    callback.hang_up()
    await official.push("oCleo", MsgType="event", Event="VIEW")  # by now the bot has seen that
    ready.set()
    await until(lambda: room.app.outbox.held("wechat_official"))

    official.redeliver(callback)
    assert (await official.next_sent("oBen")).text == "Forty-two."
