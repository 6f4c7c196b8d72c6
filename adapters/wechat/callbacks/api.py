"""API calls behind an access token, failing with the contract's errors and never with a secret.

wechatpy's own client blocks, and ignores both time-outs and the address it is given.
"""

import asyncio
import contextlib
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import aiohttp
import msgspec
from yarl import URL

from adapters.wechat.callbacks.errors import (
    STALE_TOKEN,
    Declined,
    Misconfigured,
    Unavailable,
    error_for,
)
from adapters.wechat.callbacks.settings import CallbackSettings
from bot.channel import Refused
from bot.channel.files import form_name
from bot.channel.network import (
    NETWORK_ERRORS,
    cannot_reach,
    cause_of,
    is_within,
    repeatable,
    transfer_timeout,
)

_MEDIA_HOSTS = ("*.qpic.cn", "*.qq.com")

Json = dict[str, Any]
T = TypeVar("T")


@dataclass(frozen=True)
class Account:
    platform: str  # as people call it
    section: str  # in the settings
    id_setting: str
    id: str
    token_path: str
    token_query: dict[str, str] | None = None
    token_body: Json | None = None

    def variable(self, setting: str) -> str:
        return f"GREENROOM_{self.section}__{setting}".upper()


def recipient(chat: str) -> str:
    """`touser` also takes "@all" and lists, which would show one person's reply to others."""
    if not re.fullmatch(r"\w[\w.@/-]*", chat):
        raise Refused(f"{chat!r} is not one person's id.")
    return chat


class Api:
    def __init__(
        self,
        account: Account,
        settings: CallbackSettings,
        http: aiohttp.ClientSession,
        hide: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.account = account
        self.failed = asyncio.Event()  # set when the API turns out to be unavailable
        self._base = URL(settings.api_url) / "cgi-bin"
        self._secret = settings.secret.get_secret_value()
        self._http = http
        self._hide = hide
        self._timeout = aiohttp.ClientTimeout(total=settings.timeout)
        self._transfer_timeout = transfer_timeout(settings.timeout)
        self._token, self._renew_at = "", 0.0
        self._renewing = asyncio.Lock()

    async def call(self, path: str, body: Json | None = None, **query: str) -> Json:
        return await self._authorized(lambda token: self._request(path, query | token, body))

    async def upload(self, kind: str, name: str, content: bytes) -> str:
        """Returns the media id."""

        async def attempt(token: dict[str, str]) -> Json:
            form = aiohttp.FormData(quote_fields=False)  # or a Chinese name turns to percent signs
            form.add_field("media", content, filename=form_name(name))
            url = (self._base / "media/upload").with_query(token | {"type": kind})
            timeout = self._transfer_timeout
            return await self._read(
                await self._http.post(url, data=form, timeout=timeout, allow_redirects=False)
            )

        return str((await self._authorized(attempt))["media_id"])

    async def download(self, ref: str) -> AsyncIterator[bytes]:
        """`ref` is a media id, or an address that the platform gave."""
        with self._guarded():
            if "://" in ref:
                response = await self._open_link(ref)
            else:
                response = await self._authorized(lambda token: self._open_media(ref, token))
            async with response:
                async for chunk in response.content.iter_any():
                    yield chunk

    async def access_token(self) -> str:
        async with self._renewing:
            if time.time() >= self._renew_at:
                granted = await self._ask_for_token()
                if "access_token" not in granted:
                    raise self._unreachable("the answer held no access token")
                self._token = granted["access_token"]
                self._renew_at = time.time() + granted["expires_in"] * 0.98
                self._hide(self._token)
            return self._token

    async def _ask_for_token(self) -> Json:
        account = self.account
        try:
            return await self._request(account.token_path, account.token_query, account.token_body)
        except Declined as error:
            raise Misconfigured(
                f"{account.platform} rejected the credentials ({error.code}). Copy them again into "
                f"{account.variable(account.id_setting)} and {account.variable('secret')}."
            ) from None

    async def _authorized(self, attempt: Callable[[dict[str, str]], Awaitable[T]]) -> T:
        with self._guarded():
            for _ in range(2):
                token = await self.access_token()
                try:
                    return await attempt({"access_token": token})
                except Declined as error:
                    if error.code not in STALE_TOKEN:
                        raise
                    if token == self._token:
                        self._renew_at = 0
            raise Unavailable(
                f"{self.account.platform} rejects each new access token. "
                "Stop any other program that uses this secret."
            )

    async def _request(self, path: str, query: dict[str, str] | None, body: Json | None) -> Json:
        with self._guarded():
            response = await self._http.request(
                "GET" if body is None else "POST",
                (self._base / path).with_query(query),
                # WeChat shows \\u escapes as they are, and msgspec writes none.
                data=None if body is None else msgspec.json.encode(body),
                headers={"Content-Type": "application/json"},
                timeout=self._timeout,
                allow_redirects=False,
            )
            return await self._read(response)

    async def _open_media(self, media_id: str, token: dict[str, str]) -> aiohttp.ClientResponse:
        url = (self._base / "media/get").with_query(token | {"media_id": media_id})
        response = await self._http.get(url, timeout=self._transfer_timeout, allow_redirects=False)
        # The type does not tell an error from a person's own JSON file.
        if response.status == 200 and "Content-Disposition" in response.headers:
            return response
        return await self._open_link((await self._read(response)).get("video_url", ""))

    async def _open_link(self, link: str) -> aiohttp.ClientResponse:
        if not is_within(link, (*_MEDIA_HOSTS, str(self._base)), schemes=("http", "https")):
            raise Refused(f"{self.account.platform} gave no address of its own for the file.")
        response = await self._http.get(link, timeout=self._transfer_timeout, allow_redirects=False)
        if response.status != 200:
            response.release()
            raise self._unreachable(f"HTTP {response.status}")
        return response

    async def _read(self, response: aiohttp.ClientResponse) -> Json:
        async with response:
            if response.status != 200:
                raise self._unreachable(f"HTTP {response.status}")
            try:
                answer = msgspec.json.decode(await response.read(), type=Json)
            except ValueError:
                raise self._unreachable("the answer did not come from its API") from None
        if code := answer.get("errcode"):
            detail = repeatable(str(answer.get("errmsg", "")), self._secret, self._token)
            raise error_for(self.account.platform, code, detail)
        return answer

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except NETWORK_ERRORS as error:
            self.failed.set()
            raise self._unreachable(cause_of(error)) from None
        except Unavailable:
            self.failed.set()
            raise

    def _unreachable(self, cause: str) -> Unavailable:
        return Unavailable(cannot_reach(self.account.platform, self.account.section, cause))
