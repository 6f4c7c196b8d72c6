"""WHEN as people write it. It is Wednesday 2030-01-09, 10:00 in Lisbon."""

import random
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from bot.schedule.errors import ScheduleError
from bot.schedule.words.grammar import read_when
from bot.schedule.words.hours import read_quiet
from bot.schedule.zones import find_zone

ZONE = ZoneInfo("Europe/Lisbon")
NOW = datetime(2030, 1, 9, 10, tzinfo=ZONE)

# The first three runs, and the ways to ask for them.
MEANINGS = {
    "Wed 01-09 10:20": "in 20 minutes; in 20m; In twenty mins.; 20 min from now; after 1200s; "
    "20分钟后; 二十分钟以后; ２０分钟后; 过20分钟; 20 分钟后",
    "Wed 01-09 10:30": "in half an hour; 半小时后; 半个小时之后; 10:30; 上午十点半; １０：３０",
    "Wed 01-09 11:30": "in 1h30m; in 1.5 hours; in 1 hour and 30 minutes; in an hour and a half; "
    "一个半小时后; 1小时30分钟后; half past eleven am",
    "Wed 01-09 12:00": "noon; at 12pm; today at midday; 中午; 中午12点; in two hours; 两小时后",
    "Wed 01-09 20:00": "8pm; at 20; 8 P.M.; tonight at 8; 8 in the evening; 20h00; 今晚8点; "
    "晚上八点; 20点; 8 o'clock tonight; this evening at 8",
    "Thu 01-10 00:00": "midnight; midnight tonight; tonight at 12; tomorrow 12am; "
    "今晚12点; 明天0点; 24:00",
    "Thu 01-10 01:00": "tonight at 1am; 今晚1点; 明天凌晨1点; tomorrow 01:00",
    "Thu 01-10 08:15": "tomorrow 8:15; 8.15am tomorrow; 明早8点一刻; 明天早上八点十五分",
    "Thu 01-10 15:00": "tomorrow 3pm; 3pm tomorrow; tomorrow afternoon at 3; thu 15:00; "
    "2030-01-10 15:00; 2030-01-10T16:00+01:00; 2030/1/10 3pm; Jan 10 3pm; 10th of January, 3pm; "
    "Thursday, January 10th 2030 at 3pm; the 10th at 3pm; 明天下午3点; 明天下午3:00; "
    "1月10日下午三点; 2030年1月10号15点; 周四下午3点; 这周四下午3点; 10号下午3点; 明天下午3點",
    "Fri 01-11 09:00": "friday 9am; this Friday 9am; in 2 days at 9am; day after tomorrow 9am; "
    "后天上午9点; 星期五早上9点; 礼拜五早上九点",
    "Mon 01-14 09:00": "next monday 9am; monday 9am; 14/01 9am; 1/14/2030 9am; 14.01.2030 9:00",
    "Fri 01-18 09:00": "friday next week 9am; 下周五上午9点; 下个星期五早上9点",
    "Wed 01-16 10:00": "in a week; in 7 days; 一周后; next wednesday 10am",
    "Wed 01-09 10:25": "in twenty-five minutes; twenty five minutes from now; 二十五分钟后",
    "Sat 02-09 10:00": "in a month; in 1 month at 10am; 一个月后",
    "Wed 01-09 12:00, Wed 01-09 18:00, Thu 01-10 12:00": "daily at noon and 6pm",
    "Tue 02-05 09:00": "the 5th at 9am; 下个月5号上午9点",
    "Wed 01-09 10:01, Wed 01-09 10:02, Wed 01-09 10:03": "every minute; every 60s; * * * * *; "
    "每分钟",
    "Wed 01-09 11:00, Wed 01-09 12:00, Wed 01-09 13:00": "hourly; every hour; @hourly; 每小时; "
    "每个小时; 每隔一小时",
    "Wed 01-09 11:30, Wed 01-09 13:00, Wed 01-09 14:30": "every 90 minutes; every 1h 30m; 每90分钟",
    "Thu 01-10 08:00, Fri 01-11 08:00, Sat 01-12 08:00": "daily 8am; every day at 8:00; 0 8 * * *; "
    "every morning at 8; 每天早上8点; 每天早上８点; "
    "每日上午八点整; 天天08:00; ０ ８ ＊ ＊ ＊; `0 8 * * *`",
    "Wed 01-09 20:00, Thu 01-10 08:00, Thu 01-10 20:00": "every day at 8am and 8pm; "
    "每天早上8点和晚上8点",
    "Thu 01-10 08:30, Fri 01-11 08:30, Mon 01-14 08:30": "weekdays 8:30; every weekday at 8:30am; "
    "mon-fri 8:30; Monday to Friday at 08:30; 30 8 * * MON-FRI; 工作日8:30; 每个工作日早上8点半; "
    "周一到周五早上8:30; 每周一至五 8:30",
    "Mon 01-14 09:00, Mon 01-21 09:00, Mon 01-28 09:00": "every Monday 9am; Mondays 9:00; "
    "weekly on mon at 9am; 0 9 * * 1; 每周一早上9点; 每个星期一上午九点; 每周1 9:00",
    "Wed 01-09 19:00, Fri 01-11 19:00, Mon 01-14 19:00": "every mon, wed and fri 7pm; "
    "every mon/wed/fri 19:00; 每周一三五晚上7点; 每周一、三、五晚上七点; 每周一、周三和周五19点",
    "Sat 01-12 10:00, Sun 01-13 10:00, Sat 01-19 10:00": "weekends 10am; 每周末上午10点; "
    "每周六日上午十点",
    "Sun 01-13 09:00, Sun 01-20 09:00, Sun 01-27 09:00": "0 9 * * 0; 0 9 * * 7; 每周日早上9点; "
    "每星期天早上9点",
    "Mon 01-14 09:00, Mon 01-28 09:00, Mon 02-11 09:00": "every other Monday 9am; "
    "every 2 weeks on monday at 9am; 每两周的周一早上9点",
    "Thu 01-10 09:00, Sat 01-12 09:00, Mon 01-14 09:00": "every other day at 9am; 每两天早上9点",
    "Sat 01-12 10:00, Tue 01-15 10:00, Fri 01-18 10:00": "every 3 days; 每3天",
    "Fri 02-01 09:00, Fri 03-01 09:00, Mon 04-01 09:00": "every month on the 1st at 9am; "
    "monthly 1st 9:00; 每月1号早上9点; 每个月一号上午9点",
    "Thu 01-31 18:00, Thu 02-28 18:00, Sun 03-31 18:00": "last day of every month 6pm; "
    "0 18 L * *; 每月最后一天18点; 每月底下午6点",
    "Tue 03-05 09:00, Wed 03-05 09:00, Fri 03-05 09:00": "every year on March 5 at 9am; "
    "every 5 mar 9am; 每年3月5日上午9点",
    "Wed 01-30 09:00, Thu 02-28 09:00, Sat 03-30 09:00": "monthly on the 30th 9am; "
    "every 30th at 9am; 每月30号上午9点",
    "Thu 02-28 09:00, Fri 02-28 09:00, Sun 02-29 09:00": "every year on feb 29 9am",
    "Mon 02-04 09:00, Mon 03-04 09:00, Mon 04-01 09:00": "first Monday of the month 9am; "
    "monthly on the 1st mon at 9am; every first monday of the month at 9am; 每月第一个周一上午9点",
    "Sun 01-13 09:00, Sun 02-10 09:00, Sun 03-10 09:00": "every second Sunday of the month 9am; "
    "每个月的第二个星期天早上9点",
    "Fri 01-25 17:00, Fri 02-22 17:00, Fri 03-29 17:00": "last friday of every month 5pm; "
    "每月最后一个周五下午5点",
    "Fri 02-01 09:00, Wed 05-01 09:00, Thu 08-01 09:00": "every 3 months on the 1st 9am; "
    "每三个月的1号上午9点",
    "Tue 01-15 09:00, Fri 03-15 09:00, Wed 05-15 09:00": "every other month on the 15th at 9am",
    "Thu 01-10 09:00, Mon 01-21 09:00, Thu 01-24 09:00": "every 2 weeks on mon and thu 9am",
    "Thu 01-31 17:00": "月底下午5点; 本月底下午5点; 这个月月底下午5点",
    "Wed 01-16 14:00": "下周的周三14:00; 下周三 14:00",
    "Wed 01-09 12:30": "两个小时半后",
}

