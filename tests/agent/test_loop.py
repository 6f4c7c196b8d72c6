import itertools
import json

import pytest

from tests.fakes.model import call, cut, fail, raw_call, say, too_long
from tests.room import MODEL_KEY


async def test_history_survives_a_restart_and_each_prompt_extends_the_last(room, any_backend):
    await room.start()
    await room.ben.asks("my name is Ben")
    await room.ben.asks("I like tea")
    await room.settled()
    await room.start()
    await room.ben.asks("who am I?")

    for earlier, later in itertools.pairwise(room.model.requests):
        assert later["tools"] == earlier["tools"]
        assert later["messages"][:-2] == earlier["messages"]
    assert len(room.model.raw_requests[0]) < 5000


@pytest.mark.parametrize(
    ("mistake", "complaint"),
    [
        (raw_call("read_file", '{"path": '), "Bad arguments for read_file"),
        (raw_call("read_file", ""), "missing required field `path`"),
        (call("read_file", path=["a"]), "Expected `str`, got `array`"),
        (call("shell", command="ls", approved=True), "unknown field `approved`"),
        (call("set_mode", mode="yolo"), "There is no tool 'set_mode'"),
        (call("read_file", path="missing.txt"), "missing.txt"),
        (call("send_file", path="/etc/passwd"), "Error"),
        (too_long(call("write_file", path="a", content="half")), "Not run"),
    ],
)
async def test_a_mistake_goes_back_to_the_model(room, any_backend, mistake, complaint):
    await room.start()
    room.model.will(mistake, say("Sorry."))

    assert await room.ben.asks("go") == "Sorry."
    assert complaint in room.seen_by_model("tool")[0]


async def test_a_persona_cannot_use_a_tool_it_was_not_given(room, any_backend):
    folder = room.data_dir / "personas" / "reader"
    folder.mkdir(parents=True)
    (folder / "persona.md").write_text("---\nname: Reader\ntools: [files]\n---\nYou read.")
    await room.start()
    await room.ana.asks("/persona reader")
    room.model.will(call("shell", command="ls"), say("I cannot."))

    assert await room.ana.asks("go") == "I cannot."
    assert room.seen_by_model("tool") == ["Error: The persona Reader may not use the code tools."]
    assert "shell" not in json.dumps(room.model.requests[0]["tools"])


async def test_without_a_sandbox_its_tools_are_not_offered_or_run(room):
    await room.start()
    room.model.will(call("shell", command="ls"), say("I cannot."))

    assert await room.ana.asks("go") == "I cannot."
    assert "shell" not in json.dumps(room.model.requests[0].get("tools"))
    assert "cannot run code" in room.seen_by_model("system")[0]
    assert "GREENROOM_SANDBOX__BACKEND" in await room.ana.asks("/sh ls")


async def test_a_turn_ends_at_the_step_limit(room, any_backend):
    await room.start(limits__steps=3)
    room.model.will(*[call("read_file", path="a")] * 3, say("Going on."))

    assert "after 3 steps" in await room.ben.asks("go")
    assert await room.ben.asks("continue") == "Going on."


async def test_passing_faults_are_retried(room):
    await room.start()
    room.model.will(fail(429, retry_after=0), cut("Half a th"), say("A whole thought."))

    assert await room.ben.asks("think") == "A whole thought."


async def test_a_secret_that_the_model_repeats_is_hidden(room):
    await room.start()
    room.model.will(say(f"It is {MODEL_KEY} and {room.telegram.token}"))

    assert await room.ben.asks("the keys?") == "It is [hidden] and [hidden]"


async def test_empty_and_cut_off_replies_are_explained(room):
    await room.start()
    room.model.will(say(" "), too_long(say("It began")))

    assert "empty reply" in await room.ben.asks("one")
    assert await room.ben.asks("two") == "It began"
    await room.ben.hears("length limit")


async def test_a_history_too_long_for_the_model_loses_its_oldest_turns(room):
    await room.start()
    room.model.context_bytes = 9000
    for number in range(12):
        assert f"note{number}" in await room.ben.asks(f"note{number} " + "x" * 500)
    await room.settled()
    await room.start()
    before = room.model.requests[-1]["messages"]

    await room.ben.asks("and now?")

    assert "note0 " not in json.dumps(before)
    assert room.model.requests[-1]["messages"][: len(before)] == before
    assert len(room.query("SELECT 1 FROM journal")) == 26


async def test_with_no_model_it_says_how_to_connect_one_and_commands_work(room, any_backend):
    await room.start(model__base_url="", model__name="", model__api_key="")
    assert "greenroom setup" in room.app.notices[0]

    room.ben.sends("a.txt", b"kept", "what is this?")
    await room.ben.hears("greenroom setup")
    await room.ana.asks("/mode yolo telegram:2")

    assert await room.ben.asks("/sh cat a.txt") == "kept"


async def test_one_huge_paste_does_not_cost_the_history(room):
    await room.start()
    await room.ben.asks("my dog is Rex")
    room.model.context_bytes = len(room.model.raw_requests[-1]) + 2500

    assert "more than the model" in await room.ben.asks("x " * 2000)
    await room.settled()
    await room.start()
    await room.ben.asks("what is my dog called?", expecting="You said")

    assert [text.splitlines()[-1][:6] for text in room.seen_by_model("user")] == [
        "my dog",
        "what i",
    ]


async def test_a_long_result_is_cut_to_fit_a_small_model(room, any_backend):
    await room.start(model__context_tokens=4096)
    room.model.will(call("shell", command="seq 5000"), say("Counted."))

    assert await room.ben.asks("count") == "Counted."

    (result,) = room.seen_by_model("tool")
    assert result.startswith("1\n2\n")
    assert result.endswith("4999\n5000")
    assert len(result) < 4200
