"""Turns that a schedule starts, and the tools that make schedules."""

import asyncio
import sqlite3
from contextlib import closing

from tests.fakes.model import call, calls, pause, say
from tests.room import eventually


def use(name, /, **arguments):
    return call("use_tool", name=name, arguments=arguments)


async def test_a_post_is_context_once_for_everyone_in_its_chat_and_nowhere_else(room, clock):
    await room.ana.asks("/schedule add 8am | list the news | to: telegram:-100")
    room.model.will(say("1. Rain\n2. Strike"))
    await clock.strikes("2030-01-07 08:00")
    await room.ben.in_group().hears("Strike")

    assert "Strike" in await room.ben.in_group().asks("expand item 2")
    assert "Strike" not in await room.ben.in_group().asks("thanks")
    assert "Strike" in await room.cleo.in_group().asks("expand item 2")
    assert "Strike" not in await room.ben.asks("expand item 2")
    assert "Strike" not in await room.ana.asks("expand item 2")


async def test_a_run_has_its_persona_and_its_bill_and_shows_only_its_answer(room, clock):
    await room.start(telegram__streaming="edit")
    await room.ana.asks("/schedule add 8am | @chef plan dinner", expecting="Persona: chef")
    looking = calls(say("Let me look."), call("find_tools", query="goals"))
    room.model.will(pause(slow := asyncio.Event(), looking, after="Hm. "), say("Soup."))
    await clock.strikes("2030-01-07 08:00")
    await asyncio.sleep(1.2)  # long enough for a preview
    slow.set()

    assert (await room.ana.hears()).text == "Soup."
    assert room.app.casting.get("chef").prompt in room.seen_by_model("system")[0]
    assert "1" in (await room.ana.asks("/usage")).partition("By schedule")[2]
    assert "2." not in await room.ana.asks("/conversations")


async def test_a_shared_run_asks_its_creator_and_stays_shared_after_a_restart(room, clock):
    await room.ana.asks("/remind daily 9pm | my secret pills")
    await room.ana.asks("/mode safe")
    greeting = await room.ben.asks("/start")
    await room.ana.asks("/schedule add 8am | report | to: Ben")
    room.model.will(use("list_schedules"), say("Nothing to report."))
    await clock.strikes("2030-01-07 08:00")
    prompt = await room.ana.is_asked("Schedule 2 asks")
    await room.ana.asks("/help")
    await room.settled()

    await room.start()
    await room.ana.presses("Approve", prompt)

    await room.ben.hears("Nothing to report.")
    assert room.ben.transcript == [greeting, "Nothing to report."]
    assert room.seen_by_model("tool") == ["You have no schedules here."]


async def test_an_approval_that_lapses_fails_the_run(room, clock):
    await room.start(limits__approval_hours=0.00003)
    await room.ana.asks("/mode safe")
    await room.ana.asks("/schedule add hourly | report")
    room.model.will(use("list_schedules"), say("Second run."))
    await clock.strikes("2030-01-07 08:00")
    await room.ana.hears("Expired")

    await clock.strikes("2030-01-07 09:00")

    assert await clock.runs_ended(2) == ["failed", "sent"]


async def test_stop_and_remove_end_a_run(room, clock):
    await room.ana.asks("/schedule add hourly | think")
    room.model.will(*[pause(asyncio.Event(), say("never"))] * 2)
    await clock.strikes("2030-01-07 08:00")
    await eventually(lambda: room.model.requests)
    assert await room.ana.asks("/stop") == "Stopped."
    assert await clock.runs_ended(1) == ["stopped"]

    await clock.strikes("2030-01-07 09:00")
    await eventually(lambda: len(room.model.requests) == 2)
    assert "Removed" in await room.ana.asks("/schedule remove 1")
    await room.settled()


async def test_a_run_works_in_its_creators_workspace(room, any_backend, clock):
    await room.start()
    await room.ana.asks("/sh echo kale > list.txt")
    await room.ana.asks("/schedule add 8am | read my list | to: telegram:-100")
    room.model.will(call("read_file", path="list.txt"), say("Buy kale."))
    await clock.strikes("2030-01-07 08:00")

    await room.ben.in_group().hears("Buy kale.")
    assert "kale" in room.seen_by_model("tool")[0]


