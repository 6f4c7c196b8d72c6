"""Messages on their way out. They are committed first, and then sent in order for each chat."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import bindparam, func, null, select

from bot import language
from bot.cache import Cache
from bot.channel import File, Outgoing
from bot.chat.allowance import more_is_waiting
from bot.chat.channels import Connection
from bot.chat.fitting import fitted
from bot.chat.letter import Letter
from bot.chat.pacing import Pace
from bot.chat.sender import Sender
from bot.chat.sessions import Address, Sessions
from bot.chat.splitting import split_text
from bot.secrets import Secrets
from bot.store.database import Database, Transaction
from bot.store.ids import new_id
from bot.store.statements import Statement, insert_new, update_by_id
from bot.store.tables.messages import OUTBOX
from bot.tasks import Tasks

# Where sends are scarce, a longer text would take its reader many messages to fetch.
MOST_METERED_PARTS = 20

_ADD = Statement(insert_new(OUTBOX))
_IS_UNSENT = OUTBOX.c.message.is_not(None)
_UNSENT = Statement(select(OUTBOX).where(_IS_UNSENT).order_by(OUTBOX.c.id))
_BY_ID = Statement(select(OUTBOX).where(OUTBOX.c.id == bindparam("id")))
_UNCONFIRMED = Statement(
    select(func.count()).where(
        OUTBOX.c.unconfirmed_at > bindparam("since"), OUTBOX.c.channel == bindparam("channel")
    )
)
_DROP = Statement(update_by_id(OUTBOX).values(message=null()))
_MOVE = Statement(update_by_id(OUTBOX, "chat", "message").where(_IS_UNSENT))

_decode = msgspec.json.Decoder(Outgoing).decode


@dataclass
class Outbox:
    database: Database
    tasks: Tasks
    sessions: Sessions
    channels: Mapping[str, Connection]
    secrets: Secrets
    spool: Path  # copies of the files that wait to be sent
    on_buttons_shown: Callable[[], None] = field(init=False)
    on_chat_moved: Callable[[Transaction, str, str, str], None] = field(init=False)
    _senders: Cache[tuple[str, str], Sender] = field(default_factory=lambda: Cache(5000))
    _overall: dict[str, Pace] = field(default_factory=dict)
    _holding: set[Sender] = field(default_factory=set)

    def post(
        self,
        transaction: Transaction,
        to: Address,
        text: str,
        *,
        edits: int | None = None,
        minor: bool = False,
        **fields: Any,
    ) -> int:
        """Add `text` in as many parts as it needs, and return the last part's row.

        `fields` are those of Outgoing. `edits` and `minor` are explained on Letter.
        """
        whole = Outgoing(to.chat, text, thread=to.thread, **fields)
        whole = fitted(transaction, whole, to, self.channels[to.channel])
        *leading, last = self.split(to.channel, whole.text, whole.markdown)
        limits = self.channels[to.channel].adapter.limits
        if limits.metered and limits.documents and len(leading) >= MOST_METERED_PARTS:
            path = self.spool_path()
            path.write_text(self.secrets.hide(whole.text), encoding="utf-8")
            self.post_file(transaction, to, File("reply.txt", str(path)), minor)
            leading, last = [], language.tr("That is very long, so it is in the file above.")
        for part in leading:
            self._add(
                transaction, to, replace(whole, text=part, buttons=(), answers=()), edits, minor
            )
            whole, edits = replace(whole, replaces="", reply_to=""), None
        return self._add(transaction, to, replace(whole, text=last), edits, minor)

    def post_to(self, transaction: Transaction, identity: str, text: str, **fields: Any) -> None:
        """In that person's private chat, if their channel is running."""
        if (home := Address.of(identity)).channel in self.channels:
            self.post(transaction, home, text, **fields)

    def post_file(
        self, transaction: Transaction, to: Address, file: File, minor: bool = False, **fields: Any
    ) -> None:
        """`file.path` comes from `spool_path`, and is deleted once it is sent."""
        message = Outgoing(to.chat, thread=to.thread, file=file, **fields)
        self._add(transaction, to, message, None, minor)

    def spool_path(self) -> Path:
        return self.spool / str(new_id())

    def split(self, channel: str, text: str, markdown: bool) -> list[str]:
        adapter = self.channels[channel].adapter
        room = more_is_waiting() if adapter.limits.metered else ""

        def fits(part: str) -> bool:
            return adapter.fits(part + room, markdown)

        limit = adapter.limits.max_text - len(room)
        return split_text(self.secrets.hide(text), markdown=markdown, limit=limit, fits=fits)

    def sender(self, to: Address) -> Sender:
        if sender := self._senders.get((to.channel, to.chat)):
            return sender
        adapter = self.channels[to.channel].adapter
        if to.channel not in self._overall:
            self._overall[to.channel] = Pace(adapter.limits.overall)
        sender = Sender(self, to._replace(thread=""), adapter, self._overall[to.channel])
        return self._senders.keep((to.channel, to.chat), sender)

    async def shown_as(self, row_id: int, chat: str) -> tuple[str, int] | None:
        """The message id and position that a row got in this chat, or None while it waits.

        A row that was refused, or went to the chat's old address, has ("", 0).
        """
        (row,) = await self.database.fetch(_BY_ID(id=row_id))
        if row["message"] is not None:
            return None
        shown = row["message_id"] is not None and row["chat"] == chat
        return (row["message_id"], row["position"]) if shown else ("", 0)

    def hold(self, sender: Sender) -> None:
        self._holding.add(sender)

    def is_held(self, channel: str, chat: str) -> bool:
        return self._senders.get((channel, chat)) in self._holding

    def take_back(self, transaction: Transaction, to: Address, rows: range) -> None:
        """Drop the texts among these rows, if the chat is still held."""
        if self.is_held(to.channel, to.chat):
            queue = self.sender(to).queue
            for letter in [each for each in queue if each.id in rows and not each.message.file]:
                queue.remove(letter)
                transaction.add(_DROP(id=letter.id))

    def discard_held(self, transaction: Transaction, to: Address) -> None:
        """Drop all that the chat holds, files too. It may never take messages again."""
        if self.is_held(to.channel, to.chat):
            queue = self.sender(to).queue
            while queue:
                letter = queue.popleft()
                transaction.add(_DROP(id=letter.id))
                if file := letter.message.file:
                    transaction.then(partial((self.spool / Path(file.path).name).unlink, True))

    def held(self, channel: str) -> int:
        return sum(len(s.queue) for s in self._holding if s.address.channel == channel)

    async def unconfirmed_today(self, channel: str) -> int:
        ((count,),) = await self.database.fetch(
            _UNCONFIRMED(channel=channel, since=time.time() - 86400)
        )
        return int(count)

    def release(self, channel: str, chat: str) -> None:
        if sender := self._senders.get((channel, chat)):
            self._holding.discard(sender)
            sender.start()

    async def move_chat(self, channel: str, old: str, new: str) -> None:
        transaction = self.database.transaction()
        await self.sessions.move_chat(transaction, channel, old, new)
        self.on_chat_moved(transaction, channel, old, new)
        await transaction.commit()

    async def forward(self, sender: Sender, chat: str) -> None:
        """Send what waits for a chat to its new address, where the old ids mean nothing."""
        await self.move_chat(sender.address.channel, sender.address.chat, chat)
        successor = self.sender(sender.address._replace(chat=chat))
        transaction = self.database.transaction()
        for letter in sender.queue:
            message = replace(letter.message, chat=chat, reply_to="", replaces="")
            transaction.add(_MOVE(id=letter.id, chat=chat, message=_encode(message)))
            transaction.then(sender.queue.popleft)
            transaction.then(partial(successor.put, letter._replace(message=message)))
        await transaction.commit()

    async def recover(self, channel: str) -> None:
        for row in await self.database.fetch(_UNSENT()):
            if row["channel"] == channel:
                message = _decode(row["message"])
                letter = Letter(row["id"], message, row["edits"], row["minor"], row["language"])
                self.sender(Address(channel, row["chat"], row["private"])).put(letter)

    async def tidy_spool(self) -> None:
        """Delete the copies that a crash left without a row."""
        files = (_decode(row["message"]).file for row in await self.database.fetch(_UNSENT()))
        waiting = {Path(file.path).name for file in files if file}
        self.spool.mkdir(mode=0o700, exist_ok=True)
        for path in self.spool.iterdir():
            if path.name not in waiting:
                path.unlink()

    def _add(
        self,
        transaction: Transaction,
        to: Address,
        message: Outgoing,
        edits: int | None,
        minor: bool,
    ) -> int:
        letter = Letter(new_id(), message, edits, minor, language.current())
        place = {"channel": to.channel, "chat": to.chat, "private": to.private}
        transaction.add(_ADD(**letter._asdict() | place | {"message": _encode(message)}))
        transaction.then(lambda: self.sender(to).put(letter))
        return letter.id


def _encode(message: Outgoing) -> str:
    return msgspec.json.encode(message).decode()
