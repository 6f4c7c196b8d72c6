"""The `code` pack."""

from bot.agent.entries import Returned
from bot.agent.turn import Turn
from bot.tools.effects import with_effects
from bot.tools.tool import Pack, Risk, tool


@tool(Risk.HARMLESS)
async def shell(turn: Turn, command: str) -> Returned:
    """Run a shell command in /workspace, and return what it printed. It reads no input."""
    result = await turn.sandbox.shell(command, turn=turn.history.turn_key)
    lines = [result.output.rstrip("\n")] if result.output.strip() else []
    if result.ended_by:
        lines.append(f"[Error: {result.ended_by}]")
    elif result.exit_code:
        lines.append(f"[Exit code {result.exit_code}]")
    if result.barred_hosts:
        lines.append(f"[These hosts are barred or private: {', '.join(result.barred_hosts)}]")
    text = "\n".join(lines) or "[Done, with no output]"
    return with_effects(text, result.removal, result.refused_hosts)


PACK = Pack("code", (shell,), core=(shell,), needs_sandbox=True)
