"""Files that people send, on their way into the workspace."""

import asyncio
import itertools
from collections.abc import Sequence

from bot.agent.stopping import Stopped
from bot.agent.turn import Turn
from bot.channel import Attachment, ChannelError, TryAgain
from bot.chat.inbox import Item
from bot.language import tr
from bot.tasks import backoff
from sandbox.errors import SandboxError

RETRIES = 4


async def store_uploads(turn: Turn, items: Sequence[Item]) -> list[str]:
    """Tells the person of any file that could not be stored. Returns notes for the model."""
    paths, failures = await try_to_store(turn, items)
    if failures:
        await turn.say("\n".join(failures))
    return [f"File saved as /workspace/{path}" for path in paths] + failures


async def try_to_store(turn: Turn, items: Sequence[Item]) -> tuple[list[str], list[str]]:
    """Returns the paths of the stored files, and a line for each that could not be stored."""
    paths, failures = [], []
    for attachment in (a for item in items for a in item.message.attachments):
        try:
            paths.append(await turn.stop.unless_pulled(_store(turn, attachment)))
        except (ChannelError, SandboxError, Stopped) as error:
            reason = str(error) or tr("you stopped the turn.")
            failures.append(
                tr("I could not save {name}: {reason}", name=attachment.name, reason=reason)
            )
    return paths, failures


async def _store(turn: Turn, attachment: Attachment) -> str:
    adapter = turn.outbox.channels[turn.session.channel].adapter
    limit = adapter.limits.max_file_in
    if (attachment.size or 0) > limit:
        raise ChannelError(tr("it is over the limit of {n} MB.", n=limit // 2**20))
    waits = itertools.islice(backoff(), RETRIES)
    while True:
        try:
            chunks = adapter.download(attachment)
            return await turn.sandbox.workspace.add(
                attachment.folder, attachment.name, chunks, limit
            )
        except TryAgain as error:
            if (wait := next(waits, None)) is None:
                raise
            await asyncio.sleep(error.wait or wait)
