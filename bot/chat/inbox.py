"""Messages that the bot has accepted. A row stays open until its answer is committed, so the
open rows are exactly the work to pick up after a crash."""

import json
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial

import msgspec
from sqlalchemy import null, select

from bot.channel import Incoming
from bot.chat.sessions import Address
from bot.store.database import Database, Transaction
from bot.store.ids import new_id
from bot.store.statements import Statement, insert_new, update_by_id
from bot.store.tables.messages import INBOX

_ADD = Statement(insert_new(INBOX))
_TAKE = Statement(update_by_id(INBOX, "conversation"))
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
    closed: bool = False
    not_before: float = 0  # on the monotonic clock

    @property
    def identity(self) -> str:
        return f"{self.channel}:{self.message.sender}"

    @property
    def address(self) -> Address:
        return Address(self.channel, self.message.chat, self.message.private, self.message.thread)

    def take(self, transaction: Transaction, conversation: int) -> None:
        transaction.add(_TAKE(id=self.id, conversation=conversation))
        transaction.then(lambda: setattr(self, "conversation", conversation))

    def close(self, transaction: Transaction) -> None:
        transaction.add(_CLOSE(id=self.id))
        transaction.then(lambda: setattr(self, "closed", True))


class Inbox:
    def __init__(self, database: Database, on_item: Callable[[Item], None]) -> None:
        self._database = database
        self._on_item = on_item

    async def accept(self, channel: str, messages: Sequence[Incoming]) -> None:
        """Commit the messages, and pass on those that are not redeliveries."""
        transaction = self._database.transaction()
        for message in messages:
            message, encoded = _storable(message)
            item = Item(new_id(), channel, message)
            transaction.add(
                _ADD(id=item.id, channel=channel, key=message.key, message=encoded),
                if_changed=partial(self._on_item, item),
            )
        await transaction.commit()

    async def recover(self, channels: Collection[str]) -> None:
        for row in await self._database.fetch(_OPEN()):
            if row["channel"] in channels:
                message = _decode(row["message"])
                self._on_item(Item(row["id"], row["channel"], message, row["conversation"]))


def _storable(message: Incoming) -> tuple[Incoming, str]:
    try:
        return message, msgspec.json.encode(message).decode()
    except UnicodeEncodeError:
        # JSON from a platform may hold half a surrogate pair, which no database will store.
        encoded = json.dumps(msgspec.to_builtins(message), ensure_ascii=False)
        encoded = re.sub("[\ud800-\udfff]", "\ufffd", encoded)
        return _decode(encoded), encoded
