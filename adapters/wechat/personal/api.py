"""Calls to the iLink server, whose failures mostly come as HTTP 200."""

import base64
import random
from typing import Any

import aiohttp
import msgspec
from yarl import URL

from adapters.wechat.personal import wire
from adapters.wechat.personal.settings import PersonalSettings
from bot.channel import ChannelError, Refused, TryAgain
from bot.channel.network import NETWORK_ERRORS, cannot_reach, cause_of, repeatable

SCAN_AGAIN = "the login has ended; scan again with /wechat login"
_BUSY, _BAD_ARGUMENT, _STALE_TOKEN = -1, -3, -14


class Stale(ChannelError):
    """The login has ended, and only a new scan helps."""


class Declined(ChannelError):
    """The window is closed, the allowance spent or the bot throttled. WeChat does not say which."""


class NoAnswer(TryAgain):
    pass


class Api:
    def __init__(
        self, settings: PersonalSettings, http: aiohttp.ClientSession, base: str, token: str = ""
    ) -> None:
        self.settings = settings
        self.http = http
        self._base = URL(base) / "ilink/bot"
        self._urls: dict[str, URL] = {}
        major, minor, patch = map(int, settings.channel_version.split("."))
        self._app = {
            "iLink-App-Id": "bot",
            "iLink-App-ClientVersion": str(major * 65536 + minor * 256 + patch),
        }
        self._headers = self._app | {
            "Content-Type": "application/json",
            "AuthorizationType": "ilink_bot_token",
        }
        self._always: dict[str, Any] = {}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
            about = {"channel_version": settings.channel_version, "bot_agent": "Greenroom"}
            self._always["base_info"] = about

    async def post(
        self, name: str, body: dict[str, Any], timeout: float = 0, **query: str
    ) -> dict[str, Any]:
        url = self._urls.get(name) or self._urls.setdefault(name, self._base / name)
        uin = base64.b64encode(b"%d" % random.getrandbits(32)).decode()
        return await self._request(
            "POST",
            url.with_query(query) if query else url,
            self._headers | {"X-WECHAT-UIN": uin},
            msgspec.json.encode(body | self._always),
            timeout or self.settings.timeout,
        )

    async def get(self, name: str, timeout: float, **query: str) -> dict[str, Any]:
        url = (self._base / name).with_query(query)
        return await self._request("GET", url, self._app, None, timeout)

    async def _request(
        self, method: str, url: URL, headers: dict[str, str], body: bytes | None, timeout: float
    ) -> dict[str, Any]:
        try:
            async with self.http.request(
                method,
                url,
                data=body,
                headers=headers,
                timeout=aiohttp.ClientTimeout(total=timeout),
                allow_redirects=False,
            ) as response:
                payload = await response.read()
        except NETWORK_ERRORS as error:
            raise unreachable(url, error) from None
        if response.status != 200:
            kind = Refused if response.status in (400, 413) else TryAgain
            raise kind(f"{url.host} answered with HTTP {response.status}.")
        return _checked(url, payload)


def unreachable(url: URL, error: Exception) -> TryAgain:
    kind = NoAnswer if isinstance(error, TimeoutError) else TryAgain
    return kind(cannot_reach(str(url.host), "wechat", cause_of(error)))


def _checked(url: URL, payload: bytes) -> dict[str, Any]:
    try:
        answer = wire.decode(payload.decode(errors="replace"))
    except ValueError:
        answer = None
    if not isinstance(answer, dict):
        raise TryAgain(f"The answer from {url.host} did not come from an iLink server.")
    codes = answer.get("ret"), answer.get("errcode")
    if not (code := codes[0] or codes[1]):
        return answer
    if _STALE_TOKEN in codes:
        raise Stale(SCAN_AGAIN)
    kind = TryAgain if code == _BUSY else Refused if code == _BAD_ARGUMENT else Declined
    detail = repeatable(f"{code} {answer.get('errmsg', '')}")
    raise kind(f"WeChat refused the request ({detail}).")
