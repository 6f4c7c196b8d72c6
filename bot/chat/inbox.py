"""Messages that the bot has accepted. A row stays open until its answer is committed, so the
open rows are exactly the work to pick up after a crash."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import msgspec
from sqlalchemy import null, select

from bot.channel import Incoming
from bot.chat import allowance
from bot.chat.sessions import Address, Conversation
from bot.store.database import Database, Transaction
from bot.store.ids import new_id
from bot.store.statements import Statement, insert_new, update_by_id
from bot.store.tables.messages import INBOX

_ADD = Statement(insert_new(INBOX))
_TAKE = Statement(update_by_id(INBOX, "conversation"))
_PIN = Statement(update_by_id(INBOX, "joins"))
_CLOSE = Statement(update_by_id(INBOX).values(message=null()))
_OPEN = Statement(select(INBOX).where(INBOX.c.message.is_not(None)).order_by(INBOX.c.id))

_decode = msgspec.json.Decoder(Incoming).decode


@dataclass(slots=True, eq=False)
class Item:
    """An open inbox row."""

    id: int
    channel: str
    message: Incoming
    conversation: int | None = None  # set once a turn has taken it
    joins: int | None = None  # in place of the current conversation, which has changed since
    closed: bool = False
    not_before: float = 0  # on the monotonic clock
    retry: bool = False  # it has no words for the model, and asks for the last turn again

    @property
    def identity(self) -> str:
        return f"{self.channel}:{self.message.sender}"

    @property
    def address(self) -> Address:
        return Address(self.channel, self.message.chat, self.message.private, self.message.thread)

    @property
    def is_run(self) -> bool:
        """No platform can claim to be one, as none knows a row's id beforehand."""
        return self.message.key == _run_key(self.id)

    def take(self, transaction: Transaction, conversation: int) -> None:
        transaction.add(_TAKE(id=self.id, conversation=conversation))
        transaction.then(lambda: setattr(self, "conversation", conversation))

    def pin(self, transaction: Transaction, conversation: int) -> None:
        transaction.add(_PIN(id=self.id, joins=conversation))

    def close(self, transaction: Transaction) -> None:
        transaction.add(_CLOSE(id=self.id))
        transaction.then(lambda: setattr(self, "closed", True))


class Inbox:
    def __init__(self, database: Database, on_item: Callable[[Item], None]) -> None:
        self._database = database
        self._on_item = on_item

    def accept(self, transaction: Transaction, channel: str, messages: Sequence[Incoming]) -> None:
        """Once they are committed, those that are not redeliveries are passed on."""
        for message in messages:
            row_id = new_id()
            self._add(transaction, row_id, channel, message)
            if message.allowance:
                allowance.grant(transaction, channel, message.chat, row_id, message.allowance)

    def add_run(self, transaction: Transaction, conversation: Conversation) -> None:
        """A schedule's turn, which shares its id with the conversation that it gets."""
        session = conversation.session
        sender = Address.of(session.person.identity).chat
        message = Incoming(_run_key(conversation.id), sender, session.chat, private=session.private)
        self._add(transaction, conversation.id, session.channel, message)

    def _add(self, transaction: Transaction, row_id: int, channel: str, message: Incoming) -> None:
        message, encoded = _storable(message)
        transaction.add(
            _ADD(id=row_id, channel=channel, key=message.key, message=encoded),
            if_changed=partial(self._on_item, Item(row_id, channel, message)),
        )

    async def recover(self, channel: str) -> None:
        for row in await self._database.fetch(_OPEN()):
            if row["channel"] == channel:
                self._on_item(
                    Item(
                        row["id"],
                        channel,
                        _decode(row["message"]),
                        row["conversation"],
                        row["joins"],
                    )
                )


def _run_key(row_id: int) -> str:
    return f"run:{row_id}"


def _storable(message: Incoming) -> tuple[Incoming, str]:
    try:
        return message, msgspec.json.encode(message).decode()
    except UnicodeEncodeError:
        # JSON from a platform may hold half a surrogate pair, which no database will store.
        encoded = json.dumps(msgspec.to_builtins(message), ensure_ascii=False)
        encoded = re.sub("[\ud800-\udfff]", "\ufffd", encoded)
        return _decode(encoded), encoded
