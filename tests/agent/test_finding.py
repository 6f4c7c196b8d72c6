"""Packs that are not offered are reached through find_tools and use_tool."""

from tests.fakes.model import call, say


async def test_a_search_returns_schemas_and_leaves_the_prefix_alone(room):
    await room.start()
    room.model.will(call("find_tools", query="set a reminder"), say("Found."))

    await room.ana.asks("go")

    assert '"parameters"' in room.seen_by_model("tool")[0]
    assert "schedule" in room.seen_by_model("tool")[0]
    assert room.model.requests[0]["tools"] == room.model.requests[1]["tools"]


async def test_a_search_that_matches_nothing_returns_only_names(room):
    await room.start()
    room.model.will(call("find_tools", query="capital Portugal"), say("Lisbon."))

    await room.ana.asks("go")

    assert room.seen_by_model("tool")[0].startswith("Nothing matches")
    assert len(room.seen_by_model("tool")[0]) < 400


async def test_the_gate_judges_the_inner_call(room, any_backend):
    await room.start()
    inner = {"name": "delete_file", "arguments": {"path": "a"}}
    room.model.will(call("use_tool", name="use_tool", arguments=inner), call("use_tool", **inner))
    room.ben.says("go")

    await room.ben.is_asked("May I run delete_file?")

    assert room.seen_by_model("tool") == ["Error: Name the tool itself, not use_tool."]
