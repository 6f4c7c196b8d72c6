"""The one gate that every tool call passes: validate, check, ask, commit the start, run."""

import logging
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import replace

from bot.agent.approvals import Approvals, Outcome
from bot.agent.entries import Returned, Started
from bot.agent.stopping import Stopped
from bot.agent.turn import INTERRUPTED, Turn
from bot.budget.estimate import likely_tokens
from bot.chat.sessions import Mode, Session
from bot.language import tr
from bot.tools.finding import use_tool
from bot.tools.registry import FOLLOW_UPS, Registry
from bot.tools.tool import Question, Risk, Tool, ToolError
from sandbox.errors import SandboxError

log = logging.getLogger(__name__)


@dataclass
class Gate:
    registry: Registry
    approvals: Approvals

    async def advance(self, turn: Turn) -> None:
        """Give the turn's next call a result, or leave the turn waiting for a button."""
        result: str | Returned | None
        try:
            result = INTERRUPTED if turn.history.started else await self._result(turn)
        except (ToolError, SandboxError) as error:
            result = f"Error: {error}"
        if result is not None:
            returned = Returned(result) if isinstance(result, str) else result
            turn.record(await _readable(returned, turn))
            await turn.commit()

    async def _result(self, turn: Turn) -> str | Returned | None:
        tool, arguments = await self._validated(turn)
        if not turn.session.person.is_admitted:
            raise ToolError("This person may no longer use the bot.")
        turn.stop.check()
        if turn.history.approval:
            approval = await self.approvals.find(turn.history.approval)
            if not approval or approval.outcome not in (Outcome.APPROVED, Outcome.ALLOWED):
                return tool.if_denied
            asked_at = self.approvals.asked_at(approval)
            must_ask = bool(tool.changed_since and await tool.changed_since(turn, asked_at))
        else:
            must_ask = _needs_button(tool, turn.session)
        if must_ask:
            grants = [tool.schema.name] if tool.risk is Risk.HARMLESS else []
            await self.approvals.ask(turn, await _question(tool, turn, arguments), grants)
            return None
        # From here on a crash reads as "interrupted", so the call can never run twice.
        turn.record(Started())
        await turn.commit()
        return await _run(tool, turn, arguments)

    async def _validated(self, turn: Turn) -> tuple[Tool, dict[str, Any]]:
        call = turn.history.calls[0]
        is_ours = turn.history.follow_ups > 0
        tool = FOLLOW_UPS[call.name] if is_ours else await self.registry.find(call.name, turn)
        arguments = tool.parse(call.arguments)
        if tool is use_tool:
            tool = await self.registry.find(arguments["name"], turn)
            arguments = tool.parse(msgspec.json.encode(arguments["arguments"]).decode())
        return tool, arguments


async def _readable(result: Returned, turn: Turn) -> Returned:
    """One result may take a quarter of the model's context."""
    model = await turn.app.roles.current(turn.persona.role, turn.session.person)
    room, text = ((model and model.context_tokens) or 0) // 4, result.text
    if turn.history.ordered or not room or (tokens := likely_tokens(text)) <= room:
        return result
    half = len(text) * room // tokens // 2
    cut = "[Cut here to fit your context. Ask for less at a time.]"
    return replace(result, text=f"{text[:half]}\n{cut}\n{text[-half:]}")


def _needs_button(tool: Tool, session: Session) -> bool:
    if tool.risk is Risk.DANGEROUS:
        return session.mode is not Mode.YOLO
    is_watched = session.mode is Mode.SAFE and tool.risk is Risk.HARMLESS
    return is_watched and tool.schema.name not in session.allowed


async def _question(tool: Tool, turn: Turn, arguments: dict[str, Any]) -> Question:
    if tool.question:
        return await tool.question(turn, **arguments)
    return Question(tr("May I run `{tool}`?", tool=tool.schema.name), arguments)


async def _run(tool: Tool, turn: Turn, arguments: dict[str, Any]) -> str | Returned:
    try:
        return await turn.stop.unless_pulled(tool.function(turn, **arguments))
    except (Stopped, ToolError, SandboxError):
        raise
    except Exception as error:
        log.exception("The tool %s failed", tool.schema.name)
        raise ToolError("The tool failed for an internal reason.") from error
