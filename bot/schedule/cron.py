"""Five-field cron, as crontab(5) has it.

APScheduler reads these fields differently (0 is Monday, the two day fields combine with AND, a
weekday's step is ignored) and repeats a job when clocks go back. So it gets plain lists of values
and a calendar without clock changes, and its wall times become instants here.
"""

import functools
import re
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any, NamedTuple

from bot.language import tr
from bot.schedule.errors import ScheduleError

DAY = 86400
WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
LAST_DAY = "l"
MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}

_LONGEST_MONTHS = (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)


class _Field(NamedTuple):
    low: int
    high: int
    names: tuple[str, ...] = ()


_MINUTE, _HOUR, _DAY = _Field(0, 59), _Field(0, 23), _Field(1, 31)
_MONTH, _WEEKDAY = _Field(1, 12, MONTHS), _Field(0, 7, WEEKDAYS)


def next_after(expression: str, moment: float, zone: tzinfo) -> float | None:
    triggers = _triggers(expression)
    if not triggers:
        return None
    minute, hour, *_ = expression.split()
    is_fixed = not (minute.startswith("*") or hour.startswith("*"))
    # Near a clock change, an earlier wall time may still lie ahead.
    offset = min(_offset(moment + shift, zone) for shift in (-DAY, DAY))
    wall = datetime.fromtimestamp(moment, UTC) + offset
    found: list[float] = []
    while True:
        wall = wall.replace(microsecond=0) + timedelta(seconds=1)
        wall = min(trigger.get_next_fire_time(None, wall) for trigger in triggers)
        first, second = (wall.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
        exists = first <= second
        # As in cron(8): a fixed time runs once, and a wildcard follows the clock on the wall.
        instants = [first] if is_fixed else [first, second] if exists else []
        found += [instant for instant in instants if instant > moment]
        if exists and first > moment:
            return min(found)


def _offset(moment: float, zone: tzinfo) -> timedelta:
    return datetime.fromtimestamp(moment, zone).utcoffset() or timedelta()


@functools.lru_cache(256)
def _triggers(expression: str) -> list[Any]:
    from apscheduler.triggers.cron import CronTrigger  # type: ignore[import-untyped]

    minute, hour, day, month, weekday = expression.split()
    months = _values(month, _MONTH)
    longest = max(_LONGEST_MONTHS[number - 1] for number in months)
    days = "last" if day == LAST_DAY else _listed({d for d in _values(day, _DAY) if d <= longest})
    weekdays = ",".join({WEEKDAYS[number % 7] for number in _values(weekday, _WEEKDAY)})
    both = day.startswith("*") or weekday.startswith("*")
    choices = [(days, weekdays)] if both else [(days, "*"), ("*", weekdays)]
    shared = {
        "minute": _listed(_values(minute, _MINUTE)),
        "hour": _listed(_values(hour, _HOUR)),
        "month": _listed(months),
    }
    return [CronTrigger(day=d, day_of_week=w, timezone=UTC, **shared) for d, w in choices if d]


def _listed(values: set[int]) -> str:
    return ",".join(map(str, sorted(values)))


def _values(written: str, field: _Field) -> set[int]:
    values: set[int] = set()
    for part in written.split(","):
        match = re.fullmatch(r"(?:\*|(\w+)(?:-(\w+))?)(?:/([0-9]{1,4}))?", part)
        if not match:
            raise _bad(part, field)
        first, last, step = match.groups()
        low = _number(first, field) if first else field.low
        high = _number(last, field) if last else low if first and not step else field.high
        if field is _WEEKDAY and high == 0 < low:  # fri-sun
            high = 7
        if low > high or int(step or 1) < 1:
            raise _bad(part, field)
        if int(step or 1) > field.high + 1:
            raise ScheduleError(
                tr(
                    "A cron step such as “{part}” starts again when its field does. "
                    "Do you mean an interval, such as “every 90 minutes”?",
                    part=part,
                )
            )
        values.update(range(low, high + 1, int(step or 1)))
    return values


def _number(written: str, field: _Field) -> int:
    if written in field.names:
        return field.names.index(written) + field.low
    if re.fullmatch("[0-9]{1,2}", written) and field.low <= int(written) <= field.high:
        return int(written)
    raise _bad(written, field)


def _bad(part: str, field: _Field) -> ScheduleError:
    return ScheduleError(
        tr(
            "“{part}” does not fit its cron field, which goes from {low} to {high}. "
            "The fields are minute, hour, day, month and weekday.",
            part=part,
            low=field.low,
            high=field.high,
        )
    )
