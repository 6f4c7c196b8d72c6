import asyncio

from tests.fakes.model import call, cut, pause, say
from tests.room import Chatter, eventually


async def test_a_long_reply_arrives_whole_and_in_order(room):
    await room.start()
    lines = [f"print('第{n}行 👩‍👩‍👧')" for n in range(900)]
    room.model.will(say("Here:\n\n```python\n" + "\n".join(lines) + "\n```\n\nThe end."))

    await room.ben.asks("code please", expecting="The end.")

    received = "\n".join(room.ben.transcript).splitlines()
    assert [line for line in received if line.startswith("print")] == lines
    assert not room.telegram.rejected


async def test_a_reply_is_streamed_into_one_message(room):
    await room.start(telegram__streaming="edit")
    finish = asyncio.Event()
    room.model.will(pause(finish, say(" a time.**"), after="**Once upon"))

    await room.ben.asks("a story", expecting="Once upon")
    finish.set()

    await room.settled()
    assert room.ben.transcript == ["Once upon a time."]
    assert room.telegram.calls["sendchataction"]


async def test_a_broken_stream_and_a_refused_edit_leave_only_the_final_text(room):
    await room.start(telegram__streaming="edit")
    finish = asyncio.Event()
    room.model.will(pause(finish, cut(""), after="A false start"), say("The answer."))
    await room.ben.asks("go", expecting="A false start")

    room.telegram.fail_next("editMessageText", 429, "Too Many Requests", retry_after=1)
    finish.set()

    await room.settled()
    assert room.ben.transcript == ["The answer."]


async def test_a_paused_chat_keeps_its_order_and_delays_no_other(room):
    await room.start()
    room.telegram.fail_next("sendMessage", 429, "Too Many Requests", retry_after=600)
    room.ben.says("one")
    await eventually(lambda: room.telegram.rejected)
    room.ben.says("/new")

    await room.cleo.asks("hello")
    assert room.ben.transcript == []

    await room.start()
    await room.ben.hears("one")
    await room.ben.hears("new conversation")


async def test_server_errors_and_dropped_connections_are_retried(room):
    await room.start()
    room.telegram.fail_next("sendMessage", 502, "Bad Gateway")
    room.telegram.drop_next("sendMessage")

    assert "hello" in await room.ben.asks("hello")


async def test_sends_keep_within_the_platforms_rates(room):
    room.telegram.flood_limits = True
    await room.start(telegram__sends_per_second=30)
    crowd = [Chatter(room, f"P{n}", 1000 + n) for n in range(50)]
    for person in crowd + [room.ben] * 4:
        person.says("/help")
    await room.settled()

    assert len(room.telegram.messages) == 54
    assert sum(room.telegram.rejected.values()) == 0


async def test_a_person_who_blocked_the_bot_blocks_nothing(room):
    await room.start()
    room.telegram.block(room.ben.chat)
    room.ben.says("one")
    await room.settled()
    room.telegram.unblock(room.ben.chat)

    assert "two" in await room.ben.asks("two")


async def test_a_refused_file_is_named_and_no_copy_is_left(room, any_backend):
    await room.start()
    room.telegram.max_upload = 1
    room.model.will(
        call("write_file", path="a.txt", content="abc"), call("send_file", path="a.txt")
    )

    await room.ben.asks("send it", expecting="I could not send a.txt")

    assert list((room.data_dir / "outbox").iterdir()) == []


async def test_a_group_that_moves_keeps_its_history_and_its_reply(room):
    await room.start()
    thinking = asyncio.Event()
    room.model.will(pause(thinking, say("Noted.")))
    room.ben.in_group(-5).says("remember 42")
    await eventually(lambda: room.model.in_flight)

    room.telegram.migrate(-5, -1005)
    thinking.set()

    moved = room.ben.in_group(-1005)
    await moved.hears("Noted.")
    await moved.asks("what was it?")
    assert "remember 42" in room.seen_by_model("user")[0]


async def test_an_answer_that_is_refused_for_good_is_not_met_with_silence(room):
    await room.start()
    room.telegram.fail_next("sendMessage", 400, "Bad Request: something odd", times=2)

    assert "was refused" in await room.ben.asks("hello")
