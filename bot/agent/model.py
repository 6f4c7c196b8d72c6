"""Asking the model for a turn's next step, with less history if it cannot read it all."""

from collections.abc import Sequence

from bot.agent.prompt import system_prompt
from bot.agent.turn import Turn
from bot.budget.spender import Spender
from bot.models.exchange import ContextOverflow, Reply, Request
from bot.tools.tool import Tool

LONGEST_HISTORY = 400_000  # bytes; about 100,000 tokens


def spender_of(turn: Turn) -> Spender:
    return Spender(turn.session.person, turn.persona.id, private=turn.session.private)


async def next_reply(turn: Turn, tools: Sequence[Tool]) -> Reply:
    history, activity = turn.history, turn.activity
    persona = turn.persona.speaking_to(turn.session.person.name)
    system = system_prompt(persona, bool(tools))
    schemas = [tool.schema for tool in tools]
    if history.size > LONGEST_HISTORY:
        history.shorten(turn.transaction)
    while True:
        activity.erase()
        try:
            return await turn.app.roles.complete(
                persona.role,
                Request(system, schemas, history.messages),
                spender_of(turn),
                on_text=activity.write,
                on_restart=activity.erase,
            )
        except ContextOverflow:
            if not history.shorten(turn.transaction):
                raise
