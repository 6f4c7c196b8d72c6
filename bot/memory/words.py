"""From text to terms: stems for English, and single and paired characters for Chinese."""

import functools
import hashlib
import itertools
import re
import unicodedata
from collections.abc import Iterator

import Stemmer  # type: ignore[import-not-found]

QUERY_CHARACTERS = 2000
QUERY_TERMS = 40
# A word of two characters is three terms, which together count a little more than an English word.
PAIR_WEIGHT = 0.5
CHARACTER_WEIGHT = 0.4

# Written without spaces between words: Thai, kana, Chinese characters, and Hangul's particles.
_UNSPACED = "\u0e00-\u0e7f\u3007\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af"
_RUNS = re.compile(rf"([{_UNSPACED}]+)|(\d+|[^\W\d_{_UNSPACED}]+)")
_ACCENTS = re.compile("[\u0300-\u036f\u00ad\u200b-\u200d\ufeff]")
_HYPHENATED = re.compile(r"\b([a-z]{1,20})-([a-z]{1,20})\b")

_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about after again all also am an and any are aren as at be because been before being
        both but by can could couldn d did didn do does doesn doing don each ever for from had has
        hasn have haven having he hello her here hers hi him his how i if in into is isn it its just
        ll m many me might more most much must my myself no nor not of off ok okay on only or other
        our ours out over please re s she should shouldn so some such t tell than thank thanks that
        the their theirs them then there these they this those to too up us ve very was wasn we were
        what when where which while who whom whose why will with would wouldn yes you your yours""",
    )
)
_STOP_CHARACTERS = frozenset(
    "的了是在我你您他她它们吗呢吧啊呀嘛和与也都就还又很这那哪谁几个有不么把被给请一"
)
_STOP_PHRASES = re.compile(
    "什么时候|为什么|怎么样|什么|怎么|多少|多久|哪里|哪儿|如何|是否|可以|一下|谢谢|你好|告诉我|帮我"
)

_stem = Stemmer.Stemmer("english", 1000).stemWord


def folded(text: str) -> str:
    """Without case, accents or full-width forms."""
    if text.isascii():
        return text.lower()
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", plain)


def terms_of(text: str) -> set[str]:
    """Stop words too, so that "The Who" can be found."""
    return {term for term, _, _ in _terms(folded(text))}


def query_of(text: str, *, or_stop_words: bool = True) -> dict[str, float]:
    """Terms and their weights. A long text is known by its beginning and its end."""
    half = QUERY_CHARACTERS // 2
    text = folded(text if len(text) <= QUERY_CHARACTERS else f"{text[:half]} {text[-half:]}")
    telling = _terms(_STOP_PHRASES.sub(" ", text))
    terms = list({term: weight for term, weight, is_stop in telling if not is_stop}.items())
    if not terms and or_stop_words:
        terms = [(term, weight) for term, weight, _ in _terms(text)]
    del terms[QUERY_TERMS // 2 : -QUERY_TERMS // 2]
    return dict(terms)


@functools.lru_cache(4096)
def hashed(term: str) -> int:
    """The index holds no words. Six bytes are stored as six, and all but never collide."""
    return int.from_bytes(hashlib.blake2b(term.encode(), digest_size=6).digest(), signed=True)


def _terms(text: str) -> Iterator[tuple[str, float, bool]]:
    """Each with its weight, and whether it is a stop word."""
    for unspaced, word in _RUNS.findall(text):
        if word:
            yield _stem(word), 1, word in _STOP_WORDS
        for character in unspaced:
            yield character, CHARACTER_WEIGHT, character in _STOP_CHARACTERS
        for pair in itertools.pairwise(unspaced):
            yield "".join(pair), PAIR_WEIGHT, _STOP_CHARACTERS.issuperset(pair)
    for first, second in _HYPHENATED.findall(text):  # so that "Wi-Fi" meets "wifi"
        yield _stem(first + second), 1, False
