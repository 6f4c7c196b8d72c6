"""Each due time fires once, whatever happens to the bot or the chat."""

import asyncio
import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

from bot.app import running
from bot.settings import load_settings
from tests.fakes.model import fail, pause, say
from tests.room import eventually


async def test_a_brief_that_an_outage_missed_arrives_once_and_is_context(room, clock):
    await room.ana.asks("/brief weekdays 08:00", expecting="Mon 2030-01-07 08:00")
    await clock.strikes("2030-01-07 07:59")
    await room.stop()

    clock.set("2030-01-07 08:10")
    room.model.will(say("1. Dentist at ten\n2. Renew the passport"), say("It expires in May."))
    await room.start()
    await room.ana.hears("Renew the passport")
    await room.settled()
    await room.start()

    await room.ana.asks("expand item 2", expecting="It expires in May.")
    (asked,) = room.seen_by_model("user")
    assert "2. Renew the passport" in asked and asked.endswith("expand item 2")
    assert sum("Dentist" in text for text in room.ana.transcript) == 1
    assert "Tue 2030-01-08 08:00" in await room.ana.asks("/schedule list")


async def test_a_long_outage_is_not_backfilled(room, clock):
    await room.ana.asks("/remind every hour | drink")
    await clock.strikes("2030-01-10 12:10")

    assert "(This was due Mon 2030-01-07 08:00.)" in (await room.ana.hears("⏰")).text
    assert "Thu 2030-01-10 13:00" in await room.ana.asks("/schedule list")
    assert await clock.runs_ended(1) == ["sent"]


async def test_a_daily_reminder_fires_once_on_both_clock_change_days(room, clock):
    await room.ana.asks("/remind daily 01:30 | night")
    for eve, day in (("2030-03-30", "2030-03-31"), ("2030-10-26", "2030-10-27")):
        await clock.strikes(f"{eve} 23:00")
        evening = clock.now
        for wall in ("00:30", "01:30", "02:00", "02:30", "03:30"):
            await clock.strikes(f"{day} {wall}")
        assert len(room.query("SELECT 1 FROM schedule_run WHERE at > ?", evening)) == 1


async def test_the_sleeper_wakes_by_itself(room):
    await room.start()
    await room.ana.asks("/remind in 0.6 seconds | now", expecting="⏰ now")


async def test_while_a_run_is_active_a_recurring_schedule_skips(room, clock):
    room.model.will(pause(done := asyncio.Event(), say("Slow answer.")))
    await room.ana.asks("/schedule add every 5 minutes | think")
    await clock.strikes("2030-01-07 07:05")
    await clock.strikes("2030-01-07 07:10", waiting=True)
    assert "not over yet" in await room.ana.asks("/schedule run 1")
    done.set()

    assert await clock.runs_ended(2) == ["sent", "skipped"]
    assert len(room.model.requests) == 1


async def test_while_a_run_is_active_a_one_shot_waits(room, clock):
    room.model.will(pause(done := asyncio.Event(), say("By hand.")), say("On time."))
    await room.ana.asks("/schedule add in 5 minutes | think")
    await room.ana.asks("/schedule run 1")
    clock.set("2030-01-07 07:06")
    await room.ana.asks("/remind in 1 hour | this wakes the sleeper")
    assert len(room.query("SELECT 1 FROM schedule_run")) == 1
    done.set()

    await room.ana.hears("By hand.")
    await room.ana.hears("On time.")


async def test_three_failures_in_a_row_pause_it_and_only_its_owner_hears(room, clock):
    await room.ana.asks("/schedule add hourly | report | to: telegram:-100")
    room.model.will(fail(400, "no"), say("Fine."), *[fail(400, "no")] * 3)
    for count, hour in enumerate(("08", "09", "10", "11", "12"), 1):
        await clock.strikes(f"2030-01-07 {hour}:00")
        await clock.runs_ended(count)

    notice = await room.ana.hears("After 3 failures in a row, I have paused it.")
    assert "/retry" not in notice.text
    assert room.ana.in_group().transcript == ["Fine."]
    assert "paused" in await room.ana.asks("/schedule list")


async def test_being_kicked_from_a_chat_is_a_failure(room, clock):
    group = room.ana.in_group()
    await group.asks("/remind hourly | stand up")
    await room.settled()
    room.telegram.block(group.chat)
    for count, hour in enumerate(("08", "09", "10"), 1):
        await clock.strikes(f"2030-01-07 {hour}:00")
        await clock.runs_ended(count)

    assert "refused" in (await room.ana.hears("paused")).text


async def test_a_moved_chat_is_followed(room, clock):
    await room.ana.asks("/remind hourly | stand up | to: telegram:-5")
    room.telegram.migrate(-5, -1005)
    await clock.strikes("2030-01-07 08:00")

    assert (await room.ben.in_group(-1005).hears()).text == "⏰ stand up\n— Ana"
    assert "To: telegram:-1005" in await room.ana.asks("/schedule show 1")
    assert "stand up" in await room.ben.in_group(-1005).asks("what was that?")


async def test_rights_count_as_they_are_when_it_fires(room, clock):
    await room.ana.asks("/allow schedule")
    await room.ben.asks("/schedule add hourly | think")
    await room.ana.asks("/allow schedule off")
    await clock.strikes("2030-01-07 08:00")

    await room.ben.hears("for admins only now")
    assert not room.model.requests
    await room.ben.asks("/schedule remove 1", expecting="Removed")


async def test_a_schedule_waits_for_its_channel(room, clock):
    await room.ana.asks("/remind in 1 minute | later")
    await room.settled()
    await room.stop()
    clock.set("2030-01-07 07:02")
    async with running(load_settings(), ["terminal"], clock):
        await asyncio.sleep(0.05)
    assert not room.query("SELECT 1 FROM schedule_run")

    await room.start()
    await room.ana.hears("⏰ later")


async def test_each_fires_once_whenever_the_kill_comes(room):
    await room.start()
    for number in range(30):
        what = "remind me to" if number % 2 else "echo"
        await room.ana.asks(f"/schedule add in 1 hour | {what} x{number}x")
    await room.settled()
    await room.stop()

    chance = random.Random(3)
    for round_ in range(2):
        with closing(sqlite3.connect(room.data_dir / "greenroom.db")) as database, database:
            database.execute(
                "UPDATE schedule SET next_due = ? WHERE id % 2 = ?", (time.time(), round_)
            )
        await room.spawn()
        await asyncio.sleep(chance.random() / 30)
        await room.kill()
    await room.start()
    await eventually(lambda: room.query("SELECT count(closed_at) FROM schedule_run") == [(30,)])

    assert room.query("SELECT count(*), min(state), max(state) FROM schedule_run") == [
        (30, "sent", "sent")
    ]
    posts = [text for text in room.ana.transcript if not text.startswith("Scheduled")]
    assert all(any(f"x{number}x" in post for post in posts) for number in range(30))
    assert len(posts) <= 30 + 2  # a kill between a send and its record repeats that one


def test_nothing_is_loaded_until_it_is_needed():
    code = "import bot.app, sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert [name for name in loaded if name.startswith(("apscheduler", "bot.schedule."))] == [
        "bot.schedule.standby"
    ]
