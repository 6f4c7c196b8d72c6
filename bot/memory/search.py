"""Searching shelves by words, and by meaning too if there is a model for it."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from bot.budget.spender import Spender
from bot.memory import index
from bot.memory.index import Shelf
from bot.memory.shelves import Memory, Shelves
from bot.memory.words import query_of

if TYPE_CHECKING:
    from bot.app import App
    from bot.memory.meaning import Meaning, Meant

# Seconds to wait for the embedding model: in a search that was asked for, and before each turn.
PATIENCE = 5
PATIENCE_UNASKED = 1.5
MEANING_WEIGHT = 3
# Any two texts are a little alike, so only what is above this counts.
CHANCE_CLOSENESS = 0.25
# What a match needs to be recalled unasked, by itself and as a share of the best one's score.
RELEVANT_SCORE = 0.35
RELEVANT_SHARE = 0.5


class Hit(NamedTuple):
    score: float
    memory: Memory


class Search:
    def __init__(self, app: "App", shelves: Shelves) -> None:
        self._app = app
        self._shelves = shelves

    @functools.cached_property
    def _meaning(self) -> "Meaning":
        from bot.memory.meaning import Meaning

        return Meaning(self._app, self._shelves)

    def prepare(self, shelf: int) -> None:
        """Start making the vectors that the shelf lacks."""
        if self._app.roles.has("embedding"):
            self._meaning.fill(shelf)

    async def find(
        self,
        groups: Sequence[Sequence[int]],
        words: str,
        spender: Spender,
        count: int,
        *,
        unasked: bool = False,
    ) -> list[list[Memory]]:
        """The best `count` from each group of shelves. `unasked` keeps only the clear matches."""
        filled = [await self._shelves.filled(group) for group in groups]
        query, meant = query_of(words, or_stop_words=not unasked), None
        if query and any(filled) and self._app.roles.has("embedding"):
            meant = await self._meaning.of(
                words, spender, PATIENCE_UNASKED if unasked else PATIENCE
            )
        found = []
        for shelves in filled:
            hits = (await self._ranked(shelves, query, meant))[:count]
            least = max(RELEVANT_SCORE, hits[0].score * RELEVANT_SHARE) if hits and unasked else 0
            found.append([hit.memory for hit in hits if hit.score > least])
        return found

    async def by_words(self, ids: Sequence[int], words: str) -> list[Memory]:
        """It asks no model."""
        hits = await self._ranked(await self._shelves.filled(ids), query_of(words), None)
        return [hit.memory for hit in hits]

    async def _ranked(
        self, shelves: Sequence[Shelf], query: dict[str, float], meant: "Meant | None"
    ) -> list[Hit]:
        if not (shelves and query):
            return []
        places, worth = await index.matches(self._app.database, shelves, query)
        closeness = await self._closeness(shelves, places, meant) if meant else {}
        memories = await self._shelves.at({*places, *closeness})
        scores = index.scores(worth, [memory.terms for memory in memories])
        hits = [
            Hit(score + MEANING_WEIGHT * closeness.get(memory.place, 0), memory)
            for score, memory in zip(scores, memories, strict=True)
        ]
        return sorted(hits, key=lambda hit: (hit.score, hit.memory.at), reverse=True)

    async def _closeness(
        self, shelves: Sequence[Shelf], matched: Sequence[index.Place], meant: "Meant"
    ) -> dict[index.Place, float]:
        vectors, model, places = self._meaning.vectors, meant.model.name, set(matched)
        for shelf in shelves:
            if await self._shelves.after(await vectors.last(shelf.id, model), 1):
                self._meaning.fill(shelf.id)
            places.update(await vectors.near(shelf, model, meant.vector))
        cosines = await vectors.similarities(places, model, meant.vector)
        above = {place: meant.closeness(c) - CHANCE_CLOSENESS for place, c in cosines.items()}
        return {place: value for place, value in above.items() if value > 0}
