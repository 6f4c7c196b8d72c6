"""Bot API calls on plain data, failing with the contract's errors and never with the token."""

from collections.abc import AsyncIterator
from datetime import timedelta
from typing import Any

import aiohttp
from telegram import Bot
from telegram import error as ptb
from yarl import URL

from adapters.telegram.settings import TelegramSettings
from adapters.telegram.transport import AiohttpRequest
from bot.channel import ChannelError, ChatMoved, Refused, TryAgain
from bot.channel.network import NETWORK_ERRORS, cannot_reach, cause_of, repeatable, transfer_timeout


class BadRequest(Refused):
    def mentions(self, *phrases: str) -> bool:
        return any(phrase in str(self).lower() for phrase in phrases)


class BadToken(TryAgain):
    """Replies wait in the outbox until the operator has mended the token."""


class SecondReceiver(TryAgain):
    pass


class WebhookActive(TryAgain):
    pass


class Api:
    def __init__(self, settings: TelegramSettings, http: aiohttp.ClientSession) -> None:
        token = settings.token.get_secret_value()
        self._secret = token.partition(":")[2]
        self._http = http
        self._timeout = settings.timeout
        self._files = URL(settings.api_url) / "file" / f"bot{token}"
        request = AiohttpRequest(http, URL(settings.api_url) / f"bot{token}")
        # PTB logs its token, so only the transport gets the real one.
        self._bot = Bot("hidden", request=request, get_updates_request=request)

    async def call(self, method: str, params: dict[str, Any], *, extra_seconds: float = 0) -> Any:
        """Parameters that are `None` are left out."""
        try:
            # PTB drops the underscore. Without it, it warns that it has a typed method too.
            return await self._bot.do_api_request(
                f"{method}_", params, read_timeout=self._timeout + extra_seconds
            )
        except ptb.TelegramError as error:
            raise self._translate(error) from None

    async def download(self, file_id: str) -> AsyncIterator[bytes]:
        path = (await self.call("getFile", {"file_id": file_id})).get("file_path", "")
        if not path or path.startswith("/"):
            raise Refused("The Bot API server does not serve this file. Run it without --local.")
        timeout = transfer_timeout(self._timeout)
        try:
            async with self._http.get(self._files / path, timeout=timeout) as response:
                if response.status != 200:
                    raise TryAgain(f"Telegram did not hand over the file (HTTP {response.status}).")
                async for chunk in response.content.iter_any():
                    yield chunk
        except NETWORK_ERRORS as error:
            raise self._unreachable(cause_of(error)) from None

    def _translate(self, error: ptb.TelegramError) -> ChannelError:
        match error:
            case ptb.RetryAfter(retry_after=timedelta() as wait):
                return TryAgain("Telegram asked the bot to slow down.", wait.total_seconds())
            case ptb.ChatMigrated():
                return ChatMoved(str(error.new_chat_id))
            case ptb.InvalidToken():
                return BadToken(
                    "Telegram rejected the token. Copy it from @BotFather into "
                    "GREENROOM_TELEGRAM__TOKEN, and check GREENROOM_TELEGRAM__API_URL if it is set."
                )
            case ptb.Conflict() if "webhook is active" in error.message:
                return WebhookActive("A webhook was set for this bot, which stops long polling.")
            case ptb.Conflict():
                return SecondReceiver(
                    "Another program is receiving this bot's messages. "
                    "Stop it, or get a separate token from @BotFather."
                )
            case ptb.BadRequest():
                return BadRequest(f"Telegram refused: {self._safe(error.message)}")
            case _ if isinstance(error, ptb.Forbidden) or "Entity Too Large" in error.message:
                return Refused(f"Telegram refused: {self._safe(error.message)}")
            case _:
                return self._unreachable(error.message)

    def _unreachable(self, cause: str) -> TryAgain:
        return TryAgain(cannot_reach("Telegram", "telegram", self._safe(cause)))

    def _safe(self, text: str) -> str:
        # PTB changes the case of some messages, which hides too little of a token.
        return repeatable(text, self._secret, self._secret.lower())
