import asyncio

import pytest

from tests.fakes.model import ScriptedModel, call, pause, say
from tests.room import eventually


@pytest.fixture
async def writer(room):
    """The model of the `text` role."""
    writer = ScriptedModel()
    await writer.start()
    room.configure(
        models__writer__base_url=writer.base_url,
        models__writer__name="test-model",
        roles__text="writer",
        limits__messages_per_minute=0,
        limits__daily_tokens=0,
    )
    yield writer
    await writer.stop()


def summary_is_stored(room):
    return eventually(lambda: room.query("SELECT 1 FROM conversation WHERE summary != ''"))


async def fill(room, writer):
    while not writer.requests:
        room.model.will(call("read_file", path="x"), say("Noted."))
        await room.ben.asks(f"note{len(room.model.requests)} " + "word " * 200)
        assert len(room.model.requests) < 60


async def test_at_150_turns_the_older_half_is_summarised_and_no_turn_waits(room, writer):
    await room.start()
    written = asyncio.Event()
    writer.will(pause(written, say("Ben counted.")))
    for number in range(150):
        assert not writer.requests
        await room.ben.asks(f"number {number}.")
    await eventually(lambda: writer.in_flight)

    await room.ben.asks("meanwhile")
    assert len(room.seen_by_model("user")) == 151
    written.set()
    await summary_is_stored(room)
    await room.ben.asks("afterwards")

    seen = room.seen_by_model("user")
    assert seen[0].startswith("[Summary of the conversation so far: Ben counted.]")
    assert 70 < len(seen) < 85
    first_kept = 150 - (len(seen) - 2)
    assert seen[0].endswith(f"number {first_kept}.")
    assert writer.requests[0]["messages"][-1]["content"].endswith(f"number {first_kept - 1}.")

    await room.settled()
    await room.start()
    await room.ben.asks("and now?")
    assert room.seen_by_model("user")[:-1] == seen
    assert len(room.query("SELECT 1 FROM journal")) == 2 * 153


async def test_a_nearly_full_context_is_summarised_with_calls_kept_whole(room, writer):
    await room.start(model__context_tokens=8000)
    writer.will(say("Ben took notes."))
    await fill(room, writer)
    await summary_is_stored(room)

    await room.ben.asks("what now?")

    assert "Ben took notes." in room.seen_by_model("user")[0]
    assert len(room.seen_by_model("tool")) == len(room.seen_by_model("user")) - 1
    assert room.query("SELECT count(*) FROM usage WHERE role = 'text'") == [(1,)]


async def test_a_failed_summary_loses_nothing(room, writer):
    await room.start(model__context_tokens=8000)
    writer.will(say(""))
    await fill(room, writer)

    await room.ben.asks("what now?")

    assert "note0 " in room.seen_by_model("user")[0]


async def test_a_summary_does_not_bring_back_what_was_erased(room, writer):
    await room.start(model__context_tokens=8000)
    written = asyncio.Event()
    writer.will(pause(written, say("Ben's secrets.")))
    await fill(room, writer)
    room.ben.says("/clear")
    await room.ben.presses("Approve", await room.ben.is_asked())

    written.set()
    await eventually(lambda: room.query("SELECT 1 FROM usage WHERE role = 'text'"))
    await room.ben.asks("hello", expecting="You said")

    assert "secrets" not in room.seen_by_model("user")[0]
    assert room.query("SELECT 1 FROM conversation WHERE summary != ''") == []
