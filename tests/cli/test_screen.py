"""The chat, with a person at the terminal."""

import asyncio
from pathlib import Path

import pytest

from tests.fakes.host import until
from tests.fakes.model import call, pause, say

CTRL_C, CTRL_D = "\x03", "\x04"


async def opened(greenroom, *arguments):
    terminal = greenroom.open(*arguments)
    await terminal.shows("Ctrl-D leaves")
    await terminal.shows(">")
    return terminal


async def test_a_reply_streams_and_ctrl_c_stops_the_next(greenroom, model):
    go_on = asyncio.Event()
    model.will(pause(go_on, say(" the end."), after="Beginning"), pause(asyncio.Event(), say("No")))
    you = await opened(greenroom, "chat")
    you.types("Tell a story")
    await you.shows("Beginning")
    go_on.set()
    await you.shows("Beginning the end.")
    you.types("Another")
    await until(lambda: len(model.requests) == 2)
    you.presses(CTRL_C)
    await you.shows("Stopped")
    you.presses(CTRL_D)
    assert await you.ended() == 0


@pytest.mark.parametrize("term", ["xterm", "dumb"])
async def test_commands_complete(greenroom, monkeypatch, term):
    monkeypatch.setenv("TERM", term)
    you = await opened(greenroom, "chat")
    you.presses("/hel")
    await you.shows("/help")
    you.types("\t")
    await you.shows("/personas")


async def test_a_file_is_added_and_a_command_approved(any_backend, greenroom, model):
    Path("my data.txt").write_text("forty-two")
    model.will(call("shell", command="cat my*"), say("Read."))
    await greenroom.run("chat", "/mode safe")
    you = await opened(greenroom, "chat")
    you.types("/add my data.txt")
    await you.shows("Saved")
    you.types("Read it")
    await you.answers("[y] Approve  [n] Deny", "y")
    await you.shows("Approved")
    await you.shows("Read.")
    assert "forty-two" in str(model.requests[-1])


async def test_one_message_asks_and_an_open_prompt_is_shown_again(any_backend, greenroom, model):
    model.will(call("shell", command="echo one"), call("shell", command="echo two"), say("Fine."))
    await greenroom.run("chat", "/mode safe")
    you = greenroom.open("chat", "Go")
    await you.answers("[y] Approve", "y")
    await you.shows("echo two")
    await you.answers("[y] Approve", "")
    await you.shows("greenroom chat --approve")
    assert await you.ended() == 0

    you = greenroom.open("chat")
    await you.shows("echo two")
    await you.answers("[n] Deny", "n")
    await you.shows("Fine.")


async def test_beside_a_service_it_only_attaches(greenroom, model):
    service = await greenroom.serve()
    you = await opened(greenroom)
    assert "Attached" in you.seen and "Setting up" not in you.seen
    you.types("Hello")
    await you.shows("You said")
    service.process.terminate()
    await you.shows("the service has stopped")
    assert await you.ended() == 1
