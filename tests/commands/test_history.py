import asyncio
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from bot.agent.entries import Ended
from bot.store.database import Conflict
from tests.fakes.model import call, pause, say
from tests.room import eventually


@pytest.fixture(autouse=True)
async def started(room):
    await room.start()


def stored_bytes(room):
    return b"".join(path.read_bytes() for path in room.data_dir.rglob("*") if path.is_file())


async def test_conversations_are_listed_named_and_resumed(room):
    await room.ben.asks("plan the Lisbon trip")
    await room.ben.asks("/new")
    await room.ben.asks("fix my bike")
    await room.ben.asks("/rename  Bike  repair")
    await room.ben.asks("/files")

    listing = await room.ben.asks("/sessions")
    assert listing.splitlines()[:-1] == ["· 1. plan the Lisbon trip", "▸ 2. Bike repair"]
    assert "Give the number" in await room.ben.asks("/switch 3")
    assert "Give the number" in await room.cleo.asks("/switch Bike repair")

    await room.ben.asks("/switch 1", expecting="Lisbon")
    await room.settled()
    await room.start()
    await room.ben.asks("and then?")
    assert "Lisbon" in room.seen_by_model("user")[0]
    assert "bike" not in str(room.seen_by_model("user"))


async def test_export_has_what_was_said_and_is_refused_in_a_group(room):
    assert await room.ben.asks("/export") == "This conversation is empty."
    await room.ben.asks("你好 there")
    room.ben.says("/export")

    name, content = await room.ben.gets_file()

    ben, bot = content.decode().split("## ")[1:]
    assert (name, ben[:3], bot[:3]) == ("conversation.md", "Ben", "Bot")
    assert ben.endswith("\n\n你好 there\n\n")
    assert "private chat" in await room.ben.in_group().asks("/export")


async def test_clear_erases_one_conversation_once_its_owner_confirms(room):
    ben = room.ben.in_group()
    await ben.asks("the safe's code is 4711x")
    ben.says("/clear")
    await ben.presses("Deny", await ben.is_asked("Erase"))
    ben.says("/clear")
    prompt = await ben.is_asked("Erase")
    assert await room.ana.presses("Approve", prompt) == "This button is not for you."
    assert b"4711x" in stored_bytes(room)

    await ben.presses("Approve", prompt)

    await ben.hears("is erased")
    await ben.asks("hello")
    assert len(room.seen_by_model("user")) == 1
    assert b"4711x" not in stored_bytes(room)


async def test_forgetme_erases_one_persons_histories_files_and_checkpoints(room, any_backend):
    await room.start()
    await room.cleo.asks("cleo-secret")
    await room.ben.in_group().asks("ben-secret in the group")
    room.ben.sends("diary.txt", b"ben-secret on file", "ben-secret in private")
    await room.ben.hears("You said")
    await room.ben.asks("/sh echo more >> diary.txt; cp diary.txt ~/copy")
    room.model.will(call("delete_file", path="ben-secret.txt"))
    room.ben.says("go")
    open_prompt = await room.ben.is_asked("delete_file")

    room.ben.says("/forgetme")
    await room.ben.presses("Approve", await room.ben.is_asked("cannot be undone"))
    await room.settled()

    assert "withdrawn" in await room.ben.presses("Approve", open_prompt)
    await room.stop()
    assert b"ben-secret" not in stored_bytes(room)
    assert b"cleo-secret" in stored_bytes(room)
    await room.start()
    assert await room.ben.asks("/undo", expecting="undo") == "There is nothing to undo."
    assert await room.ben.asks("/sh ls -A ~ /workspace | grep -c 'diary\\|copy' || true") == "0"


async def test_clear_erases_the_conversation_that_it_asked_about(room):
    await room.ben.asks("my thesis")
    await room.ben.asks("/new")
    await room.ben.asks("junk-text")
    room.ben.says("/clear")
    prompt = await room.ben.is_asked()
    await room.ben.asks("/switch 1")

    await room.ben.presses("Approve", prompt)

    assert b"my thesis" in stored_bytes(room)
    assert b"junk-text" not in stored_bytes(room)


async def test_a_question_that_was_denied_cannot_be_approved(room):
    await room.ben.asks("my thesis")
    room.ben.says("/forgetme")
    prompt = await room.ben.is_asked()
    await room.ben.presses("Deny", prompt)

    assert "answered already" in await room.ben.presses("Approve", prompt)
    assert b"my thesis" in stored_bytes(room)


async def test_a_worker_cannot_append_to_an_erased_history(room):
    await room.ben.asks("hello")
    stale = await room.app.journal.load(room.query("SELECT id FROM conversation")[0][0])
    room.ben.says("/clear")
    await room.ben.presses("Approve", await room.ben.is_asked())

    transaction = room.app.database.transaction()
    stale.append(transaction, Ended())
    with pytest.raises(Conflict):
        await transaction.commit()


async def test_a_restart_answers_a_message_in_its_own_conversation(room):
    await room.ben.asks("my dog is Rex")
    room.model.will(pause(asyncio.Event(), say("never")))
    room.ben.says("what is my dog called?")
    await eventually(lambda: room.model.in_flight)
    await room.ben.asks("/new")

    await room.start()

    await room.ben.hears("what is my dog")
    assert "Rex" in room.seen_by_model("user")[0]


async def test_a_number_wins_over_a_title_that_is_one(room):
    await room.ben.asks("first")
    await room.ben.asks("/new")
    await room.ben.asks("/rename 1")
    assert await room.ben.asks("/switch 1") == "We are back in: first"


async def test_an_export_is_in_the_persons_time(room):
    await room.ben.asks("/timezone Asia/Kathmandu")
    await room.ben.asks("hello")
    room.ben.says("/export")
    _, content = await room.ben.gets_file()
    ((at,),) = room.query("SELECT at FROM journal WHERE entry LIKE '%hello%' ORDER BY at LIMIT 1")
    assert f"{datetime.fromtimestamp(at, ZoneInfo('Asia/Kathmandu')):%H:%M}" in content.decode()
