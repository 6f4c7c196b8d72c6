"""Weekdays and dates."""

import calendar
import re
from dataclasses import dataclass
from datetime import date, timedelta

from bot.language import tr
from bot.schedule.cron import LAST_DAY, MONTHS, WEEKDAYS
from bot.schedule.errors import ScheduleError
from bot.schedule.rules import months_later
from bot.schedule.words.phrase import Phrase

LEAP_YEAR = 2000
JUST_PASSED_DAYS = 60  # such a date is more likely a slip than next year's

_WEEKDAY = r"(?:sun|mon|tues?|wed(?:nes)?|weds|thu(?:rs?)?|fri|sat(?:ur)?)(?:days?)?"
_MONTH = (
    r"jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_ORDINAL = "(?:st|nd|rd|th)"
_NTH = {"1st": 7, "2nd": 14, "3rd": 21, "4th": 28, "last": 31}
_YEAR = r"(?: (?P<year>\d{4}))?"
_DATES = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    rf"(?P<month>{_MONTH}) (?:the )?(?P<day>\d\d?){_ORDINAL}?(?! ?[ap]m| oclock){_YEAR}",
    rf"(?P<day>\d\d?){_ORDINAL}? (?:of )?(?P<month>{_MONTH}){_YEAR}",
)


@dataclass
class Days:
    """The days that a phrase names. Weekdays count from Sunday, as in cron."""

    weekdays: list[int]
    is_plural: bool  # as "Mondays" is, which repeats without an "every"
    of_month: list[str]
    month: int | None
    year: int | None

    @classmethod
    def take(cls, phrase: Phrase) -> "Days":
        year, month, day = _take_date(phrase)
        of_month = [str(day)] if day is not None else []
        of_month += [m[1] or m[2] for m in phrase.take_all(rf"(\d\d?){_ORDINAL}|day (\d\d?) of")]
        if not all(1 <= int(number) <= 31 for number in of_month):
            raise _no_such_date()
        of_month += [LAST_DAY for _ in phrase.take_all("last day")]
        is_plural = bool(re.search(r"(day|weekend)s\b", phrase.rest))
        weekdays = [1, 2, 3, 4, 5] if phrase.take("weekdays?") else []
        weekdays += [6, 0] if phrase.take("weekends?") else []
        for span in phrase.take_all(rf"(?:from )?({_WEEKDAY}) ?(?:-|to|through) ?({_WEEKDAY})"):
            first, last = (WEEKDAYS.index(name[:3]) for name in span.groups())
            weekdays += [(first + n) % 7 for n in range((last - first) % 7 + 1)]
            is_plural = True
        for names in phrase.take_all(rf"{_WEEKDAY}(?:/{_WEEKDAY})*"):
            weekdays += [WEEKDAYS.index(name[:3]) for name in names[0].split("/")]
        return cls(sorted(set(weekdays)), is_plural, of_month, month, year)

    def __bool__(self) -> bool:
        return bool(self.weekdays or self.of_month)

    def in_any_year(self) -> tuple[int, ...]:
        """`of_month` as numbers, of which 31 is any month's last."""
        if self.month and len(self.of_month) == 1:
            self._in(LEAP_YEAR, self.month)
        return tuple(31 if day == LAST_DAY else int(day) for day in self.of_month)

    def on_calendar(self, today: date, months_ahead: int | None) -> date:
        """The one date that `of_month` names."""
        if self.month and self.year:
            return self._in(self.year, self.month)
        if self.month:
            this_year = self._in(today.year, self.month)
            is_long_past = (today - this_year).days > JUST_PASSED_DAYS
            return self._in(today.year + 1, self.month) if is_long_past else this_year
        if months_ahead is None:
            (day,) = self.of_month
            months_ahead = int(day != LAST_DAY and int(day) < today.day)
        later = months_later(today, months_ahead)
        return self._in(later.year, later.month)

    def _in(self, year: int, month: int) -> date:
        (day,) = self.of_month
        try:
            last = calendar.monthrange(year, month)[1]
            return date(year, month, last if day == LAST_DAY else int(day))
        except ValueError:
            raise _no_such_date() from None


def take_nth_weekday(phrase: Phrase) -> tuple[int, int] | None:
    """For "first Monday": the latest day of a month that it can be, and the weekday."""
    match = phrase.take(rf"({'|'.join(_NTH)}) ({_WEEKDAY})")
    return (_NTH[match[1]], WEEKDAYS.index(match[2][:3])) if match else None


def coming(weekday: int, today: date) -> date:
    """Today, if it is one."""
    return today + timedelta((weekday - today.isoweekday()) % 7)


def in_week(weekday: int, today: date, weeks_ahead: int) -> date:
    """Weeks begin on Monday."""
    return coming(weekday, today + timedelta(7 * weeks_ahead - today.weekday()))


def either(one: date, other: date) -> ScheduleError:
    return ScheduleError(tr("Do you mean {one} or {other}? Write the date.", one=one, other=other))


def _take_date(phrase: Phrase) -> tuple[int | None, int | None, int | None]:
    if match := next(filter(None, map(phrase.take, _DATES)), None):
        year, name, day = match["year"], match["month"], int(match["day"])
        month = int(name) if name.isdigit() else MONTHS.index(name[:3]) + 1
    elif match := phrase.take(r"(\d\d?)(?:/|[.-](?=\d\d?[.-]))(\d\d?)(?:[/.-](\d{4}))?"):
        year, (month, day) = match[3], sorted(map(int, match.group(1, 2)))
        if 1 <= month < day <= 12:
            raise ScheduleError(
                tr(
                    "Is {written} in month {one} or month {other}? Write it like 2030-12-25.",
                    written=match[0],
                    one=month,
                    other=day,
                )
            )
    else:
        return None, None, None
    if not 1 <= month <= 12 or (year and not 1970 < int(year) < 3000):
        raise _no_such_date()
    return int(year) if year else None, month, day


def _no_such_date() -> ScheduleError:
    return ScheduleError(tr("There is no such date. Which day do you mean?"))
