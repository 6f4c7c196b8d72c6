"""Times of day, as minutes after midnight. Late at night they go past 1440."""

import re

from bot.language import tr
from bot.schedule.errors import ScheduleError
from bot.schedule.rules import Quiet, clock_face
from bot.schedule.words.phrase import Phrase, tidied

_TIME = r"(?:(\d{1,2})(?:[:.h](\d\d)(?::00)?)?(?: ?(oclock))?(?: ?([ap])m)?)"
_PERIOD = "dawn|morning|noon|afternoon|evening|night|midnight"
# The hours that each can hold. Written "3:30" with none, these first few could be the afternoon's.
_HOURS = {
    "": range(6, 24),
    "dawn": range(8),
    "morning": range(12),
    "noon": range(11, 15),
    "afternoon": range(12, 21),
    "evening": range(16, 25),
    "night": range(17, 29),
    "midnight": range(23, 27),
}


def take_times(phrase: Phrase) -> list[int]:
    """Take the dates first: any number that is left is read as an hour."""
    first = re.search(rf"\d|{_PERIOD}", phrase.rest)
    has_days_between = re.search(r"(\d|midnight).*_.*(\d|midnight)", phrase.rest)
    if re.search(r"(?<![\d:.])\d\d? \d\d\b", phrase.rest):  # "18 15" is one time or two
        raise phrase.not_understood()
    bare = re.search(r"(?<!at )(?<![^ ])(1[3-9]|2[0-4])(?! oclock)(?![^ ])", phrase.rest)
    periods = [match[0] for match in phrase.take_all(_PERIOD)]
    written = phrase.take_all(_TIME)
    phrase.end()
    if not written:
        return {"noon": [720], "midnight": [1440], "midnight night": [1440]}.get(
            " ".join(sorted(periods)), []
        )
    if has_days_between and len(written) > 1:
        raise ScheduleError(tr("Days with different times each need a schedule of their own."))
    if bare and not periods:  # "Friday 13" may be a date
        raise ScheduleError(tr("Is {n} the hour? Then write {n}:00.", n=bare[1]))
    is_shared = len(periods) == 1 < len(written) and first and first[0] == periods[0]
    if is_shared or not periods:
        periods = (periods or [""]) * len(written)
    if len(periods) != len(written):
        raise phrase.not_understood()
    minutes = [_minute(phrase, *each) for each in zip(written, periods, strict=True)]
    if any(one[4] == "p" for one in written):
        # In "8:30 and 9:30pm" and in "6pm and 7:30", the pm may be for both.
        for one, minute in zip(written, minutes, strict=True):
            is_bare = minute < 720 and not (one[4] or periods[0] or one[1].startswith("0"))
            if is_bare and (minute + 720 < max(minutes) or minute < minutes[0]):
                raise _which_half(minute)
    if is_shared and minutes != sorted(minutes):
        raise phrase.not_understood()
    return minutes


def _minute(phrase: Phrase, written: re.Match[str], period: str) -> int:
    digits, minutes, oclock, half = written.groups()
    hour, minute = int(digits), int(minutes or 0)
    if minute > 59 or hour > (12 if half else 24):
        raise ScheduleError(tr("There is no time “{time}”. Which do you mean?", time=written[0]))
    if half:
        hour = hour % 12 + 12 * (half == "p")
    is_exact = half or digits.startswith("0") or hour > 12
    if period == "morning" and hour == 12 and not half:  # 上午12点 is noon
        raise _which_half(minute)
    if period:
        readings = (hour, hour + 24) if is_exact else range(hour % 12, 36, 12)
        fitting = [reading for reading in readings if reading in _HOURS[period]]
        if not fitting:
            raise phrase.not_understood()
        return fitting[0] * 60 + minute
    if is_exact or (minutes and not oclock and hour in _HOURS[""]):
        return hour * 60 + minute
    raise _which_half(hour * 60 + minute)


def _which_half(minute: int) -> ScheduleError:
    early, late = clock_face(minute % 720), clock_face(minute % 720 + 720)
    return ScheduleError(tr("Do you mean {early} or {late}?", early=early, late=late))


def read_quiet(written: str) -> Quiet:
    ends = re.split(r"[-–—~到至]| to ", tidied(written))
    # In "22-8", the 22 shows that both are on the 24-hour clock.
    if any(re.match(r" ?(1[3-9]|2[0-4])", end) for end in ends):
        ends = [re.sub(r"^ ?(\d)(?=(:\d\d|点)? ?$)", r"0\1", end) for end in ends]
        ends = [re.sub(r"^ ?([12]\d)点? ?$", r"\1:00", end) for end in ends]
    minutes = [minute % 1440 for end in ends for minute in take_times(Phrase(end))]
    if len(ends) != 2 or len(minutes) != 2 or minutes[0] == minutes[1]:
        raise ScheduleError(tr("Write quiet hours like 22:00-08:00."))
    return Quiet(*minutes)
