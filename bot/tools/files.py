"""The `files` pack."""

from pathlib import PurePosixPath
from typing import Annotated

from msgspec import Meta

from bot.agent.turn import Turn
from bot.channel import File
from bot.tools.tool import Risk, tool


@tool("files", Risk.HARMLESS)
async def read_file(turn: Turn, path: str, offset: Annotated[int, Meta(ge=0)] = 0) -> str:
    """Read a text file. A long one comes in pages, and says which offset to ask for next."""
    return await turn.sandbox.read_file(path, offset)


@tool("files", Risk.HARMLESS)
async def write_file(turn: Turn, path: str, content: str) -> str:
    """Create or replace a text file, and the folders that lead to it."""
    await turn.sandbox.write_file(path, content)
    return f"Wrote {path}."


@tool("files", Risk.HARMLESS)
async def edit_file(turn: Turn, path: str, old: str, new: str) -> str:
    """Replace `old`, which must occur exactly once in the file, with `new`."""
    await turn.sandbox.edit_file(path, old, new)
    return f"Edited {path}."


@tool("files", Risk.DANGEROUS)
async def delete_file(turn: Turn, path: str) -> str:
    """Delete a file, or a folder with all that is in it."""
    return await turn.sandbox.delete_file(path)


@tool("files", Risk.HARMLESS)
async def send_file(turn: Turn, path: str) -> str:
    """Send a file from the workspace to the person."""
    to = turn.conversation.address
    copy = turn.outbox.spool_path()
    limit = turn.outbox.channels[to.channel].adapter.limits.max_file_out
    size = await turn.sandbox.workspace.copy_out(path, copy, limit)
    turn.outbox.post_file(
        turn.transaction, to, File(PurePosixPath(path).name, str(copy)), minor=True
    )
    return f"Sent {path} ({size:,} bytes)."
