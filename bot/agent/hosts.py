"""Which hosts a session may reach: what its person allowed, under the admins' rules for all."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import bindparam, delete, select

from bot.chat.sessions import Mode, Session, Sessions
from bot.store.database import Database, Transaction
from bot.store.statements import Statement, insert_new
from bot.store.tables.conversations import HOST_RULE
from sandbox.egress.policy import Verdict

# Marks a host among a session's allowances. The others are tools' names.
PREFIX = "host:"

_IS_HOST = HOST_RULE.c.host == bindparam("host")
_ADD = Statement(insert_new(HOST_RULE))
_DROP = Statement(delete(HOST_RULE).where(_IS_HOST))
_FIND = Statement(select(HOST_RULE.c.allowed).where(_IS_HOST))
_ALL = Statement(select(HOST_RULE).order_by(HOST_RULE.c.host))


@dataclass
class Hosts:
    database: Database
    sessions: Sessions

    async def may_reach(self, session_key: str, host: str) -> Verdict:
        """A bar covers subdomains too. Leave never does, as they may be anybody's."""
        labels = host.split(".")
        rules = [await self._rule(".".join(labels[start:])) for start in range(len(labels))]
        session = await self.sessions.by_id(int(session_key))
        if False in rules or not session.person.is_admitted:
            return Verdict.BAR
        if rules[0] or session.mode is Mode.YOLO or PREFIX + host in session.allowed:
            return Verdict.ALLOW
        return Verdict.ASK

    def allow(self, transaction: Transaction, session: Session, hosts: Iterable[str]) -> None:
        self.sessions.set_allowed(transaction, session, session.allowed | _marked(hosts))

    def revoke(self, transaction: Transaction, session: Session, hosts: Iterable[str]) -> None:
        self.sessions.set_allowed(transaction, session, session.allowed - _marked(hosts))

    async def rules(self) -> dict[str, bool]:
        return {row["host"]: bool(row["allowed"]) for row in await self.database.fetch(_ALL())}

    def set_rule(self, transaction: Transaction, host: str, allowed: bool | None) -> None:
        transaction.add(_DROP(host=host))
        if allowed is not None:
            transaction.add(_ADD(host=host, allowed=allowed))

    async def _rule(self, host: str) -> bool | None:
        row = await self.database.fetch_one(_FIND(host=host))
        return bool(row["allowed"]) if row else None


def allowed_in(session: Session) -> list[str]:
    return sorted(name.removeprefix(PREFIX) for name in session.allowed if name.startswith(PREFIX))


def _marked(hosts: Iterable[str]) -> set[str]:
    return {PREFIX + host for host in hosts}
