"""WHEN, as a time, an interval, cron or plain words."""

import re
from datetime import date, datetime, timedelta

from bot.language import tr
from bot.schedule.cron import DAY, MACROS
from bot.schedule.errors import ScheduleError
from bot.schedule.rules import (
    Cron,
    Every,
    EveryDays,
    Once,
    Rule,
    at_minute,
    clock_face,
    months_later,
)
from bot.schedule.words.days import Days, coming, either, in_week
from bot.schedule.words.hours import take_times
from bot.schedule.words.months import monthly, on_dates
from bot.schedule.words.phrase import Phrase, tidied
from bot.schedule.words.questions import what_time, which_day, which_midnight

SHORTEST_INTERVAL = 60
LONGEST_YEARS = 100
NIGHT_ENDS = 4  # before this hour, "tomorrow" may be the day that has just begun

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": DAY, "w": 7 * DAY}
_UNIT = r"s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:(?:ee)?ks?)?"
_AMOUNT = rf"\d{{1,9}}(?:\.\d{{1,3}})? ?(?:{_UNIT})"
_SPAN = rf"{_AMOUNT}(?: ?(?:and )?{_AMOUNT})*"
_CRON = r"(?:cron:? )?((?:[\d*][\d*,/-]* ){2}(?:[\d*?][^ ]*|l) [^ ]+ [^ ]+)"


def read_when(written: str, now: datetime, *, repeating: bool = False) -> Rule:
    """With `repeating`, a bare "30m" is an interval and a bare "8:30" is daily."""
    text = tidied(written).strip("`\"'“”")
    rule: Rule
    if match := re.fullmatch(_CRON, MACROS.get(text, text)):
        rule = Cron((match[1],))
    elif re.fullmatch(r"\d{4}-\d\d-\d\d[t ]\d\d:\d\d(:\d\d(\.\d+)?)?(z|[+-]\d\d:?\d\d)?", text):
        rule = _stamp(text, now)
    else:
        rule = _words(Phrase(written.strip().strip("`\"'“”")), now, repeating)
    assert now.tzinfo
    if rule.after(now.timestamp(), now.tzinfo) is None:
        if isinstance(rule, Once):
            when = f"{datetime.fromtimestamp(rule.at, now.tzinfo):%Y-%m-%d %H:%M}"
            raise ScheduleError(tr("{when} has passed. Which day do you mean?", when=when))
        raise ScheduleError(tr("That day never comes. Which do you mean?"))
    return rule


def _stamp(text: str, now: datetime) -> Once:
    try:
        at = datetime.fromisoformat(text.upper())
    except ValueError:
        raise Phrase(text).not_understood() from None
    if abs(at.year - now.year) > LONGEST_YEARS:
        raise _too_far()
    return Once(at.replace(tzinfo=at.tzinfo or now.tzinfo).timestamp())


def _words(phrase: Phrase, now: datetime, repeating: bool) -> Rule:
    if re.fullmatch(_SPAN, phrase.rest):
        if not repeating:
            raise ScheduleError(
                tr("Do you mean “in {span}” or “every {span}”?", span=phrase.written)
            )
        phrase.rest = f"every {phrase.rest}"
    if re.search(r"^in [\d:.]+$|^every \d+$", phrase.rest) or (repeating and phrase.rest.isdigit()):
        raise ScheduleError(tr("Add a unit, as in “in 20 minutes” or “every 2 hours”."))
    if gap := re.search(r"skipping (\d) (days|weeks|months)", phrase.rest):
        units = {"days": tr("days"), "weeks": tr("weeks"), "months": tr("months")}[gap[2]]
        one, other = (tr("every {n} {units}", n=int(gap[1]) + n, units=units) for n in (0, 1))
        raise ScheduleError(tr("Do you mean “{one}” or “{other}”?", one=one, other=other))
    if months := phrase.take(r"every (?:([1-9]\d?) )?(month|year)s?"):
        count = int(months[1] or 1) * (12 if months[2] == "year" else 1)
        return monthly(phrase, count, now)
    if re.search(r"(1st|2nd|3rd|4th) (mon|tue|wed|thu|fri|sat|sun)", phrase.rest):
        raise which_day()
    if unit := phrase.take(r"every (second|minute|hour|day|week)"):
        return _interval(phrase, f"1{unit[1][0]}", now, from_now=repeating)
    if span := phrase.take(rf"every ({_SPAN})"):
        return _interval(phrase, span[1], now, from_now=True)
    if span := phrase.take(rf"in ({_SPAN})"):
        return _later(phrase, span[1], now)
    if months := phrase.take(r"in (\d{1,3}) months?"):
        day = months_later(now.date(), int(months[1]))
        times = [now.hour * 60 + now.minute] if phrase.rest == "_" else take_times(phrase)
        return _at(day, times, now)
    every = phrase.take_all("every")
    days = Days.take(phrase)
    if every or days.is_plural or repeating:
        if days.of_month:
            return on_dates(phrase, days, 12 if days.month else 1, now)
        return _on_weekdays(phrase, days, take_times(phrase))
    return _once(phrase, days, now)


def _seconds(span: str) -> int:
    amounts = re.findall(r"([\d.]+) ?([smhdw])", span)
    seconds = round(sum(float(number) * _SECONDS[unit] for number, unit in amounts))
    if seconds > LONGEST_YEARS * 366 * DAY:
        raise _too_far()
    return seconds