async def test_the_model_schedules_what_the_prompt_showed(room, clock):
    room.model.will(
        call("find_tools", query="set a reminder"),
        use("add_schedule", when="at 8", text="bins", kind="reminder"),
        use("add_schedule", when="tomorrow 8pm", text="bins", kind="reminder"),
        say("Set."),
    )
    room.ana.says("remind me about the bins")
    prompt = await room.ana.is_asked("Schedule this?")
    assert "bins" in prompt.text and "Tue 2030-01-08 20:00" in prompt.text
    assert not room.query("SELECT 1 FROM schedule")

    await room.settled()
    clock.set("2030-01-08 06:00")
    with closing(sqlite3.connect(room.data_dir / "greenroom.db")) as database, database:
        database.execute("UPDATE journal SET at = at - 23 * 3600")
    await room.ana.presses("Approve", prompt)

    await room.ana.hears("Set.")
    found, question, added = room.seen_by_model("tool")
    assert "add_schedule" in found and "08:00 or 20:00" in question
    assert "Tue 2030-01-08 20:00" in added


async def test_tools_edit_and_remove_after_asking(room, clock):
    await room.ana.asks("/remind daily 9am | bins")
    room.model.will(
        use("edit_schedule", number=1, when="fridays 7pm"),
        use("control_schedule", number=1, action="remove"),
        use("list_schedules", number=1),
        say("Moved."),
    )
    room.ana.says("change it")
    await room.ana.presses("Approve", await room.ana.is_asked("Fri 2030-01-25 19:00"))
    await room.ana.presses("Deny", await room.ana.is_asked("Remove schedule 1?"))

    await room.ana.hears("Moved.")
    assert "When: fridays 7pm" in room.seen_by_model("tool")[-1]


async def test_tools_obey_the_rule_for_commands(room, clock):
    add = use("add_schedule", when="daily 9am", text="x", kind="task")
    room.model.will(add, say("I may not."))
    await room.ben.asks("schedule it", expecting="I may not.")
    assert "Only an admin" in room.seen_by_model("tool")[-1]

    await room.ana.asks("/allow schedule")
    room.model.will(add, say("No longer."))
    room.ben.says("and now?")
    prompt = await room.ben.is_asked()
    await room.ana.asks("/allow schedule off")
    await room.ben.presses("Approve", prompt)

    await room.ben.hears("No longer.")
    assert not room.query("SELECT 1 FROM schedule")


async def test_a_run_cannot_breed_even_unasked(room, clock):
    await room.ana.asks("/mode yolo")
    await room.ana.asks("/schedule add hourly | multiply")
    room.model.will(
        use("add_schedule", when="every minute", text="multiply", kind="task"),
        use("control_schedule", number=1, action="pause"),
        say("Done watching."),
    )
    await clock.strikes("2030-01-07 08:00")

    await room.ana.hears("Done watching.")
    assert room.query("SELECT id, state FROM schedule") == [(1, "paused")]


async def test_a_runs_files_go_with_its_answer_while_its_creator_may_post_there(
    room, any_backend, clock
):
    await room.start()
    greeting = await room.cleo.asks("/start")
    await room.ben.asks("/sh echo kale > list.txt")
    await room.ana.asks("/promote telegram:2", expecting="now an admin")
    await room.ben.asks("/schedule add hourly | send the list | to: Cleo", expecting="Scheduled")
    send = call("send_file", path="list.txt")
    room.model.will(send, say("Here."), pause(slow := asyncio.Event(), send), say("Again."))
    await clock.strikes("2030-01-07 08:00")
    assert await room.cleo.gets_file() == ("list.txt", b"kale\n")
    await clock.runs_ended(1)

    await clock.strikes("2030-01-07 09:00")
    await eventually(lambda: len(room.model.requests) == 3)
    await room.ana.asks("/demote Ben", expecting="now a member")
    slow.set()

    await room.ben.hears("This failed")
    assert room.cleo.transcript == [greeting, "<file>", "Here."]
    assert "<file>" not in room.ben.transcript


async def test_a_failure_is_told_without_advice_and_not_to_a_group_that_it_left(room, clock):
    await room.start(limits__steps=1)
    await room.ana.in_group().asks("/schedule add hourly | news")
    await room.ana.asks("/schedule edit 1 | my test results | to: here", expecting="is changed")
    room.model.will(use("list_goals"))
    await clock.strikes("2030-01-07 08:00")

    assert "It stopped after 1 steps.\n" in (await room.ana.hears("my test results")).text
    assert len(room.ana.in_group().transcript) == 1
