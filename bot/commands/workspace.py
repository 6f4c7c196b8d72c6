"""The workspace without a model: /sh, /save, /files, /get and /undo.

They can be slow, or wait for the workspace's lock, so each is an order in a lane of its own.
"""

import json
import posixpath
from collections.abc import Sequence

from bot.agent.entries import Ordered
from bot.agent.turn import Turn
from bot.chat.inbox import Item
from bot.chat.markup import fenced, one_line
from bot.chat.uploads import store_uploads, try_to_store
from bot.commands.context import Context, Refusal
from bot.language import tr
from bot.models.exchange import ToolCall
from bot.sizes import in_units
from bot.tools.files import post_from_workspace

MOST_LISTED = 60


async def shell(context: Context) -> None:
    if not context.argument:
        raise Refusal(tr("Give me a command, such as /sh ls -l"))

    async def order(turn: Turn, item: Item) -> None:
        await store_uploads(turn, [item])
        arguments = json.dumps({"command": context.argument})
        turn.record(Ordered(ToolCall("command", "shell", arguments)))

    await context.order(order)


async def save(context: Context) -> None:
    if not context.item.message.attachments:
        raise Refusal(tr("Send a file with /save as its caption."))

    async def order(turn: Turn, item: Item) -> None:
        paths, failures = await try_to_store(turn, [item])
        await turn.finish("\n".join([tr("Saved {path}", path=path) for path in paths] + failures))

    await context.order(order)


async def list_files(context: Context) -> None:
    folder = posixpath.normpath("/" + context.argument.removeprefix("/workspace")).strip("/")

    async def order(turn: Turn, _: Item) -> None:
        everything = await turn.stop.unless_pulled(turn.sandbox.list_files())
        files = sorted(f for f in everything if not folder or f"{f[0]}/".startswith(f"{folder}/"))
        if not files:
            await turn.finish(tr("There are no files there."))
            return
        total = in_units(sum(size for _, size in files))
        heading = tr("Files: {n}, {size} in all", n=len(files), size=total)
        lines = [f"{path}  ({in_units(size)})" for path, size in files]
        await turn.finish(f"{heading}\n{_listed(lines)}", markdown=True)

    await context.order(order)


async def get(context: Context) -> None:
    if not context.argument:
        raise Refusal(tr("Name a file, such as /get report.pdf. /files lists them."))

    async def order(turn: Turn, item: Item) -> None:
        path = context.argument.strip("\"'“”`")
        await post_from_workspace(turn, path, answers=(item.message.key,))
        await turn.rest()

    await context.order(order)


async def undo(context: Context) -> None:
    async def order(turn: Turn, item: Item) -> None:
        undone = await turn.sandbox.undo(key=str(item.id))
        if undone is None:
            await turn.finish(tr("There is nothing to undo."))
            return
        groups = {tr("Restored:"): undone.restored, tr("Removed:"): undone.removed}
        parts = [f"{title}\n{_listed(paths)}" for title, paths in groups.items() if paths]
        await turn.finish("\n".join([*parts, tr("/undo again takes this back.")]), markdown=True)

    await context.order(order)


def _listed(lines: Sequence[str]) -> str:
    shown = fenced("\n".join(map(one_line, lines[:MOST_LISTED])))
    more = len(lines) - MOST_LISTED
    return f"{shown}\n{tr('… and {n} more', n=more)}" if more > 0 else shown
