"""Finding a time zone by its IANA name, a city or an offset."""

import difflib
import re
import unicodedata
from zoneinfo import available_timezones

from bot.language import tr
from bot.schedule.errors import ScheduleError

# Places that no zone is named after, and the Chinese for those that one is.
_PLACES = {
    "Asia/Shanghai": "beijing, china, shenzhen, guangzhou, hangzhou, chengdu, wuhan, nanjing, "
    "xian, 北京, 中国, 上海, 深圳, 广州, 杭州, 成都, 重庆, 武汉, 南京, 西安, 天津",
    "Asia/Hong_Kong": "香港",
    "Asia/Macau": "澳门",
    "Asia/Taipei": "taiwan, 台北, 台湾",
    "Asia/Tokyo": "osaka, kyoto, 东京, 大阪, 日本",
    "Asia/Seoul": "首尔, 韩国",
    "Asia/Singapore": "新加坡",
    "Asia/Bangkok": "hanoi, 曼谷",
    "Asia/Dubai": "abu dhabi, 迪拜",
    "Asia/Kolkata": "india, delhi, new delhi, mumbai, bangalore, bengaluru, chennai, 新德里",
    "Australia/Sydney": "悉尼",
    "Australia/Melbourne": "墨尔本",
    "Pacific/Auckland": "wellington, 奥克兰",
    "Europe/London": "uk, manchester, edinburgh, 伦敦, 英国",
    "Europe/Lisbon": "porto, 里斯本",
    "Europe/Paris": "france, 巴黎, 法国",
    "Europe/Berlin": "germany, munich, frankfurt, hamburg, 柏林, 德国",
    "Europe/Madrid": "barcelona, 马德里",
    "Europe/Rome": "italy, milan, 罗马",
    "Europe/Zurich": "geneva",
    "Europe/Moscow": "莫斯科",
    "America/New_York": "nyc, boston, washington dc, miami, atlanta, eastern, 纽约, 波士顿",
    "America/Chicago": "dallas, houston, austin, central, 芝加哥",
    "America/Denver": "mountain",
    "America/Los_Angeles": "san francisco, seattle, san diego, pacific, 洛杉矶, 旧金山, 西雅图",
    "America/Toronto": "ottawa, 多伦多",
    "America/Vancouver": "温哥华",
    "America/Sao_Paulo": "rio de janeiro",
    "UTC": "utc, gmt",
}


def find_zone(written: str) -> str:
    wanted = _plain(written[:100]).removesuffix("时间").removesuffix(" time")
    zones = _by_name()
    if offset := re.fullmatch(r"(?:utc|gmt)? ?([+-])(\d\d?)(?::?00)?", wanted):
        # In the names of these zones the sign is the other way round.
        wanted = f"etc/gmt{'-' if offset[1] == '+' else '+'}{int(offset[2])}"
    if wanted in zones:
        return zones[wanted]
    if close := difflib.get_close_matches(wanted, zones, 1, 0.8):
        raise ScheduleError(tr("Do you mean /timezone {zone}?", zone=zones[close[0]]))
    raise ScheduleError(tr("Name a large city near you, or a zone such as Europe/Lisbon."))


def _by_name() -> dict[str, str]:
    """Abbreviations are left out: EST has no summer time, and CST is three places."""
    names = sorted(z for z in available_timezones() if not z.isupper() and z != "localtime")
    cities = [z for z in names if z.count("/") and not z.startswith(("Etc/", "US/", "Canada/"))]
    return (
        {_plain(zone.rpartition("/")[2]): zone for zone in cities}
        | {_plain(zone): zone for zone in names}
        | {place: zone for zone, places in _PLACES.items() for place in places.split(", ")}
    )


def _plain(name: str) -> str:
    letters = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return " ".join("".join(letters).replace("_", " ").lower().split())
