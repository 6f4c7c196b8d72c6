"""The notes that go with a message. They stay in the history, so each is sent only once."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence

from bot.agent.model import spender_of
from bot.agent.notes import inert, note
from bot.agent.stopping import Stopped
from bot.agent.turn import Turn
from bot.memory.shelves import Memory
from bot.store.tables.memory import TEAM

MOST_RECALLED = 5
# For memories and for passages. The best match is sent even if it alone is longer.
MEMORY_BYTES = 1500
PASSAGE_BYTES = 2500

_PROFILE = "This person's profile: "


async def recall(turn: Turn, words: str, *, personal: bool, team: bool) -> list[str]:
    memory = turn.app.memory
    mine = await memory.of(turn.session.person)
    notes = _profile_if_new(turn, await mine.profile()) if personal else []
    groups = [mine.ids if personal else [], [TEAM] if team else []]
    search = memory.search.find(groups, words, spender_of(turn), MOST_RECALLED, unasked=True)
    with contextlib.suppress(Stopped):  # the turn stops once its message is journalled
        memories, passages = await turn.stop.unless_pulled(search)
        notes += [f"Memory {line}" for line in _unseen(turn, memories, MEMORY_BYTES)]
        notes += [f"Team knowledge {line}" for line in _unseen(turn, passages, PASSAGE_BYTES)]
    return notes


def _profile_if_new(turn: Turn, profile: Mapping[str, str]) -> list[str]:
    text = _PROFILE + ("; ".join(f"{k}: {v}" for k, v in profile.items()) or "now empty")
    for message in reversed(turn.history.messages):
        if message.role == "user" and f"\n[{_PROFILE}" in message.text:
            return [] if f"\n{note(text)}\n" in message.text else [text]
    return [text] if profile else []


def _unseen(turn: Turn, found: Sequence[Memory], room: int) -> Iterator[str]:
    for rank, memory in enumerate(found):
        line = memory.line(turn.app.zone_of(turn.session.person))
        room -= len(line.encode())
        if rank and room < 0:
            return
        forms = {line, inert(line)}  # as a tool's result has it, and as a note does
        if not any(form in message.text for message in turn.history.messages for form in forms):
            yield line
