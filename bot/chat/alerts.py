"""Writing to the admins, unasked, in their private chats."""

from collections.abc import Callable
from dataclasses import dataclass

from bot.chat.outbox import Outbox
from bot.chat.people import OPERATOR, People
from bot.chat.sessions import Address
from bot.language import speaking


@dataclass
class Alerts:
    people: People
    outbox: Outbox

    async def admins(self) -> list[str]:
        """Those on a channel that is running, or else the operator at the terminal."""
        admins = sorted(await self.people.admins())
        return [a for a in admins if Address.of(a).channel in self.outbox.channels] or [OPERATOR]

    async def tell_admins(self, text: str | Callable[[], str]) -> None:
        """A function is called in each admin's language."""
        transaction = self.outbox.database.transaction()
        for admin in await self.admins():
            with speaking(await self.people.language_of(admin)):
                worded = text if isinstance(text, str) else text()
                self.outbox.post(transaction, Address.of(admin), worded)
        await transaction.commit()
