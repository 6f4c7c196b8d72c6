"""Which persona answers: the session's own, else its group's, its person's or the default."""

import asyncio
import logging
from dataclasses import replace
from pathlib import Path

from sqlalchemy import bindparam, delete, select

from bot.budget.caps import Caps
from bot.channel import translatable
from bot.chat.alerts import Alerts
from bot.chat.people import Person
from bot.chat.sessions import Session
from bot.language import tr
from bot.store.database import Transaction
from bot.store.statements import Statement, insert_new
from bot.store.tables.personas import PERSONA_CHOICE
from personas.catalogue import Library
from personas.loader import DEFAULT_PERSONA, Persona, PersonaError
from personas.text import splits_a_word

log = logging.getLogger(__name__)

DEFAULT_SCOPE = "default"
CHECK_AFTER_SECONDS = 1  # the first reply comes first

_CHOICES = Statement(select(PERSONA_CHOICE))
_CHOOSE = Statement(insert_new(PERSONA_CHOICE))
_FORGET = Statement(delete(PERSONA_CHOICE).where(PERSONA_CHOICE.c.scope == bindparam("scope")))


def person_scope(person: Person) -> str:
    return f"person:{person.identity}"


def group_scope(channel: str, chat: str) -> str:
    return f"group:{channel}:{chat}"


class Casting:
    def __init__(self, folder: Path, alerts: Alerts) -> None:
        self.library = Library(folder, self._report)
        self._alerts = alerts
        self._chosen: dict[str, str] = {}

    async def recover(self) -> None:
        """Before the first turn."""
        rows = await self._alerts.outbox.database.fetch(_CHOICES())
        self._chosen = {row["scope"]: row["persona"] for row in rows}

    async def check_files(self) -> None:
        """So that the admins hear of a broken file before anybody needs it."""
        await asyncio.sleep(CHECK_AFTER_SECONDS)
        for _ in self.library.own_ids():
            await asyncio.sleep(0)

    def get(self, persona_id: str) -> Persona | None:
        return self.library.get(persona_id)

    def persona_of(self, session: Session) -> Persona:
        return self._first_of(session.persona, *self._inherited_ids(session))

    def for_turn(self, session: Session, persona_id: str, *, as_guest: bool) -> Persona:
        """The one named, if any. A guest gets round neither their own one's tools nor its cap."""
        own = self.persona_of(session)
        named = (persona_id and self.get(persona_id)) or own
        if as_guest and own.budget and not named.budget:
            named = replace(named, id=own.id)  # which is what a turn is charged to
        if not as_guest or own.tools is None:
            return named
        shared = (pack for pack in own.tools if named.tools is None or pack in named.tools)
        return replace(named, tools=tuple(shared))

    def inherited_by(self, session: Session) -> Persona:
        """Who would answer if the session chose nobody."""
        return self._first_of(*self._inherited_ids(session))

    def addressed(self, text: str) -> tuple[Persona, str] | None:
        """For a text that begins with @name: that persona, and the rest, which may be empty."""
        if not text.lstrip().startswith(("@", "＠")):
            return None
        text = text.lstrip()[1:]
        joined = text.replace("-", "_")  # so that a mistyped scholar-official is not the scholar
        for name, persona in sorted(self.library.names(), key=lambda pair: -len(pair[0])):
            end = len(name)
            if text[:end].casefold() == name.casefold() and not splits_a_word(joined, end):
                return persona, text[end:].lstrip().lstrip(",:，：、").lstrip()
        return None

    def caps_of(self, persona_id: str) -> Caps | None:
        persona = self.get(persona_id)
        if not (persona and persona.budget):
            return None
        tokens, usd = persona.budget
        return Caps(daily_tokens=tokens) if tokens else Caps(daily_usd=usd) if usd else None

    def choose(self, transaction: Transaction, scope: str, persona_id: str) -> None:
        """An empty id leaves it to the next wider scope."""
        transaction.add(_FORGET(scope=scope))
        if persona_id:
            transaction.add(_CHOOSE(scope=scope, persona=persona_id))
        transaction.then(lambda: self._chosen.update({scope: persona_id}))

    def move_group(self, transaction: Transaction, channel: str, old: str, new: str) -> None:
        if chosen := self._chosen.get(group_scope(channel, old)):
            self.choose(transaction, group_scope(channel, old), "")
            self.choose(transaction, group_scope(channel, new), chosen)

    def _inherited_ids(self, session: Session) -> list[str]:
        group = group_scope(session.channel, session.chat)
        scopes = (group, person_scope(session.person), DEFAULT_SCOPE)
        return [self._chosen.get(scope, "") for scope in scopes]

    def _first_of(self, *ids: str) -> Persona:
        """A persona that has been deleted is passed over."""
        passed_a_broken_one = False
        for persona_id in filter(None, (*ids, DEFAULT_PERSONA)):
            if persona := self.get(persona_id):
                # A typing mistake must not hand out the tools that a persona withholds.
                return replace(persona, tools=()) if passed_a_broken_one else persona
            passed_a_broken_one |= self.library.fault(persona_id) is not None
        raise LookupError("The default persona is missing from the installation.")

    def _report(self, fault: PersonaError) -> None:
        log.warning("A persona's file is broken: %s", fault)
        text = translatable(
            "A persona's file is broken. Its last good version stays in use; if I have read "
            "none since I started, a stand-in answers without tools.\n{fault}"
        )
        self._alerts.outbox.tasks.spawn(self._alerts.tell_admins(lambda: tr(text, fault=fault)))
