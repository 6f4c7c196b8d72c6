"""Searching a person's conversations. The journal itself is read, so a turn pays for no index,
and what was erased cannot be found."""

import asyncio
import heapq
import re
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterable
from typing import NamedTuple

from sqlalchemy import bindparam, select

from bot.agent.turn import Turn
from bot.chat.archive import Archive
from bot.memory import ranking
from bot.memory.shelves import day, tidied
from bot.memory.words import folded, query_of, terms_of
from bot.store.statements import Statement
from bot.store.tables.conversations import CONVERSATION, SESSION

PAGE = 20
SECONDS_AT_A_STRETCH = 0.001
PIECE_CHARACTERS = 600
OVERLAP = 60

_CONVERSATIONS = Statement(
    select(CONVERSATION.c.id).join(SESSION).where(SESSION.c.person == bindparam("person"))
)


class _Piece(NamedTuple):
    at: float
    role: str
    text: str


class _Pauses:
    """Other chats get their turn by the clock, as texts differ a hundredfold in what they cost."""

    def __init__(self) -> None:
        self._due = 0.0

    async def take(self) -> None:
        if time.monotonic() > self._due:
            await asyncio.sleep(0)
            self._due = time.monotonic() + SECONDS_AT_A_STRETCH


async def search_past(turn: Turn, words: str, count: int) -> list[str]:
    query = query_of(words)
    if not query:
        return []
    hint = _hint(query)
    counts: Counter[str] = Counter()
    matches: dict[frozenset[str], list[_Piece]] = {}
    total, pauses = 0, _Pauses()
    async for piece in _pieces(turn, pauses):
        total += 1
        await pauses.take()
        if hint.search(folded(piece.text)) and (shared := terms_of(piece.text) & query.keys()):
            counts.update(shared)
            newest = matches.setdefault(frozenset(shared), [])
            heapq.heappush(newest, piece)
            if len(newest) > count:
                heapq.heappop(newest)
    worth = ranking.worth(query, counts, total)
    best: list[tuple[float, _Piece]] = []
    while matches:
        terms, some = matches.popitem()
        score = sum(worth[term] for term in terms)
        best = heapq.nlargest(count, [*best, *((score, piece) for piece in some)])
        await pauses.take()
    zone = turn.app.zone_of(turn.session.person)
    return [f"({day(piece.at, zone)}, {piece.role}) {tidied(piece.text)}" for _, piece in best]


def _hint(query: Iterable[str]) -> re.Pattern[str]:
    """Rules out most texts quickly. A stem may end unlike its word: "die" for "dying"."""
    beginnings = (term[: max(1, min(len(term) - 2, 5))] for term in query)
    return re.compile("|".join("-?".join(map(re.escape, start)) for start in beginnings))


async def _pieces(turn: Turn, pauses: _Pauses) -> AsyncIterator[_Piece]:
    app, archive = turn.app, Archive(turn.app)
    ids = await app.people.identities(turn.session.person)
    rows = [row for id_ in ids for row in await app.database.fetch(_CONVERSATIONS(person=id_))]
    asked = next((m for m in reversed(turn.history.messages) if m.role == "user"), None)
    for (conversation,) in rows:
        start = 0
        while True:
            start, said = await archive.page(conversation, start, PAGE)
            for at, entry in said:
                # The question that led to this search would be its best match.
                words, role = "" if entry.message == asked else entry.words, entry.message.role
                for offset in range(0, len(words), PIECE_CHARACTERS):
                    yield _Piece(
                        at, role, words[max(offset - OVERLAP, 0) : offset + PIECE_CHARACTERS]
                    )
            await pauses.take()
            if not start:
                break