QUESTIONS = {
    "08:00 or 20:00": "at 8; tomorrow 8; every day at 8; 8点; 每天8点; 8 o'clock; eight",
    "03:30 or 15:30": "tomorrow 3:30; 明天3点半; 周一三点半",
    "month 1 or month 2": "01/02; 01/02 9am; 2/1/2031 9am",
    "2030-01-11 or 2030-01-18": "next Friday 9am",
    "2030-01-10 or 2030-01-11": "Friday Jan 10 9am",
    "has passed": "8:30; 9am; today 9am; 2029-12-31 09:00; Jan 5 9am; 今天早上8点; 本周一早上9点",
    "At what time": "tomorrow; tomorrow morning; every day; every morning; every Monday; 明天; "
    "in 2 days in the morning; weekdays; 每天早上",
    "“in 30m” or “every 30m”": "30m",
    "begins, or as it ends": "friday midnight; tomorrow at midnight; every friday at midnight",
    "shortest interval": "every 59s; every second; every 0 minutes; 每30秒",
    "no such date": "Feb 30 9am; every Feb 30 9am; 2030-13-01 9am; 13/13 9am; the 32nd 9am",
    "no time": "25:00; 10:61; 13pm",
    "never comes": "0 0 30 2 *",
    "an interval": "*/90 * * * *",
    "does not fit": "60 * * * *; 0 9 * * 8; 0 9 * * mon#1; 0 9 ? * 1; */0 * * * *; 0 9-5 * * *",
    "Which one": "周末上午10点; mon and tue 9am; 11am and 3pm",
    "of their own": "every monday 9am and friday 5pm; weekdays 8am and weekends 10am",
    "Add a unit": "in 20; every 15; in 10:30",
    "Is 13 the hour": "friday 13",
    "07:30 or 19:30": "daily 6pm and 7:30",
    "08:30 or 20:30": "daily 8:30 and 9:30pm",
    "00:00 or 12:00": "明天上午12点; tomorrow 12 in the morning",
    "“every 2 days” or “every 3 days”": "每隔两天早上8点",
    "On which day": "every 3 months; 每三个月; every first monday 9am; every second monday 9am; "
    "2nd saturday 9am; monthly on monday 9am",
    "which weekday": "every week at 9am",
    "within 100 years": "in 999999999 weeks; 9999-01-01 00:00",
    "When is": "soon; yesterday 3pm; 3pm EST; 0 0 9 * * *; every 2 hours on weekdays; 回头; "
    "last day of every quarter 9am; tomorrow morning 9pm; in -5 minutes; "
    "daily 07 15; every evening 8 10; 每周一三五早上8点二四晚上7点",
}


