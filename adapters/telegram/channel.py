"""The Telegram channel."""

import asyncio
import contextlib
import logging
import re
from collections.abc import AsyncIterator

import msgspec
from aiohttp import ClientSession
from pydantic import BaseModel

from adapters.telegram.api import Api, BadRequest, BadToken
from adapters.telegram.formatting import MAX_TEXT, render
from adapters.telegram.receivers import Poller, Webhook
from adapters.telegram.sending import MAX_UPLOAD, address, deliver
from adapters.telegram.settings import TelegramSettings
from adapters.telegram.updates import Reader
from adapters.telegram.wire import User
from bot.channel import (
    Attachment,
    Channel,
    ChannelError,
    Host,
    Incoming,
    Limits,
    Outgoing,
    Rate,
    Receipt,
    Refused,
)
from bot.channel.network import Reconnection
from bot.channel.text import is_blank, shortened, well_formed

log = logging.getLogger(__name__)

_MAX_DOWNLOAD = 20 * 2**20
_MAX_PRESS_ANSWER = 200
_PER_CHAT = Rate(3, 3)  # one a second, with the short bursts that Telegram allows
_PRIVACY_ADVICE = (
    "Privacy mode is on, so in groups it gets commands and replies but not mentions. To change "
    "that, make it a group admin, or turn off /setprivacy at @BotFather and add it again."
)


class TelegramChannel(Channel):
    Settings = TelegramSettings

    def __init__(self, settings: BaseModel, host: Host) -> None:
        assert isinstance(settings, TelegramSettings)
        self.limits = _limits(settings.sends_per_second)
        self._host = host
        self._streaming = settings.streaming
        self._api = api = Api(settings, host.http)
        self._receiver = (
            Webhook(api, settings, host) if settings.webhook_url else Poller(api, settings)
        )
        self._reconnection = Reconnection()
        self._note = ""
        self._reported_working = False

    @classmethod
    async def check(cls, settings: BaseModel, http: ClientSession) -> str:
        assert isinstance(settings, TelegramSettings)
        try:
            return _describe(await _identify(Api(settings, http)))
        except BadToken as error:
            raise Refused(str(error)) from None

    async def run(self) -> None:
        self._reported_working = False
        reader = menu = None
        try:
            while True:
                try:
                    if reader is None:
                        me = await _identify(self._api)
                        reader, self._note = Reader(me, self._host), _describe(me)
                        menu = asyncio.create_task(self._publish_menu())
                    await self._receiver.receive(reader, self._working)
                except ChannelError as error:
                    self._host.report(str(error))
                    self._reported_working = False
                    await self._reconnection.pause(error)
        finally:
            if menu:
                menu.cancel()

    def _working(self) -> None:
        if not self._reported_working:
            self._reported_working = True
            self._reconnection.reset()
            self._host.report(None, self._note)

    async def _publish_menu(self) -> None:
        commands = [
            command
            for command in self._host.commands
            if not command.admin_only and re.fullmatch("[a-z0-9_]{1,32}", command.name)
        ]
        try:
            for language in sorted({""}.union(*(c.translations for c in commands))):
                summaries = {c.name: c.translations.get(language, c.summary) for c in commands}
                menu = [{"command": n, "description": s[:256] or n} for n, s in summaries.items()]
                await self._api.call(
                    "setMyCommands", {"commands": menu[:100], "language_code": language}
                )
        except ChannelError as error:
            log.warning("Telegram's command menu was not updated. %s", error)

    async def send(self, message: Outgoing) -> Receipt:
        message_id = await deliver(self._api, message)
        return Receipt(str(message_id), position=message_id)

    def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        return self._api.download(attachment.ref)

    async def acknowledge(self, press: Incoming, text: str, *, accepted: bool) -> None:
        assert press.press is not None
        params = {
            "callback_query_id": press.press.ref,
            "text": well_formed(shortened(text, _MAX_PRESS_ANSWER)),
            "show_alert": bool(text) and not accepted,
        }
        with contextlib.suppress(BadRequest):  # too late, and the press still counts
            await self._api.call("answerCallbackQuery", params)

    def fits(self, text: str, markdown: bool) -> bool:
        # The source has to fit too, as it is what goes out if Telegram refuses the entities.
        if len(text) > MAX_TEXT or not render(text, markdown=False).fits(MAX_TEXT):
            return False
        return not markdown or render(text, markdown=True).fits(MAX_TEXT)

    async def typing(self, chat: str, thread: str) -> None:
        await self._api.call("sendChatAction", {**address(chat, thread), "action": "typing"})

    async def preview(self, message: Outgoing, *, private: bool) -> str:
        if self._streaming == "off" or is_blank(message.text):
            return message.replaces
        if not self.fits(message.text, message.markdown):
            return message.replaces
        if self._streaming == "draft" and private:
            text, entities = render(message.text, message.markdown)
            draft = {"draft_id": 1, "text": text, "entities": entities}
            await self._api.call("sendMessageDraft", address(message.chat, message.thread) | draft)
            return ""
        return (await self.send(message)).message_id


async def _identify(api: Api) -> User:
    return msgspec.convert(await api.call("getMe", {}), User)


def _describe(me: User) -> str:
    name = f"@{me.username}"
    return name if me.can_read_all_group_messages else f"{name}. {_PRIVACY_ADVICE}"


def _limits(sends_per_second: int) -> Limits:
    unpaced = Limits(max_text=MAX_TEXT, max_file_out=MAX_UPLOAD, max_file_in=_MAX_DOWNLOAD)
    if not sends_per_second:
        return unpaced
    return msgspec.structs.replace(
        unpaced,
        overall=(Rate(sends_per_second, 1),),
        per_private_chat=(_PER_CHAT,),
        per_group=(_PER_CHAT, Rate(20, 60)),
    )
