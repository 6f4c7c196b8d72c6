"""The personal WeChat channel."""

from collections.abc import AsyncIterator, Mapping

from aiohttp import ClientSession
from msgspec import json
from pydantic import BaseModel

from adapters.wechat.personal import media
from adapters.wechat.personal.account import BINDING, Binding
from adapters.wechat.personal.accounts import BoundAccounts
from adapters.wechat.personal.api import SCAN_AGAIN
from adapters.wechat.personal.formatting import MAX_TEXT, render
from adapters.wechat.personal.login import new_code
from adapters.wechat.personal.settings import PersonalSettings
from bot.channel import Attachment, Channel, ChannelError, Host, Limits, Outgoing, Rate, Receipt


class PersonalChannel(Channel):
    Settings = PersonalSettings
    accounts: BoundAccounts

    def __init__(self, settings: BaseModel, host: Host) -> None:
        assert isinstance(settings, PersonalSettings)
        pace = settings.sends_per_second
        self.limits = Limits(
            max_text=MAX_TEXT,
            max_file_out=media.MAX_BYTES,
            max_file_in=media.MAX_BYTES,
            per_private_chat=(Rate(1, 1 / pace),) if pace else (),
            preview_interval=3600,  # there are no previews, so none need be prepared
            metered=True,
            buttons=False,
            shortcuts=False,
            typed_codes=True,
            toasts=False,
            edits=False,
        )
        self.accounts = BoundAccounts(settings, host)
        self._settings = settings
        self._host = host

    @classmethod
    async def check(cls, settings: BaseModel, http: ClientSession) -> str:
        assert isinstance(settings, PersonalSettings)
        await new_code(settings, http)
        return "the server answers; `greenroom wechat status` shows each login"

    @classmethod
    def check_logins(cls, stored: Mapping[str, str]) -> None:
        bindings = (
            json.decode(v, type=Binding) for k, v in stored.items() if k.startswith(BINDING)
        )
        if stale := [binding.user for binding in bindings if binding.stale]:
            raise ChannelError(f"{', '.join(stale)}: {SCAN_AGAIN}")

    async def run(self) -> None:
        await self.accounts.run()

    async def send(self, message: Outgoing) -> Receipt:
        return await (await self.accounts.chat(message.chat)).send(message)

    def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        return media.download(self._settings, self._host.http, attachment.ref)

    async def forget(self, chat: str) -> None:
        await self.accounts.forget(chat)

    def fits(self, text: str, markdown: bool) -> bool:
        return len(text) <= MAX_TEXT and len(render(text, markdown)) <= MAX_TEXT

    async def typing(self, chat: str, thread: str) -> None:
        await (await self.accounts.chat(chat)).typing()