def _is_in_days(span: str) -> bool:
    """Days keep the time on the wall across a clock change. 24 hours do not."""
    return _seconds(span) % DAY == 0 and not re.search(r"\d ?[smh]", span)


def _interval(phrase: Phrase, span: str, now: datetime, from_now: bool) -> Rule:
    seconds = _seconds(span)
    if seconds < SHORTEST_INTERVAL:
        raise ScheduleError(tr("The shortest interval is {n} seconds.", n=SHORTEST_INTERVAL))
    count, remainder = divmod(seconds, DAY)
    days, times = Days.take(phrase), take_times(phrase)
    if not (days or times) and (remainder or from_now):
        if "_" in phrase.rest.replace("_", "", 1):  # "every day, morning" names no time
            raise what_time()
        if not _is_in_days(span):
            return Every(seconds, now.timestamp() // 1)
        wall = now.replace(tzinfo=None, microsecond=0, fold=0)
        return EveryDays(count, (wall + timedelta(count),))
    if remainder or days.of_month or (days and count % 7 and count != 1):
        raise phrase.not_understood()
    if not times:
        raise what_time()
    if count == 1 or (count == 7 and days):
        return _on_weekdays(phrase, days, times)
    if count % 7 == 0 and not days:
        raise ScheduleError(tr("On which weekday? Say it like “every Monday 9am”."))
    if days and max(times) >= 1440:
        raise which_midnight()
    starts = [in_week(weekday, now.date(), 0) for weekday in days.weekdays] or [now.date()]
    firsts = [at_minute(start, minute) for start in starts for minute in times]
    if max(firsts) <= now.replace(tzinfo=None):
        firsts = [first + timedelta(7 if days else 1) for first in firsts]
    return EveryDays(count, tuple(firsts))


def _on_weekdays(phrase: Phrase, days: Days, times: list[int]) -> Cron:
    if not times:
        raise what_time() if days else phrase.not_understood()
    if days and max(times) >= 1440:
        raise which_midnight()
    weekdays = ",".join(map(str, days.weekdays)) or "*"
    return Cron(tuple(f"{minute % 60} {minute // 60 % 24} * * {weekdays}" for minute in times))


def _later(phrase: Phrase, span: str, now: datetime) -> Once:
    seconds = _seconds(span)
    count, remainder = divmod(seconds, DAY)
    has_more = phrase.rest != "_"
    times = take_times(phrase)
    if not has_more:
        if _is_in_days(span):
            return Once((now + timedelta(count)).timestamp())
        return Once(now.timestamp() + seconds)
    if remainder:
        raise phrase.not_understood()
    day = now.date() + timedelta(count)
    if now.hour < NIGHT_ENDS and re.search("(?i)tomorrow|[后後]天", phrase.written):
        raise either(day - timedelta(1), day)
    return _at(day, times, now)


def _once(phrase: Phrase, days: Days, now: datetime) -> Once:
    today = now.date()
    said = phrase.take(r"today|tomorrow|week after next|(?:this|next)(?: week| month)?|coming")
    word = said[0] if said else ""
    times = take_times(phrase)
    if len(days.weekdays) > 1 or len(days.of_month) > 1:
        raise ScheduleError(tr("Which one of those days? Or begin with “every”, to repeat it."))
    months = {"this month": 0, "next month": 1}
    if days.of_month and (not word or (word in months and not days.month)):
        day = days.on_calendar(today, months.get(word))
    elif days.of_month or word in months:
        raise phrase.not_understood()
    elif word in ("today", "tomorrow") or not (word or days):
        day = today + timedelta(word == "tomorrow")
        if not (word or times):
            raise phrase.not_understood()
    elif days:
        day = _weekday(days.weekdays[0], word, today)
    else:
        raise phrase.not_understood()
    if days.weekdays and day.isoweekday() % 7 != days.weekdays[0]:
        raise either(day, coming(days.weekdays[0], day - timedelta(3)))
    # "Friday at midnight" is either end of Friday. "Friday night at 12" is not.
    if times == [1440] and (days or word == "tomorrow") and "midnight" in phrase.written.lower():
        raise which_midnight()
    once = _at(day, times, now)
    # At half past midnight, "tonight at 1" and "tomorrow 8am" may both be a day sooner.
    is_relative = word == "tomorrow" or (not days and times[0] >= 1440)
    sooner = at_minute(day - timedelta(1), times[0])
    if is_relative and now.hour < NIGHT_ENDS and sooner > now.replace(tzinfo=None):
        raise either(sooner.date(), sooner.date() + timedelta(1))
    return once


def _weekday(weekday: int, word: str, today: date) -> date:
    weeks = {"this week": 0, "next week": 1, "week after next": 2}
    if word in weeks:
        return in_week(weekday, today, weeks[word])
    if word != "next":
        return coming(weekday, today)
    soonest, next_week = coming(weekday, today + timedelta(1)), in_week(weekday, today, 1)
    if soonest != next_week:
        raise either(soonest, next_week)
    return soonest


def _at(day: date, times: list[int], now: datetime) -> Once:
    if not times:
        raise what_time()
    if len(times) > 1:
        choices = ", ".join(map(clock_face, times))
        raise ScheduleError(
            tr("Which one of {times}? Or begin with “every day”, to repeat it.", times=choices)
        )
    return Once(at_minute(day, times[0]).replace(tzinfo=now.tzinfo).timestamp())


def _too_far() -> ScheduleError:
    return ScheduleError(tr("Choose a time within {n} years.", n=LONGEST_YEARS))
