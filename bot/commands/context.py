"""What a command is handed."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bot.channel import Button
from bot.chat.lanes import Order
from bot.chat.people import Person
from bot.chat.sessions import Conversation, Session
from bot.chat.visit import Visit
from bot.language import tr

if TYPE_CHECKING:
    from bot.app import App

CONFIRM_KIND = "sure"


class Refusal(Exception):
    """Its text is the reply, and nothing that the command added is stored."""


@dataclass
class Context(Visit):
    app: "App"
    session: Session
    argument: str
    confirmed: bool = False  # see `confirm`

    async def conversation(self) -> Conversation:
        """The one that a message sent here would join."""
        return await self.app.sessions.current(self.session, self.item.message.thread)

    async def person_named(self, written: str) -> Person:
        """By identity, or by a name that only one person has."""
        if person := await self.app.people.find(written):
            return person
        wanted = written.removeprefix("@").casefold()
        found = [p for p in await self.app.people.everybody() if p.name.casefold() == wanted]
        if len(found) != 1:
            raise Refusal(tr("Name one person as /users shows them, such as telegram:42."))
        return found[0]

    async def confirm(self, command: str, question: str) -> None:
        """Ask with buttons. Approve runs `command` again for this person, with `confirmed`."""
        subject = f"{command}:{self.person.id}:{int(time.time())}"
        buttons = (
            Button(tr("Approve"), f"{CONFIRM_KIND}:yes:{subject}", "yes"),
            Button(tr("Deny"), f"{CONFIRM_KIND}:no:{subject}", "no"),
        )
        await self.reply(question, buttons=buttons)

    async def order(self, order: Order) -> None:
        """Slow work gets a conversation of its own, so it neither waits for a turn nor holds
        one up. Naming it after the message makes a repeat after a crash find the same one."""
        conversation = Conversation(self.item.id, self.session, self.item.message.thread)
        self.app.sessions.add(self.transaction, conversation)
        await self.transaction.commit()
        self.app.lanes.put(conversation, self.item, order)
