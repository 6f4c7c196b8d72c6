"""Reaching packs that are not offered, without touching the prompt's prefix."""

import re
from typing import Any

import msgspec

from bot.agent.turn import Turn
from bot.tools.tool import Risk, Tool, ToolError, tool

MOST_FOUND = 8


@tool(Risk.NONE)
async def find_tools(turn: Turn, query: str) -> str:
    """Look up more tools by English keywords: reminders and schedules, memory, pictures, speech.
    Call them with use_tool."""
    wanted = _words(query)
    reachable = await turn.app.registry.on_demand(turn)

    def score(found: tuple[str, Tool]) -> int:
        pack, schema = found[0], found[1].schema
        named = _words(f"{pack} {schema.name}")
        return 2 * len(wanted & named) + len(wanted & _words(schema.description))

    found = sorted(filter(score, reachable), key=score, reverse=True)[:MOST_FOUND]
    if not found:
        names = ", ".join(tool.schema.name for _, tool in reachable)
        return f"Nothing matches. Search for one of these, or just answer the person: {names}"
    return "\n".join(msgspec.json.encode(tool.schema).decode() for _, tool in found)


@tool(Risk.NONE)
async def use_tool(turn: Turn, name: str, arguments: dict[str, Any]) -> str:
    """Call a tool that find_tools described."""
    # The gate unwraps one level and judges the inner call, so only a second level gets here.
    raise ToolError("Name the tool itself, not use_tool.")


def _words(text: str) -> set[str]:
    """Cut short, so that "reminders" meets "remind"."""
    return {word[:5] for word in re.findall("[a-z]{3,}", text.lower())}
