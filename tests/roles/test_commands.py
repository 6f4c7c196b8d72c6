import asyncio
import sys
import tomllib

import pytest

from tests.fakes.model import fail, pause, say
from tests.room import MODEL_KEY, eventually

NEW_KEY = "gsk_0123456789abcdefghij"


async def greenroom(*arguments, typed=""):
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "bot", *arguments, stdin=pipe, stdout=pipe, stderr=pipe
    )
    return process, b"".join(await process.communicate(typed.encode())).decode()


async def test_an_admin_lists_and_switches_and_it_outlasts_a_restart(room):
    room.model.models += ["openai/large", "small"]
    await room.start()

    listed = await room.ana.asks("/models")
    assert listed.splitlines()[:3] == ["· openai/large", "· small", "▸ test-model"]
    assert "test-model" not in await room.ana.asks("/models LARGE")
    assert "now custom/openai/large" in await room.ana.asks("/model openai/large")
    await room.settled()
    await room.start()
    await room.ben.asks("hello")
    assert await room.ben.asks("/model") == "Model: openai/large"
    await room.ana.asks("/model reset")
    await room.ben.asks("hello")

    assert [request["model"] for request in room.model.requests] == ["openai/large", "test-model"]


async def test_choosing_the_present_model_does_not_put_it_in_the_chain_twice(room):
    await room.start()
    await room.ana.asks("/model test-model")
    room.model.will(fail(400))

    assert "/retry" in await room.ben.asks("hello")
    assert len(room.model.requests) == 1


async def test_a_choice_lapses_when_the_operator_changes_the_model(room):
    room.model.models.append("small")
    await room.start()
    await room.ana.asks("/model small")
    await room.settled()
    await room.start(model__name="newer")

    assert "Model: newer" in await room.ben.asks("/status")


async def test_switching_the_provider_keeps_the_history_and_a_way_back(room, spare):
    await room.start()
    await room.ben.asks("remember 42")
    assert "· groq – no key" in await room.ana.asks("/provider")
    assert "spare-large" in await room.ana.asks("/models spare")

    assert "spare-model" in await room.ana.asks("/provider spare")
    spare.will(fail(400))
    room.model.will(say("The old one."))

    assert await room.ben.asks("what was it?") == "The old one."
    assert "remember 42" in str(spare.requests[0])


async def test_another_role_is_switched_by_itself(room, spare):
    await room.start()

    await room.ana.asks("/model worker spare/spare-large")

    shown = await room.ana.asks("/model")
    assert "chat: test-model" in shown and "worker: spare-large" in shown


async def test_a_model_that_does_not_work_is_not_chosen(room):
    await room.start()
    room.model.will(fail(404, "model_not_found"), say("OK"))

    assert "nothing has changed" in await room.ana.asks("/model misspelt")
    assert "GROQ_API_KEY" in await room.ana.asks("/provider groq")
    assert not room.query("SELECT 1 FROM role_choice")
    assert "is now" in await room.ana.asks("/model an-unlisted-alias")
    assert room.query("SELECT model FROM usage") == [("custom/an-unlisted-alias",)]


async def test_a_slow_provider_holds_up_no_other_command_and_can_be_stopped(room):
    await room.start()
    room.model.will(pause(asyncio.Event(), say("OK")))
    room.ana.says("/model slow")
    await eventually(lambda: room.model.in_flight)

    assert "Model: test-model" in await room.ana.asks("/model")
    assert await room.ana.asks("/stop") == "Stopped."
    await eventually(lambda: room.query("SELECT model FROM usage") == [("custom/slow",)])
    await room.settled()
    assert not room.query("SELECT 1 FROM role_choice")


async def test_members_cannot_switch(room):
    await room.start()

    for command in ("/model small", "/model reset", "/models", "/provider groq"):
        assert "Only an admin" in await room.ben.asks(command)


@pytest.mark.parametrize(
    "command",
    [
        f"/provider groq {NEW_KEY}",
        f"/model {MODEL_KEY}",
        "/model openai/AIzaSyA-0123456789_abcdefg",
        "/models 0123456789abcdef0123456789abcdef",
        "/provider groq key=hunter2hunter2",
    ],
)
async def test_a_key_in_a_command_is_refused_and_not_kept(room, command):
    await room.start()

    assert "set-key" in await room.ana.asks(command)

    await room.settled()
    tables = room.query("SELECT name FROM sqlite_master WHERE type = 'table'")
    kept = [room.query(f'SELECT * FROM "{name}"') for (name,) in tables]
    assert command[-10:] not in str((kept, room.ana.transcript, room.model.requests))


async def test_a_key_from_the_terminal_reaches_the_running_bot_and_no_chat(room):
    await room.start()

    process, printed = await greenroom("set-key", "groq", typed=f"\ufeff{NEW_KEY}\r\n")

    assert process.returncode == 0 and NEW_KEY not in printed
    assert "groq – has a key" in await room.ana.asks("/provider")
    room.model.will(say(NEW_KEY))
    assert await room.ana.asks("the key?") == "[hidden]"


async def test_the_first_key_is_enough_to_start_and_replaces_the_one_from_set_up(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("GREENROOM_DATA_DIR", str(tmp_path))
    file = tmp_path / "greenroom.toml"
    expected = {"model": {"provider": "groq"}, "provider_keys": {"groq": NEW_KEY}}

    for before in ("", '[model]\nprovider = "groq"\napi_key = "old"\n'):
        file.write_text(before)
        await greenroom("set-key", "groq", typed=NEW_KEY)
        assert tomllib.loads(file.read_text()) == expected
    process, _ = await greenroom("set-key", "groq", typed="two words")
    assert process.returncode == 1 and tomllib.loads(file.read_text()) == expected


async def test_the_doctor_checks_every_model_of_every_role(room, spare):
    room.configure(roles__chat="spare", roles__worker="groq", roles__image="spare/painter")

    process, printed = await greenroom("doctor")

    assert process.returncode == 1
    assert "ok    model 2   spare-model" in printed and "ok    image model painter" in printed
    assert "FAIL  worker model groq: Groq needs a key" in printed
    assert len(spare.requests) == 1
