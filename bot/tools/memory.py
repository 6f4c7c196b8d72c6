"""The `memory` and `knowledge` packs. The model can add unasked, but never lose anything."""

import contextlib
from collections.abc import AsyncIterator, Iterable, Sequence
from typing import TYPE_CHECKING

from bot.agent.turn import Turn
from bot.language import tr
from bot.memory.hooks import may_use
from bot.memory.limits import NotKept
from bot.store.tables.memory import TEAM
from bot.tools.tool import Pack, Question, Risk, ToolError, tool

if TYPE_CHECKING:
    from bot.memory.personal import Personal
    from bot.memory.shelves import Memory

MOST_FOUND = 8
MOST_PASSAGES = 5
MOST_NEWEST = 30
NOTHING = "Nothing was found. Try other words, or another language."


@contextlib.asynccontextmanager
async def _mine(turn: Turn) -> AsyncIterator["Personal"]:
    try:
        yield await turn.app.memory.of(turn.session.person)
    except NotKept as error:
        raise ToolError(str(error)) from None


async def _find(
    turn: Turn, groups: Sequence[Sequence[int]], query: str, count: int
) -> list[list["Memory"]]:
    from bot.agent.model import spender_of  # which imports every pack

    return await turn.app.memory.search.find(groups, query, spender_of(turn), count)


def _lines(turn: Turn, memories: Iterable["Memory"]) -> str:
    return "\n".join(memory.line(turn.app.zone_of(turn.session.person)) for memory in memories)


@tool(Risk.HARMLESS)
async def remember(turn: Turn, fact: str) -> str:
    """Keep one lasting fact about this person, as a whole sentence in their language."""
    async with _mine(turn) as mine:
        return f"Remembered: {_lines(turn, [await mine.add(turn.transaction, fact)])}"


@tool(Risk.HARMLESS)
async def search_memory(turn: Turn, query: str) -> str:
    """Search what is remembered about this person. An empty query lists the newest."""
    async with _mine(turn) as mine:
        if not query.strip():
            return _lines(turn, await mine.shelves.newest(mine.ids, MOST_NEWEST)) or "None yet."
        groups = [mine.ids, [TEAM] if may_use(turn, "knowledge") else []]
        own, team = await _find(turn, groups, query, MOST_FOUND)
    passages = team and f"Team knowledge:\n{_lines(turn, team[:2])}"
    return f"{_lines(turn, own)}\n{passages or ''}".strip() or NOTHING


@tool(Risk.HARMLESS)
async def related_memories(turn: Turn, code: str) -> str:
    """List the memories that are most like the one with this code."""
    async with _mine(turn) as mine:
        memory = await mine.get(code)
        (found,) = await _find(turn, [mine.ids], memory.text, MOST_FOUND + 1)
    return _lines(turn, (other for other in found if other.code != memory.code)) or "None."


async def _changed_since(turn: Turn, at: float) -> bool:
    """A command withdraws no prompt, so what a prompt showed may since have been replaced."""
    async with _mine(turn) as mine:
        return await mine.changed_since(at)


async def _ask_to_update(turn: Turn, code: str, fact: str) -> Question:
    async with _mine(turn) as mine:
        details = {tr("Now"): (await mine.get(code)).text, tr("New"): fact}
    return Question(tr("Change this memory?"), details)


@tool(Risk.DANGEROUS, _ask_to_update, changed_since=_changed_since)
async def update_memory(turn: Turn, code: str, fact: str) -> str:
    """Edit or correct a memory: replace its text."""
    async with _mine(turn) as mine:
        return f"Updated: {_lines(turn, [await mine.replace(turn.transaction, code, fact)])}"


async def _ask_to_forget(
    turn: Turn, codes: Sequence[str] = (), profile_fields: Sequence[str] = ()
) -> Question:
    async with _mine(turn) as mine:
        lines = [(await mine.get(code)).text for code in dict.fromkeys(codes)]
        lines += [": ".join(await mine.field(name)) for name in dict.fromkeys(profile_fields)]
    if not lines:
        raise ToolError("Give codes or profile_fields.")
    return Question(tr("Forget this for good?"), {tr("Memories"): "\n".join(lines)})


@tool(Risk.DANGEROUS, _ask_to_forget, changed_since=_changed_since)
async def forget(turn: Turn, codes: Sequence[str] = (), profile_fields: Sequence[str] = ()) -> str:
    """Delete memories by their codes, or fields of the person's profile."""
    async with _mine(turn) as mine:
        memories = [await mine.get(code) for code in dict.fromkeys(codes)]
        fields = [(await mine.field(name))[0] for name in dict.fromkeys(profile_fields)]
        mine.forget(turn.transaction, memories, fields)
    return f"Forgotten. Memories: {len(memories)}. Profile fields: {len(fields)}."


async def _ask_to_clear(turn: Turn) -> Question:
    async with _mine(turn) as mine:
        size = await mine.shelves.size(mine.ids)
    return Question(tr("Erase your profile and all your memories ({n}) for good?", n=size), {})


@tool(Risk.DANGEROUS, _ask_to_clear, changed_since=_changed_since)
async def clear_memory(turn: Turn) -> str:
    """Erase all of this person's memories, and their profile."""
    async with _mine(turn) as mine:
        await mine.clear(turn.transaction)
    return "All memories and the profile are erased."


@tool(Risk.HARMLESS)
async def profile(turn: Turn, field: str = "", value: str = "") -> str:
    """Show the person's profile, or set one field, such as name, city or diet. It goes with every
    conversation, so keep it to what always matters. A replaced value is kept as a memory."""
    async with _mine(turn) as mine:
        if value:
            await mine.set_field(turn.transaction, field, value, keep_old=True)
            return "The profile has it now."
        fields = await mine.profile()
    return "\n".join(f"{name}: {value}" for name, value in fields.items()) or "It is empty."


@tool(Risk.HARMLESS)
async def search_history(turn: Turn, query: str) -> str:
    """Search by keywords all that was said in this person's past conversations and chats, and in
    the earlier part of this one."""
    from bot.memory.past import search_past

    return "\n".join(await search_past(turn, query, MOST_FOUND)) or NOTHING


@tool(Risk.HARMLESS)
async def search_knowledge(turn: Turn, query: str) -> str:
    """Search the team's shared documents and notes. Each passage names its source."""
    (found,) = await _find(turn, [[TEAM]], query, MOST_PASSAGES)
    return _lines(turn, found) or NOTHING


_CORE = (remember, search_memory)
_OTHERS = (related_memories, update_memory, forget, clear_memory, profile, search_history)
PACK = Pack("memory", (*_CORE, *_OTHERS), core=_CORE, is_personal=True)
KNOWLEDGE = Pack("knowledge", (search_knowledge,))
