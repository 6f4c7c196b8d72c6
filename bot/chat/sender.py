"""Sends one chat's messages in order, at the platform's pace. A slow chat delays no other."""

import logging
from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace
from sqlalchemy import null

from bot.channel import Channel, ChatMoved, Held, Outgoing, Receipt, Refused, TryAgain
from bot.chat.pacing import Pace
from bot.chat.sessions import Address
from bot.language import tr
from bot.store.statements import Statement, update_by_id
from bot.store.tables.messages import OUTBOX
from bot.tasks import backoff

if TYPE_CHECKING:
    from bot.chat.outbox import Outbox

log = logging.getLogger(__name__)

TRIES_AFTER_A_BUG = 3

_FINISH = Statement(
    update_by_id(OUTBOX, "message_id", "position", "refusal").values(message=null())
)


class Letter(NamedTuple):
    """An unsent outbox row."""

    id: int
    message: Outgoing
    edits: int | None


class Sender:
    def __init__(self, outbox: "Outbox", address: Address, adapter: Channel, overall: Pace) -> None:
        self.address = address
        self.queue: deque[Letter] = deque()
        self.adapter = adapter
        self._outbox = outbox
        self._overall = overall
        limits = adapter.limits
        self._pace = Pace(limits.per_private_chat if address.private else limits.per_group)
        self._running = False
        self._released = False

    def put(self, letter: Letter) -> None:
        self.queue.append(letter)
        self._outbox.release(self.address.channel, self.address.chat)

    def start(self) -> None:
        self._released = True
        if self.queue and not self._running:
            self._running = True
            self._outbox.tasks.spawn(self._drain())

    def has_room(self) -> bool:
        """Whether something disposable can go now without delaying what matters."""
        return not self.queue and self._pace.is_half_free and self._overall.is_half_free

    async def preview(self, message: Outgoing) -> str:
        try:
            async with self._pace, self._overall:
                return await self.adapter.preview(message, private=self.address.private)
        except TryAgain as error:
            self._pace.pause(error.wait or 0)
            raise

    async def _drain(self) -> None:
        try:
            while self.queue:
                letter = self.queue[0]
                self._released = False
                try:
                    outcome = await self._deliver(letter)
                except Held:
                    if not self._released:
                        self._outbox.hold(self)
                        return
                except ChatMoved as moved:
                    await self._outbox.forward(self, moved.new_chat)
                else:
                    # Recorded before the next is sent, so a crash repeats one message at most.
                    await self._finish(letter, outcome)
        finally:
            self._running = False

    async def _deliver(self, letter: Letter) -> Receipt | Refused:
        message = await self._addressed(letter)
        waits, bugs = backoff(), 0
        while True:
            try:
                async with self._pace, self._overall:
                    return await self.adapter.send(message)
            except Refused as refusal:
                return refusal
            except TryAgain as error:
                log.info("%s: a send will be tried again: %s", self.address.channel, error)
                self._pace.pause(error.wait or next(waits))
            except (Held, ChatMoved):
                raise
            except Exception:
                log.exception("%s: a send failed", self.address.channel)
                if (bugs := bugs + 1) == TRIES_AFTER_A_BUG:
                    return Refused(tr("an internal error"))
                self._pace.pause(next(waits))

    async def _addressed(self, letter: Letter) -> Outgoing:
        message = letter.message
        if letter.edits and (shown := await self._outbox.shown_as(letter.edits, message.chat)):
            return replace(message, replaces=shown[0])
        if message.file:  # the data folder may have moved since the row was written
            path = self._outbox.spool / Path(message.file.path).name
            return replace(message, file=replace(message.file, path=str(path)))
        return message

    async def _finish(self, letter: Letter, outcome: Receipt | Refused) -> None:
        transaction = self._outbox.database.transaction()
        file = letter.message.file
        if isinstance(outcome, Receipt):
            shown = {"message_id": outcome.message_id, "position": outcome.position}
            transaction.add(_FINISH(id=letter.id, refusal=None, **shown))
        else:
            log.warning("%s refused a message: %s", self.address.channel, outcome)
            unseen = {"message_id": None, "position": None}
            transaction.add(_FINISH(id=letter.id, refusal=str(outcome), **unseen))
            if file:
                notice = tr("I could not send {name}: {reason}", name=file.name, reason=outcome)
                to = self.address._replace(thread=letter.message.thread)
                self._outbox.post(transaction, to, notice)
        await transaction.commit()
        self.queue.popleft()
        if file:
            (self._outbox.spool / Path(file.path).name).unlink(missing_ok=True)
        if letter.message.buttons:
            self._outbox.on_buttons_shown()
