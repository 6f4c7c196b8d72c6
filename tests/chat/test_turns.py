import asyncio
import json

from tests.fakes.model import call, pause, say
from tests.room import eventually


async def test_messages_during_a_turn_are_answered_together_in_the_next(room):
    await room.start()
    thinking = asyncio.Event()
    room.model.will(pause(thinking, say("First.")))
    room.ben.says("one")
    await eventually(lambda: room.model.in_flight)
    room.ben.says("two")
    room.ben.says("three")
    await room.ben.asks("/help")
    assert "You said" in await room.cleo.asks("I need not wait")

    thinking.set()

    assert (await room.ben.hears()).text == "First."
    assert (await room.ben.hears()).text.endswith("two\nthree")


async def test_people_chats_and_topics_have_their_own_histories(room):
    await room.start()
    topic = room.ben.in_group(message_thread_id=7, is_topic_message=True)
    for person in (room.ben, room.ben.in_group(), room.cleo.in_group(), topic):
        await person.asks("a secret")
        assert len(room.seen_by_model("user")) == 1

    _, reply = [r for r in room.telegram.requests if r[0] == "sendmessage"][-1]
    assert reply["message_thread_id"] == 7
    assert "reply_parameters" in reply


async def test_people_cannot_read_each_others_files(room, any_backend):
    await room.start()
    room.ben.sends("diary.txt", b"dear diary", "/save")
    await room.ben.hears("Saved")
    for other in (room.cleo, room.ben.in_group()):
        room.model.will(call("send_file", path="diary.txt"), say("Nothing there."))
        assert await other.asks("send the diary") == "Nothing there."


async def test_a_redelivery_is_dropped_even_after_a_restart(room):
    await room.start()
    room.ben.says("once")
    update = room.telegram.unconfirmed[0]
    await room.settled()

    room.telegram.unconfirmed.append(update)
    await room.start()
    await room.ben.asks("twice", expecting="twice")

    assert len(room.ben.transcript) == 2
    assert json.dumps(room.seen_by_model("user")).count("once") == 1


async def test_broken_text_blocks_nothing(room):
    await room.start()
    assert (await room.ben.asks("half \ud83d an emoji \x00 and more")).endswith("and more")


async def test_a_quote_reaches_the_model(room):
    await room.start()
    earlier = room.ben.says("the meeting is at nine")
    await room.ben.hears()
    await room.ben.asks("/new")

    room.ben.says("when?", reply_to_message=earlier)
    await room.ben.hears()

    assert "the meeting is at nine" in room.seen_by_model("user")[0]


async def test_an_album_is_one_turn_and_no_file_replaces_another(room):
    await room.start()
    room.ben.sends("scan.txt", b"page 1", "read these", media_group_id="9")
    room.ben.sends("scan.txt", b"page 2", media_group_id="9")
    room.ben.sends("../../报告 final.txt", b"page 3", media_group_id="9")
    await room.settled()

    assert len(room.model.requests) == 1
    stored = {path.read_bytes(): path.name for path in room.ben.workspace.iterdir()}
    assert sorted(stored) == [b"page 1", b"page 2", b"page 3"]
    assert all(f"/workspace/{name}" in room.seen_by_model("user")[0] for name in stored.values())


async def test_a_download_is_retried_and_a_lost_file_is_named(room):
    await room.start()
    room.telegram.fail_next("getFile", 502, "Bad Gateway")
    room.ben.sends("small.txt", b"ok", "/save")
    await room.ben.hears("Saved small.txt")

    room.telegram.max_download = 5
    room.ben.sends("big.txt", b"far too big", "read it")

    await room.ben.hears("I could not save big.txt")
    await room.settled()
    assert "could not save big.txt" in room.seen_by_model("user")[0]


async def test_stop_ends_the_model_call_and_what_waits_behind_it(room):
    await room.start()
    room.model.will(pause(asyncio.Event(), say("never")), say("Here."))
    room.ben.says("one")
    await eventually(lambda: room.model.in_flight)
    room.ben.says("two")
    assert await room.cleo.asks("/stop") == "Nothing is running."

    assert await room.ben.asks("/stop") == "Stopped."

    await eventually(lambda: not room.model.in_flight)
    await room.settled()
    await room.start()
    assert await room.ben.asks("three") == "Here."
    assert len(room.seen_by_model("user")) == 3


async def test_stop_ends_the_running_command(room, any_backend):
    await room.start()
    await room.ana.asks("/start")
    room.model.will(call("shell", command="echo $$ > pid; exec sleep 600"))
    room.ana.says("go")
    await eventually((room.ana.workspace / "pid").exists)

    assert await room.ana.asks("/stop") == "Stopped."

    assert await room.ana.asks("/sh kill -0 $(cat pid) 2>/dev/null || echo gone") == "gone"
    assert "You said" in await room.ana.asks("hello")
