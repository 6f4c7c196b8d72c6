"""Stored vectors, and the nearest to a query.

Only each vector's signs stay in memory. Those that agree most with the query's are then read and
scored exactly, which is quick enough without a numeric library and its 15 MiB.
"""

import asyncio
import heapq
import math
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from sqlalchemy import bindparam, func, select, text

from bot.cache import Cache
from bot.memory.index import Place, Shelf
from bot.memory.shelves import Memory
from bot.store.database import Database, Transaction
from bot.store.statements import Statement
from bot.store.tables.memory import VECTOR

CANDIDATES = 64  # from each shelf
CACHED_BYTES = 64 * 1024 * 1024
BYTES_BESIDE_SIGNS = 120
PAGE = 2000

Vector = Sequence[float]

_OF_MODEL = (VECTOR.c.shelf == bindparam("shelf")) & (VECTOR.c.model == bindparam("model"))
# The memory may have been forgotten while its vector was being made.
_ADD = Statement(
    text(
        "INSERT INTO memory_vector SELECT shelf, slot, :model, :signs, :vector FROM memory "
        "WHERE shelf = :shelf AND slot = :slot ON CONFLICT DO NOTHING"
    )
)
_LAST = Statement(select(func.max(VECTOR.c.slot)).where(_OF_MODEL))
_ONE = Statement(select(VECTOR.c.vector).where(_OF_MODEL, VECTOR.c.slot == bindparam("slot")))
_SIGNS = Statement(
    select(VECTOR.c.slot, VECTOR.c.signs)
    .where(_OF_MODEL, VECTOR.c.slot > bindparam("slot"))
    .order_by(VECTOR.c.slot)
    .limit(PAGE)
)


@dataclass
class _Signs:
    removed: int  # how many memories the shelf had lost when these were read
    of_slot: dict[int, int] = field(default_factory=dict)  # in order


def similarity(one: Vector, other: Vector) -> float:
    """The cosine, for vectors of length 1."""
    return 1 - math.dist(one, other) ** 2 / 2


class Vectors:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._cache: Cache[tuple[int, str], _Signs] = Cache(CACHED_BYTES)

    def add(self, transaction: Transaction, memory: Memory, model: str, vector: Vector) -> None:
        packed = struct.pack(f"<{len(vector)}e", *vector)
        signs = _signs_of(vector).to_bytes(len(vector) // 8 + 1)
        transaction.add(_ADD(model=model, signs=signs, vector=packed, **memory.place._asdict()))

    async def last(self, shelf: int, model: str) -> Place:
        """Vectors are made in the order of slots, so those after this one are missing."""
        ((slot,),) = await self._database.fetch(_LAST(shelf=shelf, model=model))
        return Place(shelf, slot or 0)

    async def near(self, shelf: Shelf, model: str, vector: Vector) -> list[Place]:
        entries = list((await self._signs(shelf, model, len(vector))).items())
        wanted = _signs_of(vector)
        best: list[int] = []  # each is a distance and a slot in one number, which sorts quickly
        for start in range(0, len(entries), PAGE):
            if start:
                await asyncio.sleep(0)
            page = entries[start : start + PAGE]
            best += [(signs ^ wanted).bit_count() << 32 | slot for slot, signs in page]
            best = heapq.nsmallest(CANDIDATES, best)
        return [Place(shelf.id, key & 0xFFFFFFFF) for key in best]

    async def similarities(
        self, places: Iterable[Place], model: str, vector: Vector
    ) -> dict[Place, float]:
        unpack = struct.Struct(f"<{len(vector)}e").unpack
        return {
            place: similarity(vector, unpack(packed))
            for place in places
            for (packed,) in await self._database.fetch(_ONE(model=model, **place._asdict()))
        }

    async def _signs(self, shelf: Shelf, model: str, dimensions: int) -> dict[int, int]:
        key, removed = (shelf.id, model), shelf.slots - shelf.size
        signs = self._cache.get(key)
        if signs is None or signs.removed != removed:
            self._cache.drop(key)
            signs = _Signs(removed)
        while True:
            last = next(reversed(signs.of_slot), 0)
            rows = await self._database.fetch(_SIGNS(shelf=shelf.id, model=model, slot=last))
            signs.of_slot.update((slot, int.from_bytes(stored)) for slot, stored in rows)
            if len(rows) < PAGE:
                break
            await asyncio.sleep(0)
        self._cache.keep(
            key, signs, (len(signs.of_slot) + 4) * (dimensions // 8 + BYTES_BESIDE_SIGNS)
        )
        return signs.of_slot


def _signs_of(vector: Vector) -> int:
    return int("".join(["1" if x > 0 else "0" for x in vector]), 2)
