"""A phrase from which the parts that are understood are taken, until nothing should be left."""

import re
import unicodedata

from bot.language import tr
from bot.schedule.errors import ScheduleError
from bot.schedule.words.chinese import in_english

LONGEST = 200

_NUMBERS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
)
_TENS = "ten twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: number for number, word in enumerate(_NUMBERS.split(), 1)}
_VALUES |= {word: 10 * number for number, word in enumerate(_TENS.split(), 1)}
_NUMBER = r"\b(?:[a-z]+ty[ -](?:one|two|three|four|five|six|seven|eight|nine)|[a-z]+)\b"
_SYNONYMS = {
    r"(?<![a-z])([ap])\.m\.?": r"\1m",
    r"o['’ ]?clock": "oclock",
    r"\.$|[,;!]": " ",
    r"\beach\b|\bonce (?:an?|per|every)\b": "every",
    r"\bhalf an hour\b": "30 minutes",
    r"\b(?:a )?quarter of an hour\b": "15 minutes",
    r"\ban? (?=minute|hour|day|week|month)": "1 ",
    r"(\d+) hours? and a half|(\d+) and a half hours": r"\1\2.5 hours",
    r"\bhalf past (\d+)": r"\1:30 oclock",
    r"\b(?:a )?quarter past (\d+)": r"\1:15 oclock",
    r"\b(?:daily|everyday)\b": "every day",
    r"\bannually\b": "every year",
    r"\b(hour|week|month|year|night|fortnight)ly\b": r"every \1",
    r"\bfortnight\b": "2 weeks",
    r"\bfirst(?: day)?\b": "1st",
    r"\bsecond(?= [a-z]+day\b)": "2nd",
    r"\bthird\b": "3rd",
    r"\bfourth\b": "4th",
    r"((?:\d[a-z]{2}|last) [a-z]{3,}(?<! day) (?:of|in)) the month": r"\1 every month",
    r"\bevery other (hour|day|week|month|year)\b": r"every 2 \1s",
    r"\bevery other\b": "every 2 weeks",
    r"\bevery (morning|afternoon|evening|night|noon)\b": r"every day \1",
    r"\bthis (morning|afternoon|evening)\b": r"today \1",
    r"\btonight\b": "today night",
    r"\bday after tomorrow\b": "in 2 days",
    r"\b(?:tmrw?|tomorow)\b": "tomorrow",
    r"\bmidday\b": "noon",
    r"(?<!\d )\bnoon\b(?! (?:at )?\d)": "12pm",
    r"\b(?:work|working |business )day": "weekday",
    r"^(.*) (?:from now|later)$|^after (.*)": r"in \1\2",
}


def tidied(written: str) -> str:
    """Full-width digits and signs become plain ones."""
    if len(written) > LONGEST:
        raise ScheduleError(tr("Say when in at most {n} characters.", n=LONGEST))
    return " ".join(unicodedata.normalize("NFKC", written).lower().split())


def _in_digits(match: re.Match[str]) -> str:
    values = [_VALUES.get(word, 0) for word in re.split("[ -]", match[0])]
    return str(sum(values)) if all(values) else match[0]


class Phrase:
    def __init__(self, written: str) -> None:
        self.written = written.strip()
        text = tidied(written)
        text = text if text.isascii() else " ".join(in_english(text).split())
        text = re.sub(_NUMBER, _in_digits, text)
        for pattern, replacement in _SYNONYMS.items():
            text = re.sub(pattern, replacement, text)
        self.rest = " ".join(text.split())

    def take(self, pattern: str) -> re.Match[str] | None:
        """The first match that is made of whole words."""
        match = re.search(rf"(?<![\w:./-])(?:{pattern})(?![\w:./-])", self.rest, re.ASCII)
        if match:
            self.rest = f"{self.rest[: match.start()]}_{self.rest[match.end() :]}"
        return match

    def take_all(self, pattern: str) -> list[re.Match[str]]:
        return list(iter(lambda: self.take(pattern), None))

    def end(self) -> None:
        if set(self.rest.split()) - {"_", "at", "on", "of", "in", "the", "and", "&", "@"}:
            raise self.not_understood()

    def not_understood(self) -> ScheduleError:
        return ScheduleError(
            tr(
                "When is “{written}”? Say it like “in 20 minutes”, “tomorrow 3pm”, "
                "“weekdays 8:30”, “every 2 hours”, “每天早上8点”, or as cron: “0 9 * * 1”.",
                written=self.written,
            )
        )
