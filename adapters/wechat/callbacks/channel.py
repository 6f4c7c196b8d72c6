"""A channel that receives by callback and sends through the API."""

import asyncio
import contextlib
from abc import abstractmethod
from collections.abc import AsyncIterator, Awaitable
from typing import TypeVar

from aiohttp import web

from adapters.wechat.callbacks.api import Account, Api
from adapters.wechat.callbacks.envelope import Envelope
from adapters.wechat.callbacks.errors import Misconfigured
from adapters.wechat.callbacks.settings import CallbackSettings
from adapters.wechat.callbacks.text import render, size
from adapters.wechat.callbacks.webhook import Callback, Delivery, Webhook
from bot.channel import Attachment, Channel, ChannelError, Host, Incoming, Refused
from bot.channel.network import Reconnection

_RECHECK_SECONDS = 3600

T = TypeVar("T")


class CallbackChannel(Channel):
    def __init__(self, settings: CallbackSettings, host: Host, account: Account, path: str) -> None:
        self._host = host
        self._api = Api(account, settings, host.http, host.hide)
        keys = settings.token.get_secret_value(), settings.aes_key.get_secret_value()
        self._envelope = Envelope(*keys, account.id)
        self._webhook = Webhook(account, self._envelope, self._receive, self._report)
        self._problem: str | None = None
        self._note = ""
        for method in ("GET", "POST"):
            host.route(method, path, self._webhook.handle)

    @abstractmethod
    async def _probe(self) -> str:
        """Try the API, and describe the account."""

    @abstractmethod
    async def _receive(self, callback: Callback) -> web.Response: ...

    async def run(self) -> None:
        """The webhook does the receiving. This keeps the channel's health true."""
        reconnection = Reconnection(longest=60)
        while True:
            try:
                self._note, self._problem = await self._probe(), None
            except ChannelError as error:
                self._problem = str(error)
            self._report()
            if self._problem:
                await reconnection.pause()
                continue
            reconnection.reset()
            self._api.failed.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_RECHECK_SECONDS):
                    await self._api.failed.wait()

    def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        return self._api.download(attachment.ref)

    def fits(self, text: str, markdown: bool) -> bool:
        return size(render(text, markdown)) <= self.limits.max_text

    def _report(self) -> None:
        self._host.report(self._problem or self._webhook.problem, self._note)

    async def _commit(self, message: Incoming, delivery: Delivery) -> None:
        await self._host.accept([message])
        delivery.committed = True

    async def _refusal(self, chat: str, reason: str) -> Refused:
        return Refused(await self._host.translate(chat, reason))


async def checked(call: Awaitable[T]) -> T:
    """In a check, waiting mends no wrong setting."""
    try:
        return await call
    except Misconfigured as error:
        raise Refused(str(error)) from None
