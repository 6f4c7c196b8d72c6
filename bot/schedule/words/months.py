"""What repeats by the month or the year."""

from datetime import date, datetime

from bot.schedule.rules import EveryMonths
from bot.schedule.words.days import Days, take_nth_weekday
from bot.schedule.words.hours import take_times
from bot.schedule.words.phrase import Phrase
from bot.schedule.words.questions import what_time, which_day, which_midnight


def monthly(phrase: Phrase, months: int, now: datetime) -> EveryMonths:
    phrase.take_all("every")
    if nth := take_nth_weekday(phrase):
        days = Days([], False, [str(nth[0])], None, None)
        return on_dates(phrase, days, months, now, weekday=nth[1])
    return on_dates(phrase, Days.take(phrase), months, now)


def on_dates(
    phrase: Phrase, days: Days, months: int, now: datetime, weekday: int | None = None
) -> EveryMonths:
    """Unless a month is named, it begins with the first such day to come."""
    times = take_times(phrase)
    if days.weekdays or not days.of_month:
        raise which_day()
    if days.year or bool(days.month) != (months % 12 == 0):
        raise phrase.not_understood()
    if not times:
        raise what_time()
    if max(times) >= 1440:
        raise which_midnight()
    assert now.tzinfo
    month = date(now.year, days.month or now.month, 1)
    rest = days.in_any_year(), tuple(times), weekday
    soonest = EveryMonths(12 if days.month else 1, month, *rest).after(now.timestamp(), now.tzinfo)
    assert soonest
    return EveryMonths(months, datetime.fromtimestamp(soonest, now.tzinfo).date(), *rest)
