"""/goal, /heartbeat, /brief and /nudge."""

import asyncio
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from tests.fakes.model import call, pause, say
from tests.room import eventually


@pytest.fixture
async def goal(room, clock):
    room.model.will(say("Here is a plan:\n1. **Buy** shoes\n2. Run 5 km\nGood luck."))
    await room.ana.asks("/goal run 10 km by June", expecting="/goal done 1.1")
    await clock.runs_ended(1)


def prompt(room):
    return room.seen_by_model("user")[-1]


async def test_a_goal_is_planned_checked_on_and_finished(room, clock, goal):
    assert await room.ana.asks("/goal done 1.1") == "Steps left: 1"
    assert "no such step" in await room.ana.asks("/goal done 1.9")
    assert "1.3" in await room.ana.asks("/goal step 1 Sign up")
    room.model.will(say("How is the 5 km going?"))
    await clock.strikes("2030-01-07 09:00")
    await room.ana.hears("How is the 5 km going?")
    assert "☑ 1.1 Buy shoes\n☐ 1.2 Run 5 km\n☐ 1.3 Sign up" in prompt(room)

    await room.ana.asks("/goal done 1.2")
    assert "last step" in await room.ana.asks("/goal done 1.3")
    await clock.strikes("2030-01-14 09:00")

    assert "10 km by June\n" not in await room.ana.asks("/goal")
    assert len(room.model.requests) == 2


async def test_a_heartbeat_with_nothing_to_do_asks_no_model(room, clock):
    assert "costs nothing" in await room.ana.asks("/heartbeat 30m")
    await clock.strikes("2030-01-07 12:00")
    assert not room.query("SELECT 1 FROM schedule_run")
    assert "Removed" in await room.ana.asks("/heartbeat off")
    assert not room.model.requests


async def test_a_heartbeat_works_in_silence_and_speaks_when_it_has_news(room, clock, goal):
    await room.ana.asks("/heartbeat 30m", expecting="Quiet hours: 22:00–08:00")
    tick = call("use_tool", name="tick_goal_step", arguments={"goal": 1, "step": 1})
    room.model.will(tick, say("NOTHING_TO_SAY: shoes are chosen"), say("I found a route."))
    await clock.strikes("2030-01-07 08:00")
    assert await clock.runs_ended(2) == ["sent", "silent"]

    await clock.strikes("2030-01-07 08:30")

    assert (await room.ana.hears()).text == "I found a route."
    assert "shoes are chosen" in prompt(room) and "☑ 1.1" in prompt(room)


async def test_a_heartbeat_keeps_quiet_across_midnight_even_when_catching_up(room, clock, goal):
    await room.ana.asks("/schedule edit 1 Sundays 9am")
    await room.ana.asks("/heartbeat 1h | quiet: 23:00-06:00")
    await clock.strikes("2030-01-08 02:00")

    assert "Lisbon):\nTue 2030-01-08 06:00" in await room.ana.asks("/heartbeat")
    assert len(room.query("SELECT 1 FROM schedule_run")) == 1


async def test_a_message_interrupts_a_heartbeat(room, clock, goal):
    await room.ana.asks("/heartbeat 30m")
    room.model.will(pause(asyncio.Event(), say("never")), say("Hello."))
    await clock.strikes("2030-01-07 08:00")
    await eventually(lambda: room.model.in_flight)

    assert await room.ana.asks("hi") == "Hello."
    assert await clock.runs_ended(2) == ["sent", "stopped"]


async def test_a_brief_draws_on_goals_and_schedules_unless_others_read_it(room, clock, goal):
    await room.ana.asks("/remind 3pm | dentist")
    await room.ana.asks("/remind friday 3pm | haircut")
    room.model.will(say("Yours."), say("Theirs."))

    await room.ana.asks("/brief", expecting="Yours.")
    assert "☐ 1.2 Run 5 km" in prompt(room) and "Mon 2030-01-07 15:00 dentist" in prompt(room)
    assert "haircut" not in prompt(room)

    await room.ana.asks("/brief 7:30 | the weather | to: telegram:-100")
    await clock.strikes("2030-01-07 07:30")
    await room.ana.in_group().hears("Theirs.")
    assert "weather" in prompt(room)
    assert "dentist" not in prompt(room) and "km" not in prompt(room)


async def test_a_second_brief_replaces_the_first(room, clock):
    await room.ana.asks("/brief 8:00")
    assert "#1 is changed" in await room.ana.asks("/brief weekdays 9:00")
    assert "Removed" in await room.ana.asks("/brief off")


async def test_a_nudge_comes_after_a_silence_and_does_not_nag(room, clock):
    def in_days(days):
        return f"{datetime.fromtimestamp(start + days * 86400, ZoneInfo('Europe/Lisbon')):%F %R}"

    start = clock.now = time.time() - 86400  # the journal keeps real time
    await room.ana.asks("/nudge 3 days")
    await room.ana.asks("my exam is on Friday")
    room.model.will(say("How did the exam go?"))

    await clock.strikes(in_days(3.1))
    assert len(room.model.requests) == 1
    await clock.strikes(in_days(6.1))
    await room.ana.hears("How did the exam go?")
    assert "my exam is on Friday" in prompt(room)
    await clock.strikes(in_days(9.1))
    assert await clock.runs_ended(1) == ["sent"]
    assert len(room.query("SELECT 1 FROM schedule_run")) == 1


async def test_a_nudge_to_keep_in_touch_with_somebody(room, clock):
    await room.ana.asks("/nudge Sundays 6pm | Mum")
    await room.ana.asks("/nudge every 2 weeks | Tom", expecting="#2")
    await clock.strikes("2030-01-13 18:00")

    assert (await room.ana.hears("keep in touch")).text.endswith("Mum")
    assert "#1 Mum" in await room.ana.asks("/nudge off | mum")


async def test_a_mistyped_goal_command_is_no_new_goal(room, clock, goal):
    for slip in ("done 1.1 1.2", "remove 1", "undo 1", "1"):
        assert "ticks off a step" in await room.ana.asks(f"/goal {slip}")
    assert len(room.query("SELECT 1 FROM schedule")) == 1


async def test_a_brief_and_a_nudge_know_memories_in_any_language_but_only_in_private(room, clock):
    await room.ana.asks("/memory add 周四要去看牙医")
    await room.ana.asks("/memory add Mum has a new puppy")
    await room.ana.asks("/memory profile city: Porto")
    for number, (command, is_told) in enumerate(
        {
            "/brief daily 8am": "牙医",
            "/nudge daily 8am": "牙医",
            "/nudge daily 8am | Mum": "puppy",
            "/brief daily 8am | Mum | to: telegram:-100": "",
            "/nudge daily 8am | Mum | to: telegram:-100": "",
        }.items(),
        1,
    ):
        await room.ana.asks(command, expecting="Scheduled")
        await room.ana.asks(f"/schedule run {number}", expecting="Started")
        await clock.runs_ended(number)

        if is_told:
            assert is_told in prompt(room) and "Porto" in prompt(room)
        else:
            assert not any(word in prompt(room) for word in ("牙医", "puppy", "Porto"))
            assert "search_memory" not in str(room.model.requests[-1]["tools"])
