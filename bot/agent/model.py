"""Asking the model for a turn's next step, with less history if it cannot read it all."""

from collections.abc import Sequence

from bot.agent.prompt import system_prompt
from bot.agent.turn import Turn
from bot.budget.spender import Spender
from bot.models.exchange import ContextOverflow, Reply, Request
from bot.tools.registry import IN_WORKSPACE
from bot.tools.tool import Tool

LONGEST_HISTORY = 400_000  # bytes; about 100,000 tokens


def spender_of(turn: Turn) -> Spender:
    schedule = str(turn.run.schedule) if turn.run else ""
    return Spender(turn.session.person, turn.persona.id, schedule, turn.session.private)


async def next_reply(turn: Turn, tools: Sequence[Tool]) -> Reply:
    history, activity = turn.history, turn.activity
    persona = turn.persona.speaking_to(turn.session.person.name)
    has_workspace = not IN_WORKSPACE.isdisjoint(tools)
    system = system_prompt(persona, has_tools=bool(tools), has_workspace=has_workspace)
    schemas = [tool.schema for tool in tools]
    sent = (history.size > LONGEST_HISTORY and history.shortened()) or history
    while True:
        activity.erase()
        try:
            reply = await turn.app.roles.complete(
                persona.role,
                Request(system, schemas, sent.messages),
                spender_of(turn),
                on_text=activity.write,
                on_restart=activity.erase,
            )
        except ContextOverflow:
            if (less := sent.shortened()) is None:
                raise
            sent = less
        else:
            if sent is not history:
                history.become(turn.transaction, sent)
            return reply
