"""The text index: for each shelf and term, a bitmap of the slots that have it.

A word in every one of 100,000 memories is only 1,563 rows, so common words can be ranked exactly.
SQLite's FTS5 scores each match one by one, counts words across people, and before version 3.42
keeps the words of deleted rows.
"""

import asyncio
import itertools
from array import array
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec
from sqlalchemy import text

from bot.memory import ranking
from bot.memory.words import hashed, terms_of
from bot.store.database import Database, Transaction
from bot.store.statements import Statement

CANDIDATES = 40  # from each shelf
STEPS = 255  # a term's worth is rounded to this many, while candidates are chosen
ROWS_BETWEEN_PAUSES = 1000
MOST_ROWS = 15_000  # for one search: ten terms that are all over a full shelf

_EACH_TERM = "FROM memory, json_each(memory.terms) WHERE code = :code"
_FLIP = (
    f"INSERT INTO memory_term SELECT shelf, value, slot >> 6, 1 << (slot & 63) {_EACH_TERM} "
    "ON CONFLICT (shelf, term, block) DO UPDATE SET bits = bits {} excluded.bits"
)
_SET = Statement(text(_FLIP.format("|")))
_UNSET = Statement(text(_FLIP.format("& ~")))
_SWEEP = Statement(
    text(
        "DELETE FROM memory_term WHERE bits = 0 AND (shelf, term, block) IN "
        f"(SELECT shelf, value, slot >> 6 {_EACH_TERM})"
    )
)
_OF_TERM = "FROM memory_term WHERE shelf = :shelf AND term = :term"
_BITMAP = Statement(text(f"SELECT group_concat(block), group_concat(bits) {_OF_TERM}"))
_ROWS = Statement(text(f"SELECT count(*) {_OF_TERM}"))

_numbers = msgspec.json.Decoder(list[int]).decode


class Shelf(NamedTuple):
    id: int
    size: int
    slots: int


class Place(NamedTuple):
    shelf: int
    slot: int


def encoded_terms(words: str) -> str:
    return msgspec.json.encode(sorted(map(hashed, terms_of(words)))).decode()


def add(transaction: Transaction, code: str) -> None:
    """After the memory's row is added."""
    transaction.add(_SET(code=code))


def remove(transaction: Transaction, code: str) -> None:
    """Before the memory's row is removed."""
    transaction.add(_UNSET(code=code))
    transaction.add(_SWEEP(code=code))


async def matches(
    database: Database, shelves: Sequence[Shelf], query: Mapping[str, float]
) -> tuple[list[Place], dict[int, float]]:
    """The places whose terms are worth most, and what each term is worth."""
    weights = {hashed(term): weight for term, weight in query.items()}
    terms = await _affordable(database, shelves, list(weights))
    bitmaps = {shelf.id: await _bitmaps(database, shelf.id, terms) for shelf in shelves}
    counts = {term: sum(each[term].bit_count() for each in bitmaps.values()) for term in terms}
    worth = ranking.worth(weights, counts, sum(shelf.size for shelf in shelves))
    step = max(worth.values(), default=0) / STEPS
    places = []
    for shelf, of_term in bitmaps.items():
        points = [(of_term[term], round(value / step) or 1) for term, value in worth.items()]
        places += [Place(shelf, slot) for slot in _highest(points, CANDIDATES)]
    return places, worth


def scores(worth: Mapping[int, float], encoded: Sequence[str]) -> list[float]:
    """Of memories with these terms."""
    lists = list(map(_numbers, encoded))
    usual = sum(map(len, lists)) / max(len(lists), 1) or 1
    return [
        ranking.for_length(sum(worth[term] for term in worth.keys() & terms), len(terms), usual)
        for terms in lists
    ]


async def _affordable(database: Database, shelves: Sequence[Shelf], terms: list[int]) -> list[int]:
    """A long query of a huge shelf goes without its commonest terms, which are worth least."""
    if len(terms) * sum(shelf.slots // 64 for shelf in shelves) <= MOST_ROWS:
        return terms
    rows = dict.fromkeys(terms, 0)
    for term, shelf in itertools.product(terms, shelves):
        rows[term] += (await database.fetch(_ROWS(shelf=shelf.id, term=term)))[0][0]
    terms = sorted(terms, key=rows.__getitem__)
    before = itertools.accumulate((rows[term] for term in terms), initial=0)
    return [term for term, read in zip(terms, before, strict=False) if read < MOST_ROWS]


async def _bitmaps(database: Database, shelf: int, terms: Iterable[int]) -> dict[int, int]:
    bitmaps, rows = {}, 0
    for term in terms:
        ((blocks, bits),) = await database.fetch(_BITMAP(shelf=shelf, term=term))
        blocks, bits = _numbers(f"[{blocks or ''}]"), _numbers(f"[{bits or ''}]")
        words = array("q", [0]) * (max(blocks, default=0) + 1)
        for block, word in zip(blocks, bits, strict=True):
            words[block] = word
        bitmaps[term] = int.from_bytes(words.tobytes(), "little")
        if (rows := rows + len(blocks)) > ROWS_BETWEEN_PAUSES:
            rows = 0
            await asyncio.sleep(0)
    return bitmaps


def _highest(points: Sequence[tuple[int, int]], count: int) -> list[int]:
    """The slots with the most points, given bitmaps and the points that each awards.

    All slots are added up at once: `digits[n]` is a bitmap of the nth binary digit of their sums.
    """
    digits = [0] * sum(award for _, award in points).bit_length()
    tied = 0
    for bitmap, award in points:
        tied |= bitmap
        carry = 0
        for n, digit in enumerate(digits):
            added = bitmap if award >> n & 1 else 0
            digits[n], carry = digit ^ added ^ carry, digit & added | carry & (digit ^ added)
    ahead = 0
    for digit in reversed(digits):
        if (ahead | tied & digit).bit_count() > count:
            tied &= digit
        else:
            ahead |= tied & digit
            tied &= ~digit
    slots: list[int] = []
    for bitmap in (ahead, tied):
        while bitmap and len(slots) < count:  # the newest win a tie
            slots.append(bitmap.bit_length() - 1)
            bitmap ^= 1 << slots[-1]
    return slots
