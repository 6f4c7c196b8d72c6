"""When a schedule is due. Instants are Unix seconds."""

import calendar
import itertools
from datetime import date, datetime, time, timedelta, tzinfo

from msgspec import Struct

from bot.schedule import cron

QUIET_SPELLS_TRIED = 400


class Once(Struct, frozen=True, tag="once"):
    at: float

    def after(self, moment: float, _: tzinfo) -> float | None:
        return self.at if self.at > moment else None


class Every(Struct, frozen=True, tag="every"):
    """Elapsed time, whatever the clocks do."""

    seconds: int
    start: float

    def after(self, moment: float, _: tzinfo) -> float | None:
        return self.start + (max(0, moment - self.start) // self.seconds + 1) * self.seconds


class EveryDays(Struct, frozen=True, tag="days"):
    """The same times on the wall, every so many days."""

    days: int
    firsts: tuple[datetime, ...]  # without a zone

    def after(self, moment: float, zone: tzinfo) -> float | None:
        return min(self._after(first, moment, zone) for first in self.firsts)

    def _after(self, first: datetime, moment: float, zone: tzinfo) -> float:
        passed = (datetime.fromtimestamp(moment, zone).date() - first.date()).days
        wall = first.replace(tzinfo=zone) + timedelta(max(0, passed - 1) // self.days * self.days)
        while wall.timestamp() <= moment:
            wall += timedelta(self.days)
        return wall.timestamp()


class EveryMonths(Struct, frozen=True, tag="months"):
    """A month that is too short for a day has its last instead, which cron cannot say."""

    months: int
    first: date  # any day of a month in which it runs
    days: tuple[int, ...]
    minutes: tuple[int, ...]
    weekday: int | None = None  # moves each day back to this weekday: 7 makes the month's first

    def after(self, moment: float, zone: tzinfo) -> float | None:
        today = datetime.fromtimestamp(moment, zone)
        passed = (today.year - self.first.year) * 12 + today.month - self.first.month
        later = itertools.count(passed - passed % self.months, self.months)
        months = (self._in(months_later(self.first, count), zone) for count in later)
        return next(due for month in months for due in month if due > moment)

    def _in(self, month: date, zone: tzinfo) -> list[float]:
        days = [_day_of(month, day) for day in self.days]
        if self.weekday is not None:
            days = [day - timedelta((day.isoweekday() - self.weekday) % 7) for day in days]
        walls = (at_minute(day, minute) for day in days for minute in self.minutes)
        return sorted(wall.replace(tzinfo=zone).timestamp() for wall in walls)


class Cron(Struct, frozen=True, tag="cron"):
    expressions: tuple[str, ...]

    def after(self, moment: float, zone: tzinfo) -> float | None:
        found = (cron.next_after(expression, moment, zone) for expression in self.expressions)
        return min(filter(None, found), default=None)


Rule = Once | Every | EveryDays | EveryMonths | Cron


class Quiet(Struct, frozen=True):
    """Hours in which nothing starts, as minutes after midnight. They may span midnight."""

    start: int
    end: int

    def until(self, moment: float, zone: tzinfo) -> float | None:
        """When they end, if they have begun."""
        now = datetime.fromtimestamp(moment, zone)
        minute = now.hour * 60 + now.minute
        if (minute - self.start) % 1440 >= (self.end - self.start) % 1440:
            return None
        end = at_minute(now.date(), self.end + 1440 * (minute >= self.end))
        return end.replace(tzinfo=zone, fold=now.fold).timestamp()

    def __str__(self) -> str:
        return f"{clock_face(self.start)}–{clock_face(self.end)}"


def next_due(rule: Rule, quiet: Quiet | None, moment: float, zone: tzinfo) -> float | None:
    for _ in range(QUIET_SPELLS_TRIED):
        due = rule.after(moment, zone)
        end = quiet.until(due, zone) if quiet and due else None
        if not (due and end):
            return due
        moment = max(due, end - 1)
    return None


def months_later(today: date, months: int) -> date:
    year, month = divmod(today.year * 12 + today.month - 1 + months, 12)
    return _day_of(date(year, month + 1, 1), today.day)


def _day_of(month: date, day: int) -> date:
    return month.replace(day=min(day, calendar.monthrange(month.year, month.month)[1]))


def at_minute(day: date, minute: int) -> datetime:
    return datetime.combine(day, time()) + timedelta(minutes=minute)


def clock_face(minute: int) -> str:
    return f"{minute // 60 % 24:02}:{minute % 60:02}"