def rows(table):
    return [(written, key) for key, ways in table.items() for written in ways.split("; ")]


def first_three(rule):
    found, moment = [], NOW.timestamp()
    while len(found) < 3 and (moment := rule.after(moment, ZONE)):
        found.append(f"{datetime.fromtimestamp(moment, ZONE):%a %m-%d %H:%M}")
    return ", ".join(found)


@pytest.mark.parametrize(("written", "runs"), rows(MEANINGS))
def test_it_means(written, runs):
    assert first_three(read_when(written, NOW)) == runs


@pytest.mark.parametrize(("written", "question"), rows(QUESTIONS))
def test_it_asks(written, question):
    with pytest.raises(ScheduleError, match=question):
        read_when(written, NOW)


@pytest.mark.parametrize("written", ["tonight at 1", "今晚1点", "tomorrow 8am", "明天早上8点"])
def test_just_after_midnight_the_day_is_asked_for(written):
    with pytest.raises(ScheduleError, match="2030-01-09 or 2030-01-10"):
        read_when(written, NOW.replace(hour=0, minute=30))


@pytest.mark.parametrize("seed", range(4))
def test_junk_gets_a_question_or_a_time_to_come(seed):
    chance = random.Random(seed)
    pieces = [w for written, _ in rows(MEANINGS) + rows(QUESTIONS) for w in written.split()]
    pieces += [*"每天周月号点分半后十百零两{}*/-:.,_\\\0\n²٣½", "99999999999", "0000", "31st", ""]
    understood = 0
    for _ in range(1500):
        written = chance.choice(["", " ", " "]).join(chance.sample(pieces, chance.randint(1, 5)))
        try:
            rule = read_when(written, NOW, repeating=chance.random() < 0.2)
        except ScheduleError:
            continue
        understood += 1
        assert rule.after(NOW.timestamp(), ZONE) > NOW.timestamp(), written
        assert first_three(rule)
    assert understood > 20


@pytest.mark.parametrize("written", ["22:00-08:00", "22-8", "10pm to 8am", "晚上10点到早上8点"])
def test_quiet_hours(written):
    assert str(read_quiet(written)) == "22:00–08:00"


ZONES = {
    "Asia/Shanghai": "asia/shanghai; Beijing; 北京时间; shanghai",
    "America/New_York": "New York; new_york; 纽约",
    "America/Sao_Paulo": "São Paulo",
    "Etc/GMT-8": "UTC+8; +08:00; GMT＋８",
    "UTC": "utc",
}


@pytest.mark.parametrize(("written", "zone"), rows(ZONES))
def test_zones(written, zone):
    assert find_zone(written) == zone


@pytest.mark.parametrize("written", ["CST", "EST", "Lisbn", "../../etc/passwd", "UTC+99"])
def test_what_is_no_zone_is_not_guessed(written):
    with pytest.raises(ScheduleError):
        find_zone(written)
