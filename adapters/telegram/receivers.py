"""The two ways to get updates. Each acknowledges only what the host has committed."""

from __future__ import annotations

import asyncio
import hmac
import logging
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from yarl import URL

from adapters.telegram.api import Api, SecondReceiver, WebhookActive
from adapters.telegram.settings import TelegramSettings
from adapters.telegram.transport import decode_json
from adapters.telegram.updates import ALLOWED_UPDATES, Reader
from bot.channel import ChannelError, Host, TryAgain

if TYPE_CHECKING:
    from aiohttp import web

log = logging.getLogger(__name__)

DEFAULT_WEBHOOK_PATH = "/telegram/webhook"
_LONGEST_REDELIVERY_GAP = 150


class Poller:
    def __init__(self, api: Api, settings: TelegramSettings) -> None:
        self._api = api
        self._seconds = settings.poll_seconds
        self._offset: int | None = None
        self._contested = False

    async def receive(self, reader: Reader, working: Callable[[], None]) -> None:
        # A short first poll shows at once that all is well. Against a rival it proves nothing.
        seconds = self._seconds if self._contested else 0
        while True:
            params = {
                "offset": self._offset,
                "timeout": seconds,
                "allowed_updates": ALLOWED_UPDATES,
            }
            try:
                updates = await self._api.call("getUpdates", params, extra_seconds=seconds)
            except ChannelError as error:
                self._contested = isinstance(error, SecondReceiver)
                if isinstance(error, WebhookActive):
                    await self._api.call("deleteWebhook", {})
                    raise TryAgain(f"{error} It has been removed.") from None
                raise
            await reader.commit(updates)
            # No high-water mark is kept: after a quiet week, ids start again at random.
            self._offset = updates[-1]["update_id"] + 1 if updates else None
            seconds = self._seconds
            working()


class Webhook:
    def __init__(self, api: Api, settings: TelegramSettings, host: Host) -> None:
        url = URL(settings.webhook_url)
        if url.path == "/":
            url = url.with_path(DEFAULT_WEBHOOK_PATH, keep_query=True)
        self._api = api
        self._url = str(url)
        self._seconds = settings.poll_seconds
        token = settings.token.get_secret_value().encode()
        self._secret = hmac.new(token, b"webhook", "sha256").hexdigest()
        self._reader: Reader | None = None
        self._registered = False
        host.route("POST", url.path, self._handle)

    async def receive(self, reader: Reader, working: Callable[[], None]) -> None:
        self._reader = reader
        if not self._registered:
            await self._api.call(
                "setWebhook",
                {
                    "url": self._url,
                    "secret_token": self._secret,
                    "allowed_updates": ALLOWED_UPDATES,
                },
            )
            self._registered = True
        while True:
            await self._check_deliveries()
            working()
            await asyncio.sleep(self._seconds)

    async def _check_deliveries(self) -> None:
        info = await self._api.call("getWebhookInfo", {})
        if info["url"] != self._url:
            self._registered = False
            raise TryAgain("Another program changed this bot's webhook. Stop that program.")
        failed_lately = time.time() - info.get("last_error_date", 0) < _LONGEST_REDELIVERY_GAP
        if info["pending_update_count"] and failed_lately:
            problem = info.get("last_error_message")
            raise TryAgain(
                f"Telegram cannot deliver to the webhook ({problem}). Check that "
                "GREENROOM_TELEGRAM__WEBHOOK_URL leads to the bot's web server."
            )

    async def _handle(self, request: web.Request) -> web.Response:
        from aiohttp import web

        given = request.headers.get("X-Telegram-Bot-Api-Secret-Token", "")
        if not given.isascii() or not hmac.compare_digest(given, self._secret):
            return web.Response(status=403)
        if self._reader is None:
            return web.Response(status=503)
        try:
            update = decode_json(await request.read())
        except ValueError:
            return web.Response(status=400)
        try:
            await self._reader.commit([update])
        except Exception:
            log.exception("Could not store a Telegram update; Telegram will send it again")
            return web.Response(status=500)
        return web.Response()
