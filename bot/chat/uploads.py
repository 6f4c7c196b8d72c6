"""Files that people send, on their way into the workspace."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Sequence
from typing import Protocol

from bot.agent.stopping import Stopped
from bot.agent.turn import Turn
from bot.channel import Attachment, ChannelError, TryAgain
from bot.chat.inbox import Item
from bot.language import tr
from bot.locales.results import error_text
from bot.tasks import backoff
from sandbox.errors import SandboxError

RETRIES = 4


class Onlooker(Protocol):
    """It gets a file's bytes as they arrive, before the sandbox could change them."""

    def wants_more(self, attachment: Attachment, so_far: bytearray) -> bool: ...

    async def stored(self, attachment: Attachment, path: str, content: bytes) -> None:
        """`content` is as much as it wanted."""


async def store_uploads(
    turn: Turn, items: Sequence[Item], onlooker: Onlooker | None = None
) -> list[str]:
    """Tells the person of any file that could not be stored. Returns notes for the model."""
    paths, failures = await try_to_store(turn, items, onlooker)
    if failures:
        await turn.say("\n".join(failures))
    return [f"File saved as /workspace/{path}" for path in paths] + failures


async def try_to_store(
    turn: Turn, items: Sequence[Item], onlooker: Onlooker | None = None
) -> tuple[list[str], list[str]]:
    """Returns the paths of the stored files, and a line for each that could not be stored."""
    paths, failures = [], []
    for attachment in (a for item in items for a in item.message.attachments):
        try:
            path, seen = await turn.stop.unless_pulled(_store(turn, attachment, onlooker))
        except (ChannelError, SandboxError, Stopped) as error:
            reason = error_text(error) or tr("you stopped the turn.")
            failures.append(
                tr("I could not save {name}: {reason}", name=attachment.name, reason=reason)
            )
            continue
        paths.append(path)
        if onlooker:
            await onlooker.stored(attachment, path, seen)
    return paths, failures


async def _store(
    turn: Turn, attachment: Attachment, onlooker: Onlooker | None
) -> tuple[str, bytes]:
    adapter = turn.outbox.channels[turn.session.channel].adapter
    limit = adapter.limits.max_file_in
    if (attachment.size or 0) > limit:
        raise ChannelError(tr("it is over the limit of {n} MB.", n=limit // 2**20))
    seen = bytearray()

    async def chunks() -> AsyncIterator[bytes]:
        seen.clear()
        async for chunk in adapter.download(attachment):
            if onlooker and onlooker.wants_more(attachment, seen):
                seen.extend(chunk)
            yield chunk

    waits = itertools.islice(backoff(), RETRIES)
    while True:
        try:
            path = await turn.sandbox.workspace.add(
                attachment.folder, attachment.name, chunks(), limit
            )
            return path, bytes(seen)
        except TryAgain as error:
            if (wait := next(waits, None)) is None:
                raise
            await asyncio.sleep(error.wait or wait)
