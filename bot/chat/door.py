"""Strangers. They reach no model: they get one notice, and a code or an admin lets them in."""

from dataclasses import dataclass, field

from bot.channel import Button
from bot.chat import invites
from bot.chat.alerts import Alerts
from bot.chat.outbox import Outbox
from bot.chat.pacing import Throttle
from bot.chat.people import People, Person, Role
from bot.chat.visit import Visit
from bot.language import speaking, tr
from bot.store.database import Database

BUTTON_KIND = "join"
HOUR = 3600


@dataclass
class Door:
    database: Database
    people: People
    outbox: Outbox
    alerts: Alerts
    _guesses: Throttle = field(default_factory=lambda: Throttle(5, HOUR))
    _warnings: Throttle = field(default_factory=lambda: Throttle(1, HOUR))
    _requests: Throttle = field(default_factory=lambda: Throttle(30, HOUR))

    async def claim_code(self) -> str | None:
        """A code that makes the first admin, while there is none."""
        if await self.people.admins():
            return None
        transaction = self.database.transaction()
        code = invites.create(transaction, invites.Invite(Role.ADMIN))
        await transaction.commit()
        return code

    async def answer(self, visit: Visit) -> bool:
        """Deal with a stranger, or with a code. False if the message should go on."""
        person, message = visit.person, visit.item.message
        if person.stored_role is Role.BANNED and not person.is_admitted:
            await visit.end()
            return True
        code = invites.as_code(message.text.removeprefix("/start"))
        if person.is_admitted and (not code or await self.people.admins()):
            return False
        may_guess = code is not None and self.may_guess(person)
        if code and may_guess and await self._redeem(visit, code):
            return True
        if person.is_admitted:
            return False
        if message.press:
            await visit.refuse_press(tr("You are not a member of this bot."))
        elif may_guess:
            await visit.reply(tr("That code is wrong, used or too old."))
        elif code and self._warnings.allows(person.id):
            await visit.reply(tr("Too many wrong codes. Try again in an hour."))
        elif person.stored_role is Role.STRANGER:
            await self._turn_away(visit)
        else:
            await visit.end()
        return True

    def may_guess(self, person: Person) -> bool:
        return self._guesses.allows(person.id)

    async def press(self, visit: Visit, choice: str, subject: str) -> None:
        """An admin's answer to "let them in?"."""
        known = subject.isascii() and subject.isdigit() and int(subject) < 2**63
        stranger = await self.people.by_id(int(subject)) if known else None
        if not visit.person.is_admin:
            await visit.refuse_press(tr("Only an admin can answer this."))
        elif stranger is None or choice not in ("yes", "no"):
            await visit.refuse_press(tr("This button is not valid."))
        elif stranger.stored_role is not Role.WAITING:
            await visit.refuse_press(tr("This has been answered already."))
        else:
            await self._decide(visit, stranger, choice == "yes")

    async def _redeem(self, visit: Visit, code: str) -> bool:
        invite = await invites.find(self.database, code)
        if invite is None or invite.owner:
            return False
        if await self.people.admins() if invite.role is Role.ADMIN else visit.person.is_admitted:
            return False
        invites.spend(visit.transaction, code)
        self.people.set_role(visit.transaction, visit.person, invite.role)
        if invite.role is Role.ADMIN:
            await visit.reply(tr("You are now the admin of this bot. /invite lets others in."))
        else:
            await visit.reply(_welcome())
        return True

    async def _turn_away(self, visit: Visit) -> None:
        person = visit.person
        if not self._requests.allows(None):  # they stay a stranger, so a later message asks again
            busy = tr("This bot is private. Send an invitation code, or write again in an hour.")
            await (visit.reply(busy) if self._warnings.allows(person.id) else visit.end())
            return
        self.people.set_role(visit.transaction, person, Role.WAITING)
        notice = tr(
            "This bot is private. Send an invitation code, or wait for an admin to let you in. "
            "You are {identity}.",
            identity=person.identity,
        )
        for admin in await self.alerts.admins():
            with speaking(await self.people.language_of(admin)):
                buttons = (
                    Button(tr("Approve"), f"{BUTTON_KIND}:yes:{person.id}", "yes"),
                    Button(tr("Deny"), f"{BUTTON_KIND}:no:{person.id}", "no"),
                )
                self.outbox.post_to(visit.transaction, admin, _request(person), buttons=buttons)
        await visit.reply(notice)

    async def _decide(self, visit: Visit, stranger: Person, admit: bool) -> None:
        self.people.set_role(visit.transaction, stranger, Role.MEMBER if admit else Role.DECLINED)
        if admit:
            with speaking(stranger.language):
                self.outbox.post_to(visit.transaction, stranger.identity, _welcome())
        outcome = tr("✅ Let in") if admit else tr("❌ Kept out")
        await visit.settle_prompt(_request(stranger), outcome)


def _request(person: Person) -> str:
    return tr(
        "{name} ({identity}) wants to use this bot.", name=person.name, identity=person.identity
    )


def _welcome() -> str:
    return tr("Welcome, you are in. Write to me, or see /help.")
