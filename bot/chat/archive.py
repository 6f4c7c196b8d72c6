"""A session's conversations as things to list, name, read and erase."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import msgspec
from sqlalchemy import bindparam, delete, func, insert, literal, select, update

from bot.agent.entries import Ended, Said, decode_entry
from bot.chat.sessions import Session
from bot.store.database import Transaction
from bot.store.statements import Statement, update_by_id
from bot.store.tables.conversations import APPROVAL, CONVERSATION, JOURNAL

if TYPE_CHECKING:
    from bot.app import App

TITLE_CHARACTERS = 60
PAGE = 500

_ITS = JOURNAL.c.conversation == bindparam("id")
_IN_SESSION = CONVERSATION.c.session == bindparam("session")
_ALL = Statement(select(CONVERSATION.c.id).where(_IN_SESSION))
_LISTED = Statement(
    select(CONVERSATION.c.id, CONVERSATION.c.title)
    .where(_IN_SESSION, CONVERSATION.c.thread == bindparam("thread"))
    .where(CONVERSATION.c.title.is_not(None))
    .order_by(CONVERSATION.c.id)
)
_PAGE = Statement(
    select(JOURNAL)
    .where(_ITS, JOURNAL.c.sequence >= bindparam("start"))
    .order_by(JOURNAL.c.sequence)
    .limit(bindparam("size"))
)
_RENAME = Statement(update_by_id(CONVERSATION, "title"))
_NEXT = select(func.max(JOURNAL.c.sequence) + 1).where(_ITS).scalar_subquery()
_EMPTY = Statement(
    update_by_id(CONVERSATION).values(
        start=func.coalesce(_NEXT, CONVERSATION.c.start),
        title=func.substr(CONVERSATION.c.title, 1, 0),
        summary="",
    )
)
_DELETE_ENTRIES = Statement(delete(JOURNAL).where(_ITS))
# Takes the next sequence number, so that a worker with the old history cannot append to it.
_FENCE = Statement(
    insert(JOURNAL).from_select(
        ["conversation", "sequence", "entry", "at"],
        select(
            CONVERSATION.c.id,
            CONVERSATION.c.start,
            literal(msgspec.json.encode(Ended()).decode()),
            literal(0),
        ).where(CONVERSATION.c.id == bindparam("id")),
    )
)
_BLANK_PROMPTS = Statement(
    update(APPROVAL).where(APPROVAL.c.conversation == bindparam("id")).values(prompt="")
)
_UNLIST = Statement(update(CONVERSATION).where(_IN_SESSION).values(title=None, current=0))


@dataclass
class Archive:
    app: "App"

    async def listed(self, session: Session, thread: str) -> list[tuple[int, str]]:
        """Ids and given titles, oldest first, so that a conversation keeps its number."""
        rows = await self.app.database.fetch(_LISTED(session=session.id, thread=thread))
        return [(row["id"], row["title"]) for row in rows]

    def rename(self, transaction: Transaction, conversation: int, title: str) -> None:
        transaction.add(_RENAME(id=conversation, title=title))

    async def page(
        self, conversation: int, start: int, size: int = PAGE
    ) -> tuple[int, list[tuple[float, Said]]]:
        """What was said from entry `start` on, and where the next page starts (0 at the end)."""
        rows = await self.app.database.fetch(_PAGE(id=conversation, start=start, size=size))
        entries = ((row["at"], decode_entry(row["entry"])) for row in rows)
        said = [(at, entry) for at, entry in entries if isinstance(entry, Said)]
        return rows[-1]["sequence"] + 1 if len(rows) == size else 0, said

    async def erase(
        self, transaction: Transaction, session: Session, only: int | None = None
    ) -> None:
        """Erase the session's histories, or `only` one."""
        await self.app.lanes.stop(session, only)
        await self.app.approvals.withdraw_all(transaction, session, only, erased=True)
        if connection := self.app.channels.get(session.channel):
            await connection.adapter.forget(session.chat)
        rows = await self.app.database.fetch(_ALL(session=session.id))
        for conversation in [only] if only else [row["id"] for row in rows]:
            for hook in self.app.hooks.erased:
                await hook(conversation)
            for statement in (_EMPTY, _DELETE_ENTRIES, _FENCE, _BLANK_PROMPTS):
                transaction.add(statement(id=conversation))
            transaction.then(partial(self.app.journal.forget, conversation))
        if not only:
            transaction.add(_UNLIST(session=session.id))
            transaction.then(session.current.clear)
