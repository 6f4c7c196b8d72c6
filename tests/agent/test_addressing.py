"""`@name` addresses one persona for one turn."""

import asyncio

from tests.fakes.model import call, pause, say
from tests.room import eventually


def system_prompts(room):
    return [request["messages"][0]["content"] for request in room.model.requests]


async def test_it_lasts_one_turn_even_among_waiting_messages(room):
    await room.start()
    thinking = asyncio.Event()
    room.model.will(pause(thinking, say("One.")))
    room.ben.says("hello")
    await eventually(lambda: room.model.in_flight)
    room.ben.says("@chef what goes with rice?")
    room.ben.says("@nobody is a person")
    await eventually(lambda: not room.telegram.unconfirmed)
    thinking.set()
    await room.settled()

    first, chef, last = system_prompts(room)
    assert first == last != chef
    assert len(room.seen_by_model("user")) == 3


async def test_it_holds_across_an_approval_and_a_restart(room, any_backend):
    await room.start()
    room.model.will(call("delete_file", path="a"), say("Kept."))
    room.ben.says("@programmer tidy up")
    prompt = await room.ben.is_asked()
    await room.settled()
    await room.start()

    await room.ben.presses("Deny", prompt)

    await room.ben.hears("Kept.")
    assert len(set(system_prompts(room))) == 1


async def test_it_gives_a_member_no_tool_that_their_own_persona_lacks(room, any_backend):
    folder = room.data_dir / "personas" / "assistant"
    folder.mkdir(parents=True)
    (folder / "persona.md").write_text("---\ntools: []\n---\nYou only talk.")
    await room.start()

    await room.ben.asks("@programmer run ls")
    await room.ana.asks("@programmer run ls")

    assert ["tools" in request for request in room.model.requests] == [False, True]
