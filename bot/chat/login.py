"""A WeChat login, as the admin who began it sees it. It runs beside their other commands."""

import asyncio
import io
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from bot.channel import Accounts, ChannelError, File
from bot.chat.channels import Connection
from bot.chat.inbox import Item
from bot.chat.people import OPERATOR, Person, Role
from bot.language import tr
from bot.settings.loading import channel_named
from bot.store.database import Transaction, despite_conflicts

if TYPE_CHECKING:
    from bot.app import App

CHANNEL = "wechat"


@dataclass
class _Dormant(Connection):
    """Storage for a channel that is never started."""

    def __post_init__(self) -> None:
        self._recovered.set()


def accounts_of(app: "App") -> Accounts:
    if app.url:
        adapter = app.connect(CHANNEL).adapter
    else:
        # This process ends with the terminal's command, so WeChat had better keep the messages.
        configured = channel_named(app.settings, CHANNEL)
        assert configured
        host = _Dormant(CHANNEL, app, app.http, app.settings.data_dir, ())
        adapter = configured.adapter(configured.settings, host)
    assert adapter.accounts
    return adapter.accounts


@dataclass
class Login:
    """Implements `bot.channel.LoginDialog`. A restart ends it, as its code would be dead."""

    app: "App"
    item: Item
    role: Role
    also_answers: tuple[str, ...] = ()
    digits: asyncio.Future[str] | None = None
    task: asyncio.Task[None] = field(init=False)
    _shown: bool = False
    _scanner: Person | None = None

    async def run(self) -> None:
        outcome, failed = tr("Something went wrong on my side. Please try again."), True
        try:
            await accounts_of(self.app).login(self)
            outcome, failed = self._success(), False
        except ChannelError as error:
            outcome = tr("WeChat was not connected: {reason}", reason=error)
        except asyncio.CancelledError:
            outcome = self._success() if self._scanner else tr("The WeChat login was cancelled.")
            failed = False
            raise
        finally:
            if failed and self.item.identity == OPERATOR:  # so that the program's status says so
                terminal = self.app.channels[self.item.channel].adapter
                await terminal.acknowledge(self.item.message, outcome, accepted=False)
            else:
                await self._say(outcome, answers=(self.item.message.key, *self.also_answers))

    async def show_code(self, url: str) -> None:
        path = self.app.outbox.spool_path()
        await asyncio.to_thread(lambda: path.write_bytes(_png(url)))
        text = tr("That code no longer works. Scan this one.") if self._shown else self._opening()
        self._shown = True
        transaction = self.app.database.transaction()
        self._post(transaction, text)
        self.app.outbox.post_file(
            transaction,
            self.item.address,
            File("wechat-login.png", str(path)),
            qr=url,
            reply_to=self.item.message.message_id,
        )
        await transaction.commit()

    async def scanned(self) -> None:
        await self._say(tr("Scanned. Now confirm on the phone."))

    async def ask_digits(self, *, again: bool) -> str:
        self.digits = asyncio.get_running_loop().create_future()
        what = tr("Those digits were wrong.") if again else tr("The phone shows some digits.")
        how = (
            tr("Type them, or send /wechat code DIGITS")
            if self.item.identity == OPERATOR
            else tr("Send them as /wechat code DIGITS")
        )
        await self._say(f"{what} {how}")
        return await self.digits

    async def confirmed(self, sender: str) -> None:
        name = f"WeChat {sender.partition('@')[0][-6:]}"  # WeChat tells no names
        person = await self.app.people.meet(f"{CHANNEL}:{sender}", name, "zh")
        await despite_conflicts(partial(self._admit, person))
        self._scanner = person

    async def _admit(self, person: Person) -> None:
        if person.stored_role in (Role.ADMIN, Role.BANNED):
            return
        transaction = self.app.database.transaction()
        self.app.people.set_role(transaction, person, self.role)
        await transaction.commit()

    def _opening(self) -> str:
        warning = (
            tr("Whoever scans becomes an ADMIN of this bot, so show the code to nobody else.")
            if self.role is Role.ADMIN
            else tr("Whoever scans becomes a member, so show the code only to that person.")
        )
        what = tr(
            "Scan this code with WeChat within two minutes. That adds me as a contact of the "
            "scanner alone, so each person scans for themselves. I cannot see their other chats. "
            "The phone may call me OpenClaw or ClawBot."
        )
        return f"{what}\n{warning}"

    def _success(self) -> str:
        person = self._scanner
        assert person
        if not person.is_admitted:
            return tr("{identity} scanned, but is banned and stays so.", identity=person.identity)
        connected = tr(
            "WeChat is connected for {identity} ({role}). They have to write to the new contact "
            "first, as I cannot begin the chat.",
            identity=person.identity,
            role=tr("admin") if person.is_admin else tr("member"),
        )
        return connected if self.app.url else f"{connected}\n{not_serving()}"

    async def _say(self, text: str, **fields: Any) -> None:
        transaction = self.app.database.transaction()
        self._post(transaction, text, **fields)
        await transaction.commit()

    def _post(self, transaction: Transaction, text: str, **fields: Any) -> None:
        reply_to = self.item.message.message_id
        self.app.outbox.post(transaction, self.item.address, text, reply_to=reply_to, **fields)


def not_serving() -> str:
    return tr(
        "The service is not running, so nobody is answered in WeChat yet. "
        "Start it with `greenroom` or `greenroom serve`."
    )


def _png(url: str) -> bytes:
    import segno

    image = io.BytesIO()
    segno.make_qr(url).save(image, kind="png", scale=10)
    return image.getvalue()
