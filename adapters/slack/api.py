"""Web API calls on plain data, failing with the contract's errors and never with a token."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from adapters.slack.settings import SlackSettings
from bot.channel import ChannelError, Refused, TryAgain
from bot.channel.network import NETWORK_ERRORS, cannot_reach, cause_of

Json = dict[str, Any]

OPEN_SOCKET = "apps.connections.open"
_TOKEN_ERRORS = re.compile(
    "invalid_auth|not_authed|account_inactive|token_(revoked|expired)|not_allowed_token_type"
)
_PASSING_ERRORS = re.compile(
    "(internal|fatal)_error|service_unavailable|request_timeout|team_added_to_org|rate_?limited"
)


class Rejected(Refused):
    def __init__(self, code: str, text: str = "") -> None:
        super().__init__(text or f"Slack refused: {code}")
        self.code = code


class MissingScope(Rejected):
    def __init__(self, scopes: str) -> None:
        super().__init__(
            "missing_scope",
            f"The Slack app lacks {scopes}. Add that under OAuth & Permissions, "
            "and install the app again.",
        )


class BadToken(TryAgain):
    """Replies wait in the outbox until the operator has mended the token."""


class Api:
    def __init__(self, settings: SlackSettings, http: aiohttp.ClientSession) -> None:
        self.http = http
        self.timeout = settings.timeout
        self.client = _client(settings.bot_token.get_secret_value(), settings.api_url, http)
        app_token = settings.app_token.get_secret_value() if settings.app_token else None
        self._app_client = _client(app_token, settings.api_url, http)

    async def call(self, method: str, **form: Any) -> Json:
        """Every method takes a form. Fields that are `None` are left out."""
        return _data(await self._request(method, data=form))

    async def write(self, method: str, body: Json) -> Json:
        """For the methods that take JSON, which is cheaper to encode."""
        return _data(await self._request(method, json=body))

    async def pages(self, method: str, field: str, **form: Any) -> AsyncIterator[list[Json]]:
        """For work in the background: it waits as long as Slack asks."""
        cursor = None
        while True:
            try:
                answer = await self.call(method, limit=200, cursor=cursor, **form)
            except TryAgain as error:
                if error.wait is None:
                    raise
                await asyncio.sleep(error.wait)
                continue
            yield answer.get(field, [])
            if not (cursor := answer.get("response_metadata", {}).get("next_cursor")):
                return

    async def identify(self) -> tuple[Json, set[str]]:
        """Who the bot is, and its scopes if Slack tells them."""
        response = await self._request("auth.test")
        return _data(response), set(
            re.findall(r"[^,\s]+", response.headers.get("x-oauth-scopes", ""))
        )

    async def _request(self, method: str, **body: Any) -> AsyncSlackResponse:
        client = self._app_client if method == OPEN_SOCKET else self.client
        try:
            async with asyncio.timeout(self.timeout):
                return await client.api_call(method, **body)
        except SlackApiError as error:
            raise _translate(method, error.response) from None
        except NETWORK_ERRORS as error:
            raise unreachable(cause_of(error)) from None


def unreachable(cause: str) -> TryAgain:
    return TryAgain(cannot_reach("Slack", "slack", cause))


def _client(token: str | None, url: str, http: aiohttp.ClientSession) -> AsyncWebClient:
    # The SDK's own retry can send a message twice, and its proxy setting ignores NO_PROXY.
    client = AsyncWebClient(token, url, session=http, retry_handlers=[], logger=library_log())
    client.proxy = None
    return client


def library_log() -> logging.Logger:
    """Below WARNING, Slack's libraries log whole messages and the socket's ticket."""
    log = logging.getLogger("slack_bolt")
    log.setLevel(logging.WARNING)
    return log


def _data(response: AsyncSlackResponse) -> Json:
    assert isinstance(response.data, dict)
    return response.data


def _translate(method: str, response: object) -> ChannelError:
    if not isinstance(response, AsyncSlackResponse):
        return unreachable("its answer is not JSON")
    data = response.data if isinstance(response.data, dict) else {}
    code = _words(data.get("error"))
    if response.status_code == 429:
        wait = response.headers.get("Retry-After", "")
        return TryAgain("Slack asked the bot to slow down.", int(wait) if wait.isdecimal() else 5)
    if not code or response.status_code >= 500 or _PASSING_ERRORS.fullmatch(code):
        return unreachable(code or f"HTTP {response.status_code}")
    if method == OPEN_SOCKET:
        return BadToken(
            f"Slack rejected the app token ({code}). Under Basic Information, make an app-level "
            "token with connections:write, and put it in GREENROOM_SLACK__APP_TOKEN."
        )
    if _TOKEN_ERRORS.fullmatch(code):
        return BadToken(
            f"Slack rejected the bot token ({code}). Copy the Bot User OAuth Token from the "
            "app's Install App page into GREENROOM_SLACK__BOT_TOKEN."
        )
    if code == "missing_scope":
        return MissingScope(_words(data.get("needed")) or "a scope")
    return Rejected(code)


def _words(value: object) -> str:
    """Only what looks like one of Slack's codes is repeated, so never a token."""
    return value if isinstance(value, str) and re.fullmatch(r"[\w:.,]{1,200}", value) else ""
