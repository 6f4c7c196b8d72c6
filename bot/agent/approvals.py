"""An approval is a row, not a waiting coroutine: it binds one call, and is answered once."""

import asyncio
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import msgspec
from sqlalchemy import bindparam, select

from bot.agent.approval_prompt import describe
from bot.agent.entries import Asked
from bot.agent.turn import Turn
from bot.channel import Button, File
from bot.chat.inbox import Item
from bot.chat.markup import fenced, literal
from bot.chat.outbox import Outbox
from bot.chat.people import Person
from bot.chat.sessions import Conversation, Session, Sessions
from bot.language import speaking, tr
from bot.store.database import Database, Row, Transaction
from bot.store.statements import Statement, insert_new, update_by_id
from bot.store.tables.conversations import APPROVAL, CONVERSATION
from bot.tools.tool import Question

BUTTON_KIND = "call"

_IS_OPEN = APPROVAL.c.decided_at.is_(None)
_ADD = Statement(insert_new(APPROVAL))
_BY_ID = Statement(select(APPROVAL).where(APPROVAL.c.id == bindparam("id")))
_OVERDUE = Statement(select(APPROVAL).where(_IS_OPEN, APPROVAL.c.expires_at <= bindparam("now")))
_OPEN_IN_SESSION = Statement(
    select(APPROVAL)
    .join(CONVERSATION)
    .where(_IS_OPEN, CONVERSATION.c.session == bindparam("session"))
)
_DECIDE = Statement(
    update_by_id(APPROVAL, "outcome", "decided_by", "decided_at").where(_IS_OPEN), must_match=True
)


class Outcome(StrEnum):
    APPROVED = "approved"
    ALLOWED = "allowed"  # approved, and so are the likes of it for this session
    DENIED = "denied"
    EXPIRED = "expired"
    WITHDRAWN = "withdrawn"


@dataclass(frozen=True)
class Approval:
    id: str
    conversation: Conversation
    prompt: str
    prompt_row: int
    grants: frozenset[str]
    expires_at: float
    outcome: Outcome | None

    @property
    def choices(self) -> tuple[Outcome, ...]:
        return _choices(bool(self.grants))

    @property
    def is_overdue(self) -> bool:
        return self.outcome is None and self.expires_at <= time.time()


@dataclass
class Approvals:
    database: Database
    sessions: Sessions
    outbox: Outbox
    hours: float

    async def ask(self, turn: Turn, question: Question, grants: Sequence[str]) -> None:
        """Commit a prompt for the turn's next call."""
        to = turn.conversation.address
        asker = "" if to.private else turn.session.person.name
        prompt, attachment = describe(
            question, asker, lambda text: len(self.outbox.split(to.channel, text, True)) == 1
        )
        if attachment and not self.outbox.channels[to.channel].adapter.limits.documents:
            self.outbox.post(turn.transaction, to, fenced(attachment), markdown=True)
        elif attachment:
            path = self.outbox.spool_path()
            await asyncio.to_thread(path.write_text, attachment, encoding="utf-8")
            self.outbox.post_file(turn.transaction, to, File("request.txt", str(path)))
        approval_id = secrets.token_urlsafe(12)
        buttons = tuple(_button(choice, approval_id) for choice in _choices(bool(grants)))
        turn.record(Asked(approval_id))
        turn.transaction.add(
            _ADD(
                id=approval_id,
                conversation=turn.conversation.id,
                prompt=prompt,
                prompt_row=turn.ask(prompt, buttons),
                grants=msgspec.json.encode(grants).decode(),
                expires_at=time.time() + self.hours * 3600,
            )
        )
        await turn.rest()

    async def find(self, approval_id: str) -> Approval | None:
        row = await self.database.fetch_one(_BY_ID(id=approval_id))
        return await self._load(row) if row else None

    def asked_at(self, approval: Approval) -> float:
        return approval.expires_at - self.hours * 3600

    async def overdue(self) -> list[Approval]:
        """Those on channels that are running, where the prompt can be edited."""
        found = [await self._load(r) for r in await self.database.fetch(_OVERDUE(now=time.time()))]
        return [a for a in found if a.conversation.session.channel in self.outbox.channels]

    async def withdraw_all(
        self,
        transaction: Transaction,
        session: Session,
        only: int | None = None,
        *,
        erased: bool = False,
    ) -> None:
        """Close the session's open prompts, or those of `only` one conversation.

        The outbox must not store the words of an `erased` one again.
        """
        for row in await self.database.fetch(_OPEN_IN_SESSION(session=session.id)):
            if only in (None, row["conversation"]):
                approval = await self._load(row)
                closed = replace(approval, prompt="🔐") if erased else approval
                self.decide(transaction, closed, Outcome.WITHDRAWN, None)

    async def is_overtaken(self, approval: Approval, waiting: Sequence[Item]) -> bool:
        """Whether one of these messages was written with the prompt already in the chat."""
        shown = await self.outbox.shown_as(approval.prompt_row, approval.conversation.session.chat)
        return shown is not None and any(
            item.message.position > shown[1] for item in waiting if not item.retry
        )

    def decide(
        self, transaction: Transaction, approval: Approval, outcome: Outcome, by: Person | None
    ) -> None:
        """The commit raises Conflict if it was decided meanwhile."""
        decision = {"decided_by": by.id if by else None, "decided_at": time.time()}
        transaction.add(_DECIDE(id=approval.id, outcome=outcome, **decision))
        session = approval.conversation.session
        if outcome is Outcome.ALLOWED:
            self.sessions.set_allowed(transaction, session, session.allowed | approval.grants)
        if session.channel not in self.outbox.channels:
            return  # its buttons stay, and a press says why they no longer work
        with speaking(session.person.language):
            line = _outcome_line(outcome, by.name if by else "")
            self.outbox.post(
                transaction,
                approval.conversation.address,
                f"{approval.prompt}\n\n{literal(line)}",
                markdown=True,
                outcome=line,
                edits=approval.prompt_row,
                minor=True,
            )

    async def _load(self, row: Row) -> Approval:
        return Approval(
            row["id"],
            await self.sessions.conversation(row["conversation"]),
            row["prompt"],
            row["prompt_row"],
            frozenset(msgspec.json.decode(row["grants"])),
            row["expires_at"],
            Outcome(row["outcome"]) if row["outcome"] else None,
        )


def _choices(can_allow: bool) -> tuple[Outcome, ...]:
    return (Outcome.APPROVED, Outcome.DENIED, *([Outcome.ALLOWED] if can_allow else []))


def _button(choice: Outcome, approval_id: str) -> Button:
    data = f"{BUTTON_KIND}:{choice}:{approval_id}"
    return {
        Outcome.APPROVED: Button(tr("Approve"), data, "yes"),
        Outcome.DENIED: Button(tr("Deny"), data, "no"),
        Outcome.ALLOWED: Button(tr("Allow for this session"), data, "always"),
    }[choice]


def _outcome_line(outcome: Outcome, name: str) -> str:
    return {
        Outcome.APPROVED: tr("✅ Approved by {name}", name=name),
        Outcome.ALLOWED: tr("✅ Allowed for this session by {name}", name=name),
        Outcome.DENIED: tr("❌ Denied by {name}", name=name),
        Outcome.EXPIRED: tr("⌛ Expired without an answer"),
        Outcome.WITHDRAWN: tr("↩️ Withdrawn"),
    }[outcome]
