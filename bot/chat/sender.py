"""Sends one chat's messages in order, at the platform's pace. A slow chat delays no other."""

import logging
import time
from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace
from sqlalchemy import null

from bot.channel import Channel, ChatMoved, File, Held, Outgoing, Receipt, Refused, TryAgain
from bot.chat import allowance
from bot.chat.letter import Letter
from bot.chat.pacing import Pace
from bot.chat.sessions import Address
from bot.language import speaking, tr
from bot.store.statements import Statement, update_by_id
from bot.store.tables.messages import OUTBOX
from bot.tasks import backoff

if TYPE_CHECKING:
    from bot.chat.outbox import Outbox

log = logging.getLogger(__name__)

TRIES_AFTER_A_BUG = 3

_RECORD = ("message_id", "position", "refusal", "unconfirmed_at")
_FINISH = Statement(update_by_id(OUTBOX, *_RECORD).values(message=null()))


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
        self._last_major = 0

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
                self._released = False
                try:
                    letters, message = await self._next()
                    with speaking(letters[0].language):
                        outcome = await self._deliver(await self._addressed(letters, message))
                        # Recorded before the next is sent, so a crash repeats one message at most.
                        await self._finish(letters, outcome)
                except Held:
                    if not self._released:
                        self._outbox.hold(self)
                        return
                except ChatMoved as moved:
                    await self._outbox.forward(self, moved.new_chat)
        finally:
            self._running = False

    async def _next(self) -> tuple[list[Letter], Outgoing]:
        if not self.adapter.limits.metered:
            return [self.queue[0]], self.queue[0].message
        left = await allowance.sends_left(self._outbox.database, *self.address[:2])
        if chosen := allowance.choose(self.queue, left, self._last_major, self.adapter.fits):
            return chosen
        raise Held("the allowance is spent or reserved")

    async def _deliver(self, message: Outgoing) -> Receipt | Refused:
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

    async def _addressed(self, letters: list[Letter], message: Outgoing) -> Outgoing:
        changes: dict[str, object] = {"id": f"{letters[0].id:x}-{letters[-1].id:x}"}
        edits = letters[-1].edits
        if edits and (shown := await self._outbox.shown_as(edits, message.chat)):
            changes["replaces"] = shown[0]
        if message.file:
            changes["file"] = replace(message.file, path=str(self._spooled(message.file)))
        if not self.adapter.limits.buttons:
            changes["buttons"] = ()
        return replace(message, **changes)

    async def _finish(self, letters: list[Letter], outcome: Receipt | Refused) -> None:
        transaction = self._outbox.database.transaction()
        last = letters[-1].message
        for letter in letters:
            transaction.add(_FINISH(id=letter.id, **_record_of(outcome)))
        if isinstance(outcome, Refused):
            log.warning("%s refused a message: %s", self.address.channel, outcome)
            if notice := _notice_of(letters[-1], outcome):
                to = self.address._replace(thread=last.thread)
                self._outbox.post(transaction, to, notice, minor=not last.file)
        elif self.adapter.limits.metered:
            allowance.spend(transaction, *self.address[:2])
        await transaction.commit()
        for letter in letters:
            self.queue.remove(letter)
            self._last_major = self._last_major if letter.minor else letter.id
        if last.file:
            self._spooled(last.file).unlink(missing_ok=True)
        if last.buttons:
            self._outbox.on_buttons_shown()

    def _spooled(self, file: File) -> Path:
        """The data folder may have moved since the row was written."""
        return self._outbox.spool / Path(file.path).name


def _notice_of(letter: Letter, refusal: Refused) -> str:
    """A notice about a text is minor, so one that is refused in turn gets none."""
    if file := letter.message.file:
        return tr("I could not send {name}: {reason}", name=file.name, reason=refusal)
    return "" if letter.minor else tr("A message of mine was refused: {reason}", reason=refusal)


def _record_of(outcome: Receipt | Refused) -> dict[str, object]:
    if isinstance(outcome, Refused):
        return dict.fromkeys(_RECORD) | {"refusal": str(outcome)}
    unconfirmed_at = None if outcome.confirmed else time.time()
    return dict(
        zip(_RECORD, (outcome.message_id, outcome.position, None, unconfirmed_at), strict=True)
    )
