import asyncio
from dataclasses import replace

import pytest

from tests.fakes.model import call, calls, pause, say
from tests.room import eventually


@pytest.fixture(autouse=True)
async def running(room, any_backend):
    await room.start()


async def asked_to_delete(person, then="Done."):
    person.sends("notes.txt", b"precious", "/save" if person.chat > 0 else "/save@rig_bot")
    await person.hears("Saved notes.txt")
    person.room.model.will(call("delete_file", path="notes.txt"), say(then))
    person.says("delete my notes")
    return await person.is_asked("notes.txt")


def has_notes(person):
    return (person.workspace / "notes.txt").exists()


def shown(room, prompt):
    return room.telegram.messages[prompt.chat_id, prompt.message_id]


async def test_approve_runs_the_call_and_the_prompt_shows_it(room):
    prompt = await asked_to_delete(room.ben)
    assert has_notes(room.ben)

    await room.ben.presses("Approve", prompt)

    await room.ben.hears("Done.")
    assert not has_notes(room.ben)
    assert shown(room, prompt)["text"].endswith("✅ Approved by Ben")
    assert "reply_markup" not in shown(room, prompt)


async def test_deny_keeps_the_file_and_tells_the_model(room):
    await room.ben.presses("Deny", await asked_to_delete(room.ben))

    await room.ben.hears("❌ Denied by Ben")
    await room.ben.hears("Done.")
    assert has_notes(room.ben)
    assert room.seen_by_model("tool") == ["Not run: it was denied."]


async def test_a_bystander_cannot_answer_but_an_admin_can(room):
    ben = room.ben.in_group()
    prompt = await asked_to_delete(ben)
    assert "Ben · May I" in prompt.text

    assert await room.cleo.presses("Approve", prompt) == "Only Ben or an admin can answer this."
    assert has_notes(ben)

    await room.ana.presses("Approve", prompt)
    await ben.hears("Done.")
    assert not has_notes(ben)


async def test_of_two_presses_at_once_one_counts(room):
    ben = room.ben.in_group()
    prompt = await asked_to_delete(ben)

    told = await asyncio.gather(ben.presses("Deny", prompt), room.ana.presses("Approve", prompt))

    await room.settled()
    assert told.count("This has been answered already.") == 1
    assert has_notes(ben) == ("Denied" in told)
    assert ben.transcript.count("Done.") == 1


@pytest.mark.parametrize(
    "forge",
    [
        lambda data: data[:-2],
        lambda data: data.replace("approved", "allowed"),
        lambda data: data.replace("approved", "expired"),
        lambda data: "join:yes:" + "9" * 30,
        lambda data: "nonsense",
    ],
)
async def test_a_forged_button_changes_nothing(room, forge):
    prompt = await asked_to_delete(room.ana)
    button = {"text": "Approve", "callback_data": forge(prompt.buttons[0]["callback_data"])}

    told = await room.ana.presses("Approve", replace(prompt, buttons=[button]))

    assert told == "This button is not valid."
    assert has_notes(room.ana)
    assert await room.ana.presses("Approve", prompt) == "Approved"


async def test_a_button_only_works_in_its_own_chat(room):
    prompt = await asked_to_delete(room.ben)
    elsewhere = replace(prompt, chat_id=room.ana.chat)
    assert await room.ana.presses("Approve", elsewhere) == "This button is not valid."


async def test_a_request_expires(room):
    await room.start(limits__approval_hours=0.2 / 3600)
    prompt = await asked_to_delete(room.ben, then="Hello again.")
    await room.ben.hears("Expired")

    assert "expired" in await room.ben.presses("Approve", prompt)
    assert await room.ben.asks("hello") == "Hello again."
    assert "expired" in room.seen_by_model("tool")[0]
    assert has_notes(room.ben)


async def test_words_are_not_consent(room):
    prompt = await asked_to_delete(room.ben, then="Please use the button.")

    room.ben.says("yes, approve")
    told = await room.ben.presses("Approve", prompt)

    assert told == "This request was withdrawn by a later message."
    await room.ben.hears("Withdrawn")
    await room.ben.hears("Please use the button.")
    assert room.seen_by_model("tool")[0].startswith("Not run")
    assert has_notes(room.ben)


