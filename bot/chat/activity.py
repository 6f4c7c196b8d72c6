"""What a person sees while a turn runs: a typing status, and the reply as it is written."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from bot.channel import ChannelError, Outgoing
from bot.chat.outbox import Outbox
from bot.chat.sessions import Address

log = logging.getLogger(__name__)

TYPING_SECONDS = 4


class Activity:
    """All of it is disposable. A quick turn costs one timer and sends nothing."""

    def __init__(
        self,
        outbox: Outbox,
        to: Address,
        heading: Callable[[], dict[str, Any]],
        preview_id: str,
        remember: Callable[[str], Awaitable[None]],
        is_watched: Callable[[], bool],
    ) -> None:
        """`heading` gives the Outgoing fields that a preview shares with the lasting text.

        `remember` stores a preview's message id, so that a restart can still replace it.
        Unless `is_watched`, nothing is shown.
        """
        self._outbox = outbox
        self._to = to
        self._heading = heading
        self._preview_id = preview_id
        self._remember = remember
        self._is_watched = is_watched
        self._limits = outbox.channels[to.channel].adapter.limits
        self._pieces: list[str] = []
        self._shown = ""
        self._written = asyncio.Event()
        self._sending = asyncio.Lock()
        self._tasks: list[asyncio.Task[None]] = []

    @property
    def text(self) -> str:
        return "".join(self._pieces)

    def write(self, piece: str) -> None:
        self._pieces.append(piece)
        self._written.set()

    def erase(self) -> None:
        self._pieces.clear()

    async def hand_over(self) -> str:
        """End this preview. Returns the id of the message that the lasting text replaces."""
        self.erase()
        async with self._sending:
            preview_id, self._preview_id, self._shown = self._preview_id, "", ""
        return preview_id

    def __enter__(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(self._limits.preview_delay, self._start)

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        for task in self._tasks:
            task.cancel()

    def _start(self) -> None:
        if self._is_watched():
            self._tasks = [self._outbox.tasks.spawn(w) for w in (self._type(), self._stream())]

    async def _type(self) -> None:
        sender = self._outbox.sender(self._to)
        while True:
            if sender.has_room() and not self._shown:
                with contextlib.suppress(ChannelError):
                    await sender.adapter.typing(self._to.chat, self._to.thread)
            await asyncio.sleep(TYPING_SECONDS)

    async def _stream(self) -> None:
        limits = self._limits
        interval = limits.preview_interval if self._to.private else limits.group_preview_interval
        while True:
            await self._written.wait()
            if not self._shown:  # a reply that is about to be complete needs no preview
                await asyncio.sleep(limits.preview_delay)
            async with self._sending:
                if self._outbox.sender(self._to).has_room():
                    self._written.clear()
                    await self._show()
            await asyncio.sleep(interval)

    async def _show(self) -> None:
        written = self.text[: self._limits.max_text]
        text = self._outbox.split(self._to.channel, written, True)[0] if written.strip() else ""
        if not text or text == self._shown:
            return
        to = self._to
        message = Outgoing(
            to.chat, text, True, to.thread, replaces=self._preview_id, **self._heading()
        )
        try:
            preview_id = await self._outbox.sender(self._to).preview(message)
        except ChannelError as error:
            log.debug("A preview was dropped: %s", error)
            return
        self._shown = text
        if preview_id and preview_id != self._preview_id:
            self._preview_id = preview_id
            await self._remember(preview_id)
