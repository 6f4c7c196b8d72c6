"""A persona's lorebook entries go with the message that touches on them, never in the prefix."""

import asyncio
from itertools import islice

from bot.agent.notes import inert
from bot.agent.turn import Turn
from personas.lore import touched_on
from personas.text import filled

SEARCHED_CHARACTERS = 20_000
MOST_ENTRIES = 200
MOST_CHARACTERS = 8000


async def notes(turn: Turn, words: str) -> list[str]:
    """Leaves out what the model can still see in earlier messages."""
    persona, user = turn.persona, turn.session.person.name
    if not persona.lorebook:
        return []
    found: list[str] = []
    room = MOST_CHARACTERS
    touched = islice(touched_on(persona.lorebook, words[:SEARCHED_CHARACTERS]), MOST_ENTRIES)
    # Thousands of keys in a long message take a second, which other chats must not wait for.
    for content in await asyncio.to_thread(list, touched):
        background = inert(f"Background for your role: {filled(content, persona.name, user)}")
        note = background[:MOST_CHARACTERS]
        if len(note) <= room and not any(note in seen.text for seen in turn.history.messages):
            found.append(note)
            room -= len(note)
    return found
