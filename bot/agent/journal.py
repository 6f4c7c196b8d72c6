"""Reading a conversation's append-only record, and keeping recent ones in memory."""

from sqlalchemy import bindparam, select

from bot.agent.entries import (
    decode_entry,
)
from bot.agent.history import History
from bot.cache import Cache
from bot.store.database import Database
from bot.store.statements import Statement
from bot.store.tables.conversations import CONVERSATION, JOURNAL

CACHED_BYTES = 16 * 1024 * 1024
EMPTY_HISTORY_BYTES = 2048

_HEAD = Statement(select(CONVERSATION).where(CONVERSATION.c.id == bindparam("id")))
_ENTRIES = Statement(
    select(JOURNAL.c.entry)
    .where(JOURNAL.c.conversation == bindparam("id"), JOURNAL.c.sequence >= bindparam("start"))
    .order_by(JOURNAL.c.sequence)
)


class Journal:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._cache: Cache[int, History] = Cache(CACHED_BYTES)

    async def load(self, conversation: int) -> History:
        history = self._cache.get(conversation)
        if history is None:
            (head,) = await self._database.fetch(_HEAD(id=conversation))
            history = History(conversation, head["start"], head["summary"], head["preview"])
            rows = await self._database.fetch(_ENTRIES(id=conversation, start=head["start"]))
            for (encoded,) in rows:
                history.apply(decode_entry(encoded), len(encoded.encode()))
        return self._cache.keep(conversation, history, history.size + EMPTY_HISTORY_BYTES)

    def forget(self, conversation: int) -> None:
        self._cache.drop(conversation)
