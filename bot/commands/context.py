"""What a command is handed."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from bot.chat.lanes import Order
from bot.chat.sessions import Conversation, Session
from bot.chat.visit import Visit

if TYPE_CHECKING:
    from bot.app import App


class Refusal(Exception):
    """Its text is the reply, and nothing that the command added is stored."""


@dataclass
class Context(Visit):
    app: "App"
    session: Session
    argument: str

    async def order(self, order: Order) -> None:
        """Slow work gets a conversation of its own, so it neither waits for a turn nor holds
        one up. Naming it after the message makes a repeat after a crash find the same one."""
        conversation = Conversation(self.item.id, self.session, self.item.message.thread)
        self.app.sessions.add(self.transaction, conversation)
        await self.transaction.commit()
        self.app.lanes.put(conversation, self.item, order)
