"""The `code` pack."""

from bot.agent.turn import Turn
from bot.tools.tool import Risk, tool


@tool("code", Risk.DANGEROUS)
async def shell(turn: Turn, command: str) -> str:
    """Run a command with sh in /workspace, and return what it printed. It reads no input."""
    result = await turn.sandbox.shell(command)
    lines = [result.output.rstrip("\n")] if result.output.strip() else []
    if result.timed_out:
        lines.append("[Ended: it ran past the time limit]")
    elif result.out_of_memory:
        lines.append("[Ended: it ran out of memory]")
    elif result.exit_code:
        lines.append(f"[Exit code {result.exit_code}]")
    return "\n".join(lines) or "[Done, with no output]"