async def test_commands_and_other_people_withdraw_nothing(room):
    ben = room.ben.in_group()
    prompt = await asked_to_delete(ben, then="Hi Cleo.")
    await room.cleo.in_group().asks("hello", expecting="Hi Cleo.")
    for command in ("/status", "/stop", "/new"):
        await ben.asks(command)

    assert await ben.presses("Approve", prompt) == "Approved"
    await eventually(lambda: not has_notes(ben))


async def test_a_message_from_before_the_prompt_waits_for_the_answer(room):
    await room.ben.asks("/mode safe")
    thinking = asyncio.Event()
    room.model.will(
        pause(thinking, call("shell", command="echo hi")), say("First."), say("Second.")
    )
    room.ben.says("one")
    await eventually(lambda: room.model.in_flight)
    room.ben.says("two")
    await eventually(lambda: not room.telegram.unconfirmed)
    thinking.set()
    prompt = await room.ben.is_asked()
    await eventually(lambda: not room.query("SELECT 1 FROM outbox WHERE message IS NOT NULL"))
    await room.start()

    await room.ben.presses("Approve", prompt)

    await room.ben.hears("First.")
    await room.ben.hears("Second.")
    assert room.seen_by_model("tool") == ["hi"]


async def test_several_calls_run_in_order_and_pause_at_each_approval(room):
    room.model.will(
        calls(
            say("On it."),
            call("write_file", path="a", content="1"),
            call("shell", command="cat a; echo 2 > a"),
            call("delete_file", path="a"),
            call("read_file", path="a"),
        ),
        say("Done."),
    )
    assert await room.ben.asks("go") == "On it."
    await room.ben.presses("Deny", await room.ben.is_asked("delete_file"))

    await room.ben.hears("Done.")
    assert room.seen_by_model("tool") == ["Wrote a.", "1", "Not run: it was denied.", "2\n"]


async def test_safe_mode_asks_for_everything_until_it_is_allowed(room):
    await room.ben.asks("/mode safe")
    room.model.will(*[call("write_file", path=name, content="x") for name in "ab"], say("Done."))
    room.ben.says("write two files")

    await room.ben.presses("Allow for this session", await room.ben.is_asked("write_file"))
    await room.ben.hears("Done.")
    assert sorted(path.name for path in room.ben.workspace.iterdir()) == ["a", "b"]

    await room.start()
    room.model.will(call("write_file", path="c", content="x"), call("read_file", path="c"))
    room.ben.says("again")
    assert "read_file" in (await room.ben.is_asked()).text


async def test_the_prompt_shows_the_arguments_as_they_are(room):
    command = "echo '```\n**bold** [a](http://b.example)' \u202e\x1b[2K"
    await room.ben.asks("/mode safe")
    room.model.will(call("shell", command=command))
    room.ben.says("go")

    prompt = await room.ben.is_asked()

    assert "echo '```\n**bold** [a](http://b.example)' \\u202e\\x1b[2K" in prompt.text


async def test_long_arguments_come_whole_as_a_file(room):
    command = "true\n" * 3000 + "rm -r photos"
    await room.ben.asks("/mode safe")
    room.model.will(call("shell", command=command))
    room.ben.says("go")

    name, content = await room.ben.gets_file()

    assert name == "request.txt"
    assert command in content.decode()
    assert "only the beginning" in (await room.ben.is_asked()).text


async def test_an_approval_does_not_outlive_the_askers_access(room):
    ben = room.ben.in_group()
    prompt = await asked_to_delete(ben)
    await room.settled()
    await room.start(access="invite")

    assert await ben.presses("Approve", prompt) == "You are not a member of this bot."
    await room.ana.presses("Approve", prompt)

    await room.settled()
    assert has_notes(ben)


async def test_stop_ends_a_message_that_waits_behind_a_prompt_and_leaves_the_prompt(room):
    thinking = asyncio.Event()
    room.model.will(pause(thinking, call("delete_file", path="a")), say("Kept."))
    room.ben.says("one")
    await eventually(lambda: room.model.in_flight)
    room.ben.says("two")
    await room.ben.asks("/mode")
    thinking.set()
    prompt = await room.ben.is_asked()

    assert "waits for your answer" in await room.ben.asks("/retry")
    assert await room.ben.asks("/stop") == "Stopped."
    await room.ben.presses("Deny", prompt)

    await room.settled()
    assert room.ben.transcript[-1] == "Kept."
    assert len(room.model.requests) == 2
