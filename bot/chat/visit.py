"""Handling one inbox row at once, without a turn: a command, a press, a stranger."""

import contextlib
from dataclasses import dataclass
from functools import partial
from typing import Any

from bot.channel import ChannelError
from bot.chat.inbox import Item
from bot.chat.outbox import Outbox
from bot.chat.people import Person
from bot.store.database import Transaction


@dataclass
class Visit:
    """Its changes, its reply and the closing of its row are one commit, so it happens once."""

    item: Item
    person: Person
    outbox: Outbox
    transaction: Transaction

    async def reply(self, text: str, *, also_answers: tuple[str, ...] = (), **options: Any) -> None:
        message = self.item.message
        self.outbox.post(
            self.transaction,
            self.item.address,
            text,
            reply_to="" if message.private else message.message_id,
            answers=(*also_answers, message.key),
            **options,
        )
        await self.end()

    async def end(self) -> None:
        self.item.close(self.transaction)
        await self.transaction.commit()

    def acknowledge(self, text: str, *, accepted: bool) -> None:
        """Tell a presser what came of it, once it is committed, if the platform has a way."""
        if self._has_toasts:
            tell = partial(self._acknowledge, text, accepted)
            self.transaction.then(lambda: self.outbox.tasks.spawn(tell()))

    async def refuse_press(self, reason: str) -> None:
        self.acknowledge(reason, accepted=False)
        await (self.end() if self._has_toasts else self.reply(reason))

    async def settle_prompt(self, question: str, outcome: str) -> None:
        """Replace the message whose button was pressed."""
        self.acknowledge(outcome, accepted=True)
        text = f"{question}\n\n{outcome}".strip()
        await self.reply(text, replaces=self.item.message.message_id, outcome=outcome)

    @property
    def _has_toasts(self) -> bool:
        return self.outbox.channels[self.item.channel].adapter.limits.toasts

    async def _acknowledge(self, text: str, accepted: bool) -> None:
        adapter = self.outbox.channels[self.item.channel].adapter
        with contextlib.suppress(ChannelError):  # too late, which undoes nothing
            await adapter.acknowledge(self.item.message, text, accepted=accepted)
