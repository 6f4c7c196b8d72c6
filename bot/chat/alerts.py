"""Writing to the admins, unasked, in their private chats."""

from dataclasses import dataclass

from bot.chat.outbox import Outbox
from bot.chat.people import OPERATOR, People
from bot.chat.sessions import Address


@dataclass
class Alerts:
    people: People
    outbox: Outbox

    async def admins(self) -> list[str]:
        """Those on a channel that is running, or else the operator at the terminal."""
        admins = sorted(await self.people.admins())
        return [a for a in admins if Address.of(a).channel in self.outbox.channels] or [OPERATOR]

    async def tell_admins(self, text: str) -> None:
        transaction = self.outbox.database.transaction()
        for admin in await self.admins():
            self.outbox.post(transaction, Address.of(admin), text)
        await transaction.commit()
