"""What a command is handed."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from bot.chat.lanes import Order
from bot.chat.people import Person, Role
from bot.chat.sessions import Conversation, Session
from bot.chat.visit import Visit
from bot.commands import confirmations
from bot.language import tr

if TYPE_CHECKING:
    from bot.app import App


class Refusal(Exception):
    """Its text is the reply, and nothing that the command added is stored."""


@dataclass
class Context(Visit):
    app: "App"
    session: Session
    argument: str

    @property
    def confirmed(self) -> bool:
        """Only an Approve on the buttons of `confirm` runs a command from a press."""
        return self.item.message.press is not None

    async def conversation(self) -> Conversation:
        """The one that a message sent here would join."""
        return await self.app.sessions.current(self.session, self.item.message.thread)

    async def person_named(self, written: str, *, banned_too: bool = False) -> Person:
        """By identity, or by a name that only one member has. A stranger picks any name."""
        if person := await self.app.people.find(written):
            return person
        known = (
            person
            for person in await self.app.people.everybody()
            if person.is_admitted or (banned_too and person.stored_role is Role.BANNED)
        )
        found = [person for person in known if person.name.casefold() == written.casefold()]
        if len(found) != 1:
            raise Refusal(tr("Name one person as /users shows them, such as telegram:42."))
        return found[0]

    async def confirm(self, command: str, question: str, argument: str = "") -> None:
        """Ask with buttons. Approve runs `command` with `argument` here, and with `confirmed`."""
        waiting = confirmations.Confirmation(self.session.id, command, argument)
        await self.reply(question, buttons=confirmations.offer(self.transaction, waiting))

    async def order(self, order: Order) -> None:
        """Slow work gets a conversation of its own, so it neither waits for a turn nor holds
        one up. Naming it after the message makes a repeat after a crash find the same one."""
        conversation = Conversation(self.item.id, self.session, self.item.message.thread)
        self.app.sessions.add(self.transaction, conversation)
        await self.transaction.commit()
        self.app.lanes.put(conversation, self.item, order)
