"""The real bot, on each format."""

import json

from tests.fakes.model import FORMATS, call, say, thinking, too_long

DELETE = '<tool_call>{"name": "delete_file", "arguments": {"path": "a.txt"}}</tool_call>'


async def test_reasoning_survives_an_approval_and_a_restart(room, any_backend, format):
    await room.start(model__format=format)
    room.model.will(thinking("Hmm", call("delete_file", path="a.txt")), say("Kept."))
    room.ben.says("tidy up")
    prompt = await room.ben.is_asked("a.txt")

    await room.start()
    await room.ben.presses("Deny", prompt)

    await room.ben.hears("Kept.")
    assert b"Hmm" in room.model.raw_requests[-1]
    assert "Hmm" not in str(room.ben.transcript)


async def test_the_format_may_change_at_every_step(room, any_backend):
    ways = [{"model__format": name, "model__tools": "native"} for name in FORMATS]
    for number, way in enumerate([*ways, {"model__tools": "text"}, *ways]):
        await room.start(**way)
        step = say(DELETE) if way["model__tools"] == "text" else call("delete_file", path="a.txt")
        room.model.will(thinking("Hmm", step))
        room.ben.says(f"Not that. Try {number}")  # withdraws the last request
        await room.ben.is_asked("a.txt")
        await room.settled()
    assert all(f"Try {n}" in json.dumps(room.model.requests[-1]) for n in range(7))


async def test_a_model_without_native_calls_is_corrected_and_then_obeyed(room, any_backend):
    await room.start(model__tools="text")
    malformed = DELETE.replace('"a.txt"', "a.txt")
    room.model.will(say(f"On it. {malformed}"), too_long(say(DELETE)), say(DELETE), say("Kept."))
    room.ben.says("tidy up")
    prompt = await room.ben.is_asked("a.txt")
    assert len(room.model.requests) == 3
    await room.ben.presses("Deny", prompt)

    await room.ben.hears("Kept.")
    _, first, second, third = room.seen_by_model("user")
    assert "not valid JSON" in first
    assert "cut off" in second
    assert "denied" in third
    assert "tool_call" not in str(room.ben.transcript)
