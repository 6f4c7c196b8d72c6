"""/schedule, /remind and /timezone."""

from bot.schedule.desk import MEMBER_QUOTA


async def test_a_reminder_shows_its_next_runs_and_needs_no_model(room, clock):
    reply = await room.ana.asks("/schedule add weekdays 8:30 | remind me to take the *pills*")
    assert reply.endswith(
        "Next (Europe/Lisbon):\nMon 2030-01-07 08:30\nTue 2030-01-08 08:30\nWed 2030-01-09 08:30"
    )

    await clock.strikes("2030-01-07 08:30")

    assert (await room.ana.hears()).text == "⏰ take the *pills*"
    assert not room.model.requests


async def test_chinese_with_a_full_width_bar(room, clock):
    await room.ana.asks("/schedule add 明天下午３点｜提醒我开会", expecting="Tue 2030-01-08 15:00")
    await clock.strikes("2030-01-08 15:00")
    await room.ana.hears("⏰ 开会")
    await room.ana.asks("/schedule list", expecting="no schedules")


async def test_what_is_unclear_stores_nothing(room, clock):
    for command, answer in {
        "/remind at 8 | stretch": "08:00 or 20:00?",
        "/schedule add tomorrow 9am": "Put a bar",
        "/schedule add tomorrow 9am | x | as: nobody": "no such persona",
        "/schedule add tomorrow 9am | x | to: nobody": "Name one person",
        "/schedule add tomorrow 9am | x | to: slack:C1": "slack is not running",
        "/schedule add tomorrow 9am | x | fallback: slack": "/link",
        "/schedule add daily 23:00 | x | quiet: 22-8": "all fall in its quiet hours",
        f"/remind tomorrow 9am | {'x' * 4001}": "4000 characters",
        "/schedule pause 99999999999999999999": "Give the number",
        "/schedule": "This chat is telegram:1",
    }.items():
        assert answer in await room.ana.asks(command)
    assert not room.query("SELECT 1 FROM schedule")


async def test_a_schedules_life(room, clock):
    ana = room.ana
    await ana.asks("/remind daily 9am | ls | wc")
    assert "ls | wc\n    daily 9am → Mon 2030-01-07 09:00" in await ana.asks("/schedule list")
    assert "On which days?" in await ana.asks("/schedule edit 1 10am")
    assert "Mon 2030-01-07 10:00" in await ana.asks("/schedule edit 1 daily 10am")
    assert "When: daily 10am" in await ana.asks("/schedule edit #1 | water the plants")

    await ana.asks("/schedule pause 1")
    await clock.strikes("2030-01-07 10:00")
    assert "paused" in await ana.asks("/schedule show 1")
    assert "Lisbon):\nTue 2030-01-08 10:00" in await ana.asks("/schedule resume 1")

    await ana.asks("/schedule run 1", expecting="⏰ water the plants")
    await clock.runs_ended(1)
    assert (await ana.asks("/schedule history 1", "·")).endswith("\nMon 2030-01-07 10:00 · sent")

    await ana.asks("/schedule remove 1", expecting="Removed")
    await room.start()
    assert "Scheduled as #2" in await ana.asks("/remind daily 9am | another", expecting="#")


async def test_members_need_the_right_and_keep_to_their_own(room, clock):
    await room.ana.asks("/remind daily 9am | Ana's secret")
    for command in ("/schedule list", "/remind 9am | x", "/brief", "/goal x", "/heartbeat 1h"):
        assert "Only an admin" in await room.ben.asks(command)

    await room.ana.asks("/allow schedule")
    assert "another chat" in await room.ben.asks("/remind 9am | x | to: Ana")
    for action in ("show", "pause", "run", "remove", "history", "edit"):
        assert "of yours" in await room.ben.asks(f"/schedule {action} 1")
    for _ in range(MEMBER_QUOTA):
        assert "Scheduled" in await room.ben.asks("/remind daily 9am | x")
    assert "Remove one first" in await room.ben.asks("/remind daily 9am | x")
    assert "secret" not in await room.ben.asks("/schedule list")


async def test_a_group_sees_only_what_was_made_there(room, clock):
    await room.ana.asks("/remind daily 9am | see the doctor")
    await room.ana.in_group().asks("/remind daily 9am | stand-up")

    assert "doctor" not in await room.ana.in_group().asks("/schedule list")
    assert "of yours" in await room.ana.in_group().asks("/schedule show 1")
    assert "stand-up" in await room.ana.asks("/schedule list")


async def test_a_new_zone_moves_what_repeats_and_not_a_one_off(room, clock):
    await room.ana.asks("/remind daily 9am | daily")
    await room.ana.asks("/remind tomorrow 9am | once")

    assert "Do you mean /timezone Asia/Shanghai" in await room.ana.asks("/timezone Shangai")
    assert "Asia/Shanghai: Mon 2030-01-07 15:00" in await room.ana.asks("/timezone 北京")

    await room.settled()
    await room.start()
    listing = await room.ana.asks("/schedule list")
    assert "daily 9am → Tue 2030-01-08 09:00" in listing
    assert "tomorrow 9am → Tue 2030-01-08 17:00" in listing
    assert "[Mon 2030-01-07 15:00 CST]" in await room.ana.asks("what time is it?")
    assert "[Mon 2030-01-07 07:00 WET]" in await room.ben.asks("what time is it?")


async def test_a_ban_pauses_and_forgetme_erases(room, clock):
    await room.ana.asks("/allow schedule")
    await room.ben.asks("/remind daily 9am | marzipan")
    await room.ana.asks("/ban Ben", expecting="is banned")
    await clock.strikes("2030-01-07 09:00")
    await room.ana.asks("/unban telegram:2", expecting="now a member")
    assert "paused" in await room.ben.asks("/schedule list")
    await room.ben.asks("/schedule run 1", expecting="⏰ marzipan")

    room.ben.says("/forgetme")
    await room.ben.presses("Approve", await room.ben.is_asked("Erase"))

    await room.ben.hears("all erased")
    assert room.query("SELECT plan FROM schedule") == [("",)]
    assert not room.query("SELECT 1 FROM schedule_run")


async def test_a_reminder_can_be_said_without_a_bar(room, clock):
    await room.ana.asks("/remind me in 20 minutes to go to the shop", "What: go to the shop\n")
    assert "Tue 2030-01-08 15:00" in await room.ana.asks(
        "/remind 明天下午3点提醒我开会", "What: 开会\n"
    )
    assert "Put a bar" in await room.ana.asks("/remind me to go to bed at 10pm")
    assert "Add a unit" in await room.ana.asks("/heartbeat 15")


async def test_a_monthly_reminder_comes_in_short_months_and_follows_the_zone(room, clock):
    await room.ana.asks("/remind monthly on the 31st 9am | rent", "Thu 2030-02-28 09:00")
    await room.ana.asks("/timezone Paris")
    await room.start()
    await clock.strikes("2030-01-31 08:00")
    await room.ana.hears("⏰ rent")
    assert "Thu 2030-02-28 09:00" in await room.ana.asks("/schedule list")
