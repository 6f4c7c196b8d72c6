"""The `files` pack."""

from pathlib import PurePosixPath
from typing import Annotated, Any

from msgspec import Meta

from bot.agent.entries import Returned
from bot.agent.turn import Turn
from bot.channel import File
from bot.chat.sessions import Address
from bot.tools.effects import with_effects
from bot.tools.tool import Pack, Risk, ToolError, tool


@tool(Risk.HARMLESS)
async def read_file(turn: Turn, path: str, offset: Annotated[int, Meta(ge=0)] = 0) -> str:
    """Read a text file. A long one comes in pages, and says which offset to ask for next."""
    return await turn.sandbox.read_file(path, offset)


@tool(Risk.HARMLESS)
async def write_file(turn: Turn, path: str, content: str) -> Returned:
    """Create or replace a text file, and the folders that lead to it."""
    removal = await turn.sandbox.write_file(path, content, turn=turn.history.turn_key)
    return with_effects(f"Wrote {path}.", removal)


@tool(Risk.HARMLESS)
async def edit_file(turn: Turn, path: str, old: str, new: str) -> Returned:
    """Replace `old`, which must occur exactly once in the file, with `new`."""
    removal = await turn.sandbox.edit_file(path, old, new, turn=turn.history.turn_key)
    return with_effects(f"Edited {path}.", removal)


@tool(Risk.DANGEROUS)
async def delete_file(turn: Turn, path: str) -> str:
    """Delete a file, or a folder with all that is in it."""
    return await turn.sandbox.delete_file(path, turn=turn.history.turn_key)


@tool(Risk.HARMLESS)
async def send_file(turn: Turn, path: str) -> str:
    """Send a file from the workspace to the person."""
    size = await post_from_workspace(turn, path, minor=True)
    return f"Sent {path} ({size:,} bytes)."


async def recipient(turn: Turn) -> Address:
    """A run's files go where its answer does, and need the same rights."""
    if turn.run and (obstacle := await turn.app.scheduler.turns.obstacle(turn)):
        raise ToolError(obstacle)
    return turn.audience


async def post_from_workspace(turn: Turn, path: str, **options: Any) -> int:
    """Returns the file's size."""
    to = await recipient(turn)
    copy = turn.outbox.spool_path()
    limit = turn.outbox.channels[to.channel].adapter.limits.max_file_out
    size = await turn.sandbox.workspace.copy_out(path, copy, limit)
    turn.outbox.post_file(
        turn.transaction, to, File(PurePosixPath(path).name, str(copy)), **options
    )
    return size


_TOOLS = (read_file, write_file, edit_file, delete_file, send_file)
PACK = Pack("files", _TOOLS, core=_TOOLS, needs_sandbox=True)
