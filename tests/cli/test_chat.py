"""`greenroom chat`, `files add` and `serve`, as scripts use them."""

import asyncio
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fakes.host import until
from tests.fakes.model import call, pause, say


async def test_the_version_and_help_need_no_settings(greenroom, monkeypatch):
    monkeypatch.setenv("GREENROOM_ACCESS", "wrong")
    assert re.fullmatch(r"greenroom \d+\.\d+\.\d+\n", (await greenroom.run("--version")).out)
    assert "doctor" in (await greenroom.run("--help")).out


@pytest.mark.parametrize("command", [["serve"], ["chat", "Hi"], ["doctor"], ["setup"]])
async def test_a_wrong_setting_stops_every_command_with_one_line(greenroom, monkeypatch, command):
    monkeypatch.setenv("GREENROOM_ACCESS", "wrong")
    ended = await greenroom.run(*command)
    assert ended.status == 1
    assert ended.err == "greenroom: GREENROOM_ACCESS: it should be 'invite' or 'open'\n"


async def test_chat_answers_once_and_remembers(greenroom, model):
    model.will(say("Hello, **Ana**."), say("You are Ana."))
    first = await greenroom.run("chat", "I am Ana")
    assert (first.status, first.out, first.err) == (0, "Hello, **Ana**.\n", "")
    second = await greenroom.run("chat", given=b"Who am I?")
    assert (second.out, second.err) == ("You are Ana.\n", "")
    assert "I am Ana" in str(model.requests[-1]) and "Who am I?" in str(model.requests[-1])


async def test_an_empty_message_is_refused(greenroom):
    ended = await greenroom.run("chat")
    assert ended.status == 1 and "nothing to send" in ended.err


async def test_without_a_model_it_says_how_to_connect_one(greenroom):
    assert "greenroom setup" in (await greenroom.run("chat", "Hi")).out
    assert "/stop" in (await greenroom.run("chat", "/help")).out


async def test_a_reply_cannot_steer_the_terminal(greenroom, model):
    model.will(say("a\x1b]0;title\x07b"))
    assert (await greenroom.run("chat", "Hi")).out == "a\\x1b]0;title\\x07b\n"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
async def test_with_no_terminal_it_serves_until_a_signal(greenroom, number):
    service = await greenroom.start()
    await service.prints("No model is connected")
    await service.prints("Greenroom is running")
    service.process.send_signal(number)
    assert (await service.ended()).status == 0
    assert not (greenroom.data_dir / "terminal.sock").exists()


async def test_a_second_service_is_refused(greenroom):
    await greenroom.serve()
    ended = await greenroom.run("serve")
    assert ended.status == 1 and len(ended.err.splitlines()) == 1


async def test_chat_beside_a_service_loads_none_of_it(greenroom, model):
    await greenroom.serve()
    command = [sys.executable, "-X", "importtime", "-m", "bot", "chat", "Hi"]
    ended = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)
    assert "You said" in ended.stdout
    assert not re.search(r"aiohttp|sqlalchemy|prompt_toolkit|pydantic_settings", ended.stderr)


@pytest.mark.parametrize("beside_a_service", [True, False])
async def test_two_chats_at_once_each_get_their_own_answer(greenroom, model, beside_a_service):
    if beside_a_service:
        await greenroom.serve()
    go_on = asyncio.Event()
    model.will(pause(go_on, say("One.")), say("Two."))
    first = await greenroom.start("chat", "First")
    await until(lambda: model.in_flight)
    second = await greenroom.start("chat", "Second")
    assert "/stop" in (await greenroom.run("chat", "/help")).out
    go_on.set()
    assert [(await chat.ended()).out for chat in (first, second)] == ["One.\n", "Two.\n"]


async def test_chat_carries_on_when_the_service_is_killed(greenroom, model):
    service = await greenroom.serve()
    model.will(pause(asyncio.Event(), say("Lost.")), say("Here after all."))
    chat = await greenroom.start("chat", "Hi")
    await until(lambda: model.in_flight)
    service.process.kill()
    assert (await chat.ended()).out == "Here after all.\n"


async def test_an_answer_nobody_waited_for_is_shown_next_time(greenroom, model):
    await greenroom.serve()
    go_on = asyncio.Event()
    model.will(pause(go_on, say("Late.")), say("Fresh."))
    chat = await greenroom.start("chat", "Hi")
    await until(lambda: model.in_flight)
    chat.process.kill()
    await chat.ended()
    go_on.set()
    ended = await greenroom.run("chat", "Again")
    assert (ended.out, ended.err) == ("Fresh.\n", "Earlier: Late.\n")


async def test_an_interrupt_stops_the_turn(greenroom, model):
    model.will(pause(asyncio.Event(), say("Never.")), say("Next."))
    chat = await greenroom.start("chat", "Hi")
    await until(lambda: model.in_flight)
    chat.process.send_signal(signal.SIGINT)
    assert (await chat.ended()).status == 130
    assert (await greenroom.run("chat", "Again")).out == "Next.\n"
    assert len(model.requests) == 2


async def test_files_go_in_and_come_back(any_backend, greenroom, model):
    Path("trip/days").mkdir(parents=True)
    Path("trip/days/one.csv").write_text("a,b\n")
    Path("note 1.txt").write_text("Hi")
    added = await greenroom.run("files", "add", "trip", "note 1.txt")
    assert "trip/days/one.csv" in added.out and "note 1.txt" in added.out
    model.will(call("send_file", path="trip/days/one.csv"), say("There."))
    saved = re.search("File saved: (.*)", (await greenroom.run("chat", "Send it")).out)
    assert Path(saved[1]).read_text() == "a,b\n"


async def test_a_missing_file_is_named(greenroom):
    ended = await greenroom.run("files", "add", "nothing.csv")
    assert ended.status == 1 and "nothing.csv: No such file" in ended.err


async def test_an_approval_outlives_the_process_and_binds_one_prompt(any_backend, greenroom, model):
    async def ask_for(command):
        model.will(call("shell", command=command))
        asked = await greenroom.run("chat", "Go")
        assert command in asked.out
        return re.search(r"greenroom chat --approve (\w+)", asked.out)[1]

    await greenroom.run("chat", "/mode safe")
    withdrawn = await ask_for("echo first$((1+1))")
    code = await ask_for("echo second$((1+1))")
    assert (await greenroom.run("chat", "--approve", withdrawn)).status == 1
    model.will(say("It ran."))
    approved = await greenroom.run("chat", "--approve", code)
    assert (approved.status, approved.out) == (0, "It ran.\n")
    assert "second2" in str(model.requests[-1]) and "first2" not in str(model.requests[-1])
    assert (await greenroom.run("chat", "--approve")).status == 1

    await ask_for("echo third$((1+1))")
    model.will(say("As you wish."))
    assert (await greenroom.run("chat", "--deny")).out == "As you wish.\n"
    assert "third2" not in str(model.requests[-1])
