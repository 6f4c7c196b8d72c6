"""Chinese times, reworded as the English that the grammar reads."""

import re
from collections.abc import Callable

from bot.schedule.cron import MONTHS, WEEKDAYS

_SIMPLIFIED = str.maketrans("點鐘時週後個號兩禮這間從現", "点钟时周后个号两礼这间从现")
_DIGITS = str.maketrans("零〇一二两三四五六七八九", "001223456789")
_WEEK = "(?:星期|礼拜|周)"
_DAY = "[一二三四五六日天]"
_UNITS = {"秒": "seconds", "分": "minutes", "时": "hours", "天": "days", "周": "weeks"}
_NTH = ("1st", "2nd", "3rd", "4th")
_PARTS_OF_AN_HOUR = {"半": 30, "1刻": 15, "3刻": 45}


def _weekdays(match: re.Match[str]) -> str:
    words = ["to" if c in "到至-~" else _weekday(c) for c in match[0] if c not in "星期礼拜周"]
    return f" {' '.join(words)} "


def _weekday(written: str) -> str:
    return WEEKDAYS["日一二三四五六天".index(written) % 7]


def _number(match: re.Match[str]) -> str:
    written = match[0].translate(_DIGITS)
    parts = re.fullmatch(r"(?:(\d)百0?)?(?:(\d?)(十))?(\d?)", written)
    if not parts:
        return written
    hundreds, tens, ten, ones = parts.groups()
    if re.fullmatch(r"\d百\d", written):  # 一百二 is 120
        return f"{hundreds}{ones}0"
    return str(int(hundreds or 0) * 100 + (int(tens or 1) * 10 if ten else 0) + int(ones or 0))


def _time(match: re.Match[str]) -> str:
    minute = _PARTS_OF_AN_HOUR.get(match[2]) or int(match[3] or 0)
    return f" {match[1]}:{minute:02} oclock "


def _date(match: re.Match[str]) -> str:
    year, month, day = match.groups()
    return f" {MONTHS[int(month) - 1]} {day} {year or ''} "


_Rewrite = tuple[str, str | Callable[[re.Match[str]], str]]

# In order. Weekdays go before numerals, which share their characters: 周一三点 is Monday at three.
_REWRITES: tuple[_Rewrite, ...] = (
    (rf"每?个?(?:工作日|平日)|每?个?{_WEEK}内", " weekdays "),
    (r"每个?(?:周末|双休日)", " weekends "),
    (r"[这本]?个?周末", " weekend "),
    (rf"第([一二三四1-4])个?(?={_WEEK})", lambda m: f" {_NTH[int(m[1].translate(_DIGITS)) - 1]} "),
    (rf"最后[一1]个(?={_WEEK})", " last "),
    (r"每个?周[一1]次", " every 1 weeks "),
    (
        rf"每(?:隔|两个?|2个?)(?={_WEEK}的?{_WEEK}?{_DAY})(?:{_WEEK}的?(?={_WEEK}))?",
        " every other ",
    ),
    (rf"(?<=[下这本个]){_WEEK}[的 ]?(?={_WEEK}{_DAY})", ""),
    (rf"下下个?(?={_WEEK}{_DAY})", " week after next "),
    (rf"下个?(?={_WEEK}{_DAY})", " next week "),
    (rf"[这本]个?(?={_WEEK}{_DAY})", " this week "),
    (rf"{_WEEK}{_DAY}(?:[到至~-]{_WEEK}?{_DAY}|{_DAY}(?![点时十]))*", _weekdays),
    (rf"(?<=[a-z] )[、,和]({_DAY})(?![点时十号])", lambda m: f" {_weekday(m[1])} "),
    (rf"(?<=[a-z] )(?:[、,和]{_DAY}(?![点时十号]))+", lambda m: re.sub("[、,和]", " 周", m[0])),
    (rf"{_WEEK}{_DAY}", _weekdays),
    (rf"{_WEEK}([1-7])(?![\d:点])", lambda m: f" {WEEKDAYS[int(m[1]) % 7]} "),
    (r"月的?(?=月[底末])", ""),
    (r"(?<![每个本这下\d一二三四五六七八九十])月[底末]", "本月底"),
    (r"最后[一1]天|月[底末]", lambda m: "月" * m[0].startswith("月") + " last day "),
    (r"[零〇一二两三四五六七八九十百]+", _number),
    (r"(?:(\d{4})年)?(?<!\d)0?([1-9]|1[0-2])月(\d{1,2})[日号]?", _date),
    (r"(\d{1,2})[日号]", r" \1th "),
    (r"(\d{1,2})[点时]钟?整?(半|[13]刻|(\d{1,2})(?![\d早上下晚])分?)?", _time),
    (r"(\d+)个半(?=小时|钟头)", r"\1.5"),
    (r"(\d+)个?(小时|钟头)半", r"\1.5\2"),
    (r"半个?(?=小时|钟头)", "0.5"),
    (r"1刻钟", "15分钟"),
    (r"每隔1天|隔天", " every 2 days "),
    (r"每隔([23])天", r" skipping \1 days "),  # 每隔一天 is every second day, so these are disputed
    (rf"每隔1个?{_WEEK}", " skipping 1 weeks "),
    (r"每隔1个月", " skipping 1 months "),
    (r"每天|每日|天天", " every day "),
    (r"每个?月", " every month "),
    (r"每年", " every year "),
    (r"下个?月", " next month "),
    (r"[这本]个?月", " this month "),
    (r"每(?=[早晚])", " every day "),
    (r"今(?=[早晚夜])|今[天日]", " today "),
    (r"明(?=[早晚])|明[天日]", " tomorrow "),
    (r"大后天", " in 3 days "),
    (r"后天", " in 2 days "),
    (rf"{_WEEK}", "周"),
    (r"小时|钟头", "时"),
    (r"每个?([秒分时周])", r"每1\1"),
    (r"([\d.]+) ?个?([秒分时天周])钟?", lambda m: f" {m[1]} {_UNITS[m[2]]} "),
    (r"(\d+) ?个月", r" \1 months "),
    (r"过?((?: +[\d.]+ [a-z]+)+) *[以之]?后", r" in \1 "),
    (r"过", " in "),
    (r"每[隔个]?", " every "),
    (r"凌晨", " dawn "),
    (r"早[上晨]?|上午|清晨", " morning "),
    (r"中午|正午", " noon "),
    (r"下午|午后|傍晚", " afternoon "),
    (r"午夜", " midnight "),
    (r"晚[上间]?|[半深]夜|夜[里间晚]?", " night "),
    (r"[到至]", " to "),
    (r"1次|[的在于和与及、。从都]", " "),
)


def in_english(text: str) -> str:
    text = text.translate(_SIMPLIFIED)
    text = re.sub(
        r"(?<=\d) +(?=[点时分秒号日月年个天周小])|(?<=[点月年每]) +(?=\d+ ?[分号日])", "", text
    )
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text
