"""Who is writing, and what they are to the bot."""

import asyncio
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from sqlalchemy import bindparam, select

from bot.cache import Cache
from bot.language import from_hint
from bot.store.database import Database, Row, Transaction
from bot.store.ids import new_id
from bot.store.statements import Statement, insert_new, update_by_id
from bot.store.tables.people import PERSON

OPERATOR = "terminal:operator"

_ADD = Statement(insert_new(PERSON))
_BY_IDENTITY = Statement(select(PERSON).where(PERSON.c.identity == bindparam("identity")))
_BY_ID = Statement(select(PERSON).where(PERSON.c.id == bindparam("id")))
_ADMINS = Statement(select(PERSON.c.identity).where(PERSON.c.role == "admin"))
_LINKED = Statement(select(PERSON.c.id).where(PERSON.c.owner == bindparam("account")))
_NEWEST_FIRST = Statement(select(PERSON).order_by(PERSON.c.id.desc()))
_SET_OWNER = Statement(update_by_id(PERSON, "owner"))
_SET_LANGUAGE = Statement(update_by_id(PERSON, "language"))
_SET_TIMEZONE = Statement(update_by_id(PERSON, "timezone"))
_SET_ROLE = Statement(
    update_by_id(PERSON, "role").where(PERSON.c.role == bindparam("was")), must_match=True
)


class Role(StrEnum):
    STRANGER = "stranger"
    WAITING = "waiting"  # a stranger who has had their notice
    DECLINED = "declined"
    BANNED = "banned"
    MEMBER = "member"
    ADMIN = "admin"


@dataclass
class Person:
    id: int
    identity: str
    name: str
    stored_role: Role
    # What the settings grant is never stored, so that it ends when the setting does.
    granted_role: Role | None
    language: str
    owner: int | None  # the identity that this one is linked to
    timezone: str | None = None  # see App.zone_of
    identities: list[int] | None = None  # see People.identities

    @property
    def account(self) -> int:
        """The same for all of one person's linked identities."""
        return self.owner or self.id

    @property
    def is_admin(self) -> bool:
        return Role.ADMIN in (self.stored_role, self.granted_role)

    @property
    def is_admitted(self) -> bool:
        is_member = Role.MEMBER in (self.stored_role, self.granted_role)
        return self.is_admin or (is_member and self.stored_role is not Role.BANNED)


class People:
    def __init__(self, database: Database, admins: frozenset[str], open_access: bool) -> None:
        self._database = database
        self._admins = admins | {OPERATOR}
        self._open_access = open_access
        self._cache: Cache[str, Person] = Cache(5000)
        # Held from counting the admins to committing, so that two cannot remove each other.
        self.changing_roles = asyncio.Lock()

    async def meet(self, identity: str, name: str, language_hint: str = "") -> Person:
        """The person with this identity, who is added as a stranger if they are new."""
        if person := await self.find(identity):
            return person
        # A name appears in prompts for admins, where it must not pass for the bot's own lines.
        name = " ".join("".join(c if c.isprintable() else " " for c in name).split())[:64]
        await self._database.write(
            _ADD(
                id=new_id(),
                identity=identity,
                name=name or identity,
                role=Role.STRANGER,
                language=from_hint(language_hint),
            )
        )
        return await self.meet(identity, name)

    async def find(self, identity: str) -> Person | None:
        if person := self._cache.get(identity):
            return person
        row = await self._database.fetch_one(_BY_IDENTITY(identity=identity))
        return self._load(row) if row else None

    async def by_id(self, person_id: int) -> Person | None:
        row = await self._database.fetch_one(_BY_ID(id=person_id))
        return self._load(row) if row else None

    async def everybody(self) -> list[Person]:
        """The newest first."""
        return [self._load(row) for row in await self._database.fetch(_NEWEST_FIRST())]

    async def admins(self) -> set[str]:
        """Their identities, without the operator at the terminal."""
        stored = {row["identity"] for row in await self._database.fetch(_ADMINS())}
        return (stored | self._admins) - {OPERATOR}

    def set_role(self, transaction: Transaction, person: Person, role: Role) -> None:
        transaction.add(_SET_ROLE(id=person.id, role=role, was=person.stored_role))
        transaction.then(lambda: setattr(person, "stored_role", role))

    async def language_of(self, identity: str) -> str:
        person = await self.find(identity)
        return person.language if person else from_hint("")

    def set_language(self, transaction: Transaction, person: Person, language: str) -> None:
        transaction.add(_SET_LANGUAGE(id=person.id, language=language))
        transaction.then(lambda: setattr(person, "language", language))

    def set_timezone(self, transaction: Transaction, person: Person, name: str | None) -> None:
        transaction.add(_SET_TIMEZONE(id=person.id, timezone=name))
        transaction.then(lambda: setattr(person, "timezone", name))

    async def identities(self, person: Person) -> list[int]:
        """The ids of this identity and all that are linked with it, the account's first."""
        if person.identities is None:
            rows = await self._database.fetch(_LINKED(account=person.account))
            person.identities = [person.account, *(row["id"] for row in rows)]
        return person.identities

    async def link(self, transaction: Transaction, person: Person, to: Person) -> None:
        ids = [*await self.identities(to), *await self.identities(person)]
        await self._group(transaction, list(dict.fromkeys(ids)))

    async def unlink(self, transaction: Transaction, person: Person) -> None:
        others = [other for other in await self.identities(person) if other != person.id]
        await self._group(transaction, others)
        await self._group(transaction, [person.id])

    async def _group(self, transaction: Transaction, ids: list[int]) -> None:
        for member in filter(None, [await self.by_id(each) for each in ids]):
            owner = None if member.id == ids[0] else ids[0]
            transaction.add(_SET_OWNER(id=member.id, owner=owner))
            transaction.then(partial(vars(member).update, owner=owner, identities=ids))

    def _load(self, row: Row) -> Person:
        identity = row["identity"]
        everybody = Role.MEMBER if self._open_access else None
        granted = Role.ADMIN if identity in self._admins else everybody
        person = Person(
            row["id"],
            identity,
            row["name"],
            Role(row["role"]),
            granted,
            row["language"],
            row["owner"],
            row["timezone"],
        )
        return self._cache.keep(identity, person)
