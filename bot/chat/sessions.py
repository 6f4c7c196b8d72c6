"""A session is one person in one chat. A conversation is one history within it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import bindparam, select, update

from bot.cache import Cache
from bot.chat.people import People, Person
from bot.store.database import Database, Row, Transaction
from bot.store.ids import new_id
from bot.store.statements import Statement, insert_new, update_by_id
from bot.store.tables.conversations import CONVERSATION, SESSION

_IN_CHAT = (SESSION.c.channel == bindparam("channel")) & (SESSION.c.chat == bindparam("chat"))
_ADD = Statement(insert_new(SESSION))
_FIND = Statement(select(SESSION).where(_IN_CHAT, SESSION.c.person == bindparam("person")))
_BY_ID = Statement(select(SESSION).where(SESSION.c.id == bindparam("id")))
_OF_PERSON = Statement(select(SESSION).where(SESSION.c.person == bindparam("person")))
_ALL_IN_CHAT = Statement(select(SESSION).where(_IN_CHAT))
_SET = {name: Statement(update_by_id(SESSION, name)) for name in ("chat", "persona", "mode")}
_SET_ALLOWED = Statement(
    update_by_id(SESSION, "allowed").where(SESSION.c.allowed == bindparam("was")), must_match=True
)

_IS_CURRENT = (
    (CONVERSATION.c.session == bindparam("session"))
    & (CONVERSATION.c.thread == bindparam("thread"))
    & (CONVERSATION.c.current == 1)
)
_ADD_CONVERSATION = Statement(insert_new(CONVERSATION))
_CURRENT = Statement(select(CONVERSATION.c.id).where(_IS_CURRENT))
_RETIRE = Statement(update(CONVERSATION).where(_IS_CURRENT).values(current=0))
_MAKE_CURRENT = Statement(update_by_id(CONVERSATION).values(current=1))
_OF_CONVERSATION = Statement(
    select(SESSION, CONVERSATION.c.thread)
    .join(CONVERSATION)
    .where(CONVERSATION.c.id == bindparam("id"))
)


class Mode(StrEnum):
    SAFE = "safe"
    DEFAULT = "default"
    YOLO = "yolo"


class Address(NamedTuple):
    """Where a message goes."""

    channel: str
    chat: str
    private: bool = True
    thread: str = ""

    @classmethod
    def of(cls, identity: str) -> "Address":
        """That person's private chat."""
        channel, _, user = identity.partition(":")
        return cls(channel, user)


@dataclass
class Session:
    id: int
    channel: str
    chat: str
    person: Person
    private: bool
    persona: str  # "" until one is chosen; see casting.py
    mode: Mode
    allowed: frozenset[str]
    current: dict[str, int] = field(default_factory=dict)  # conversations seen so far, by thread


class Conversation(NamedTuple):
    id: int
    session: Session
    thread: str

    @property
    def address(self) -> Address:
        return Address(self.session.channel, self.session.chat, self.session.private, self.thread)


class Sessions:
    on_chat_moved: Callable[[Transaction, str, str, str], None]

    def __init__(self, database: Database, people: People) -> None:
        self._database = database
        self._people = people
        self._cache: Cache[tuple[str, str, int], Session] = Cache(5000)

    async def open(self, person: Person, address: Address) -> Session:
        if session := await self.find(person, address):
            return session
        await self._database.write(
            _ADD(
                id=new_id(),
                channel=address.channel,
                chat=address.chat,
                person=person.id,
                private=address.private,
                persona="",
                mode=Mode.DEFAULT,
                allowed="[]",
            )
        )
        return await self.open(person, address)

    async def find(self, person: Person, address: Address) -> Session | None:
        if session := self._cache.get((address.channel, address.chat, person.id)):
            return session
        row = await self._database.fetch_one(
            _FIND(channel=address.channel, chat=address.chat, person=person.id)
        )
        return await self._load(row) if row else None

    async def by_id(self, session_id: int) -> Session:
        (row,) = await self._database.fetch(_BY_ID(id=session_id))
        return await self._load(row)

    async def of(self, person: Person) -> list[Session]:
        return [
            await self._load(r) for r in await self._database.fetch(_OF_PERSON(person=person.id))
        ]

    async def in_chat(self, channel: str, chat: str) -> list[Session]:
        rows = await self._database.fetch(_ALL_IN_CHAT(channel=channel, chat=chat))
        return [await self._load(row) for row in rows]

    def change(self, transaction: Transaction, session: Session, name: str, value: Any) -> None:
        transaction.add(_SET[name](id=session.id, **{name: value}))
        transaction.then(lambda: setattr(session, name, value))

    def set_allowed(
        self, transaction: Transaction, session: Session, allowed: frozenset[str]
    ) -> None:
        was, now = (msgspec.json.encode(sorted(s)).decode() for s in (session.allowed, allowed))
        transaction.add(_SET_ALLOWED(id=session.id, allowed=now, was=was))
        transaction.then(lambda: setattr(session, "allowed", allowed))

    async def move_chat(self, transaction: Transaction, channel: str, old: str, new: str) -> None:
        self.on_chat_moved(transaction, channel, old, new)
        for session in await self.in_chat(channel, old):
            if not await self.find(session.person, Address(channel, new)):
                self.change(transaction, session, "chat", new)
                self._rekey(transaction, session, new)

    async def current(self, session: Session, thread: str) -> Conversation:
        """The conversation that a message in this thread joins."""
        if thread not in session.current:
            if row := await self._database.fetch_one(_CURRENT(session=session.id, thread=thread)):
                session.current[thread] = row["id"]
            else:
                transaction = self._database.transaction()
                self.start_over(transaction, session, thread)
                await transaction.commit()
        return Conversation(session.current[thread], session, thread)

    def start_over(self, transaction: Transaction, session: Session, thread: str) -> None:
        conversation = Conversation(new_id(), session, thread)
        self.add(transaction, conversation, title="")
        self.switch(transaction, conversation)

    def switch(self, transaction: Transaction, to: Conversation) -> None:
        """New messages in its thread will join this conversation."""
        transaction.add(_RETIRE(session=to.session.id, thread=to.thread))
        transaction.add(_MAKE_CURRENT(id=to.id))
        transaction.then(lambda: to.session.current.update({to.thread: to.id}))

    def add(self, transaction: Transaction, new: Conversation, title: str | None = None) -> None:
        place = {"session": new.session.id, "thread": new.thread, "current": False}
        state = {"title": title, "summary": "", "start": 0, "preview": ""}
        transaction.add(_ADD_CONVERSATION(id=new.id, **state, **place))

    async def conversation(self, conversation_id: int) -> Conversation:
        (row,) = await self._database.fetch(_OF_CONVERSATION(id=conversation_id))
        return Conversation(conversation_id, await self._load(row), row["thread"])

    def _rekey(self, transaction: Transaction, session: Session, chat: str) -> None:
        old = (session.channel, session.chat, session.person.id)
        transaction.then(lambda: self._cache.drop(old))
        transaction.then(lambda: self._cache.keep((old[0], chat, old[2]), session))

    async def _load(self, row: Row) -> Session:
        person = await self._people.by_id(row["person"])
        assert person is not None
        session = Session(
            row["id"],
            row["channel"],
            row["chat"],
            person,
            bool(row["private"]),
            row["persona"],
            Mode(row["mode"]),
            frozenset(msgspec.json.decode(row["allowed"])),
        )
        return self._cache.keep((session.channel, session.chat, person.id), session)
