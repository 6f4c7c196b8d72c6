"""Cron against crontab(5), and every kind of rule across both clock changes."""

import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from bot.schedule.rules import Cron, Quiet, next_due
from bot.schedule.words.grammar import read_when

NEW_YORK = ZoneInfo("America/New_York")  # forward on 2030-03-10, back on 2030-11-03


def runs(written, start, count=3, quiet=None):
    now = datetime.fromisoformat(start).replace(tzinfo=NEW_YORK)
    rule, moment, found = read_when(written, now), now.timestamp(), []
    for _ in range(count):
        moment = next_due(rule, quiet, moment, NEW_YORK)
        found.append(f"{datetime.fromtimestamp(moment, NEW_YORK):%a %d %H:%M %Z}")
    return ", ".join(found).replace(" EST", "")


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("0 9 * * sun-thu", "Thu 10 09:00, Sun 13 09:00, Mon 14 09:00"),
        ("0 9 * * fri-sun", "Fri 11 09:00, Sat 12 09:00, Sun 13 09:00"),
        ("0 9 * * mon-fri/2", "Fri 11 09:00, Mon 14 09:00, Wed 16 09:00"),
        ("0 9 * * */2", "Thu 10 09:00, Sat 12 09:00, Sun 13 09:00"),
        ("0 9 13 * fri", "Fri 11 09:00, Sun 13 09:00, Fri 18 09:00"),
        ("0 9 */2 * fri", "Fri 11 09:00, Fri 25 09:00, Fri 01 09:00"),
        ("0 9 30 2 mon", "Mon 04 09:00, Mon 11 09:00, Mon 18 09:00"),
        ("0 9 29 feb *", "Sun 29 09:00, Fri 29 09:00, Wed 29 09:00"),
        ("0 9 * * *", "Thu 10 09:00, Fri 11 09:00, Sat 12 09:00"),
        ("@weekly", "Sun 13 00:00, Sun 20 00:00, Sun 27 00:00"),
    ],
)
def test_it_means_what_the_manual_says(expression, expected):
    assert runs(expression, "2030-01-09 09:00") == expected


@pytest.mark.parametrize(
    ("written", "start", "expected"),
    [
        ("daily 02:30", "03-09 00:00", "Sat 09 02:30, Sun 10 03:30 EDT, Mon 11 02:30 EDT"),
        ("daily 01:30", "11-02 00:00", "Sat 02 01:30 EDT, Sun 03 01:30 EDT, Mon 04 01:30"),
        ("every 1d", "03-08 09:00", "Sat 09 09:00, Sun 10 09:00 EDT, Mon 11 09:00 EDT"),
        ("every 2 days 01:30", "11-01 00:00", "Fri 01 01:30 EDT, Sun 03 01:30 EDT, Tue 05 01:30"),
        ("every 24h", "03-08 09:00", "Sat 09 09:00, Sun 10 10:00 EDT, Mon 11 10:00 EDT"),
        ("0 * * * *", "11-03 00:30", "Sun 03 01:00 EDT, Sun 03 01:00, Sun 03 02:00"),
        ("0 * * * *", "03-10 00:30", "Sun 10 01:00, Sun 10 03:00 EDT, Sun 10 04:00 EDT"),
    ],
)
def test_clock_changes(written, start, expected):
    assert runs(written, f"2030-{start}") == expected


def test_quiet_hours_span_midnight():
    found = runs("every 2 hours", "2030-01-09 18:00", quiet=Quiet(22 * 60, 8 * 60))
    assert found == "Wed 09 20:00, Thu 10 08:00, Thu 10 10:00"


def random_field(chance, low, high):
    """As written, and the values that it stands for."""
    if chance.random() < 0.5:
        step = chance.choice([1, 1, 2, 3, 7])
        return "*" if step == 1 else f"*/{step}", set(range(low, high + 1, step))
    parts, values = [], set()
    for _ in range(chance.randint(1, 3)):
        first, last = sorted(chance.choices(range(low, high + 1), k=2))
        step = chance.randint(1, 3)
        last = chance.choice([first, last])
        parts.append(str(first) if first == last else f"{first}-{last}/{step}")
        values |= set(range(first, last + 1, step))
    return ",".join(parts), values


@pytest.mark.parametrize(
    ("zone", "start"),
    [
        ("America/New_York", "2030-03-08"),
        ("America/New_York", "2030-11-01"),
        ("Australia/Lord_Howe", "2030-04-05"),  # by half an hour
        ("Australia/Lord_Howe", "2030-10-04"),
        ("America/Santiago", "2030-04-05"),  # at midnight
        ("America/Santiago", "2030-09-06"),
        ("Asia/Kathmandu", "2031-12-30"),
    ],
)
def test_cron_agrees_with_looking_at_every_minute(zone, start):
    chance, zone = random.Random(start), ZoneInfo(zone)
    begin = int(datetime.fromisoformat(start).replace(tzinfo=UTC).timestamp())
    end = begin + 4 * 86400
    minutes = [(at, datetime.fromtimestamp(at, zone)) for at in range(begin, end + 7200, 60)]
    shown = {wall.replace(tzinfo=None) for _, wall in minutes}
    # A time that the clocks skip comes as long after the change as it would have.
    shift = minutes[-1][1].utcoffset() - minutes[0][1].utcoffset()
    walls = ((at, wall.replace(tzinfo=None) - max(shift, timedelta())) for at, wall in minutes)
    skipped = [(at, wall) for at, wall in walls if wall not in shown and at > begin + 7200]

    for _ in range(15):
        spans = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 7))
        written, values = zip(*(random_field(chance, *span) for span in spans), strict=True)
        is_wild = [field.startswith("*") for field in written]

        def matches(wall, values=values, is_wild=is_wild):
            if wall.minute not in values[0] or wall.hour not in values[1]:
                return False
            days = wall.day in values[2], any(wall.isoweekday() % 7 == d % 7 for d in values[4])
            return wall.month in values[3] and (all if is_wild[2] or is_wild[4] else any)(days)

        fixed = [(at, wall) for at, wall in minutes if not wall.fold] + skipped
        candidates = minutes if is_wild[0] or is_wild[1] else fixed
        expected = sorted({at for at, wall in candidates if begin < at < end and matches(wall)})
        rule = Cron((" ".join(written),))
        for moment in [begin, *chance.sample(expected, min(8, len(expected)))] + [
            chance.uniform(begin + 2 * 86400 - 36000, begin + 2 * 86400 + 28800) for _ in range(20)
        ]:
            following = next((at for at in expected if at > moment), end)
            assert min(rule.after(moment, zone) or end, end) == following, written
