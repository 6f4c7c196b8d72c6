"""Carries PTB's requests over the bot's aiohttp client."""

import functools
import json
from typing import Any

import aiohttp
import msgspec
from telegram.error import NetworkError, TelegramError
from telegram.request import BaseRequest, RequestData
from yarl import URL

from bot.channel.network import NETWORK_ERRORS, cause_of

_JSON_HEADERS = {"Content-Type": "application/json"}


def decode_json(payload: bytes) -> Any:
    try:
        return msgspec.json.decode(payload)
    except ValueError:
        # Half a surrogate pair in one message must not make a whole batch unreadable.
        lenient = json.loads(payload.decode(errors="replace"))
        return json.loads(json.dumps(lenient, ensure_ascii=False).encode(errors="replace"))


class AiohttpRequest(BaseRequest):
    """Posts below `base`, taking only the method's name from the URL that PTB builds."""

    def __init__(self, http: aiohttp.ClientSession, base: URL) -> None:
        self._http = http
        self._url_for = functools.cache(lambda url: base / url.rpartition("/")[2])

    @property
    def read_timeout(self) -> None:
        """Every call brings its own."""

    async def initialize(self) -> None:
        """The client belongs to the host."""

    async def shutdown(self) -> None:
        """The client belongs to the host."""

    async def do_request(
        self,
        url: str,
        method: str,
        request_data: RequestData | None = None,
        read_timeout: Any = None,
        write_timeout: Any = None,
        connect_timeout: Any = None,
        pool_timeout: Any = None,
    ) -> tuple[int, bytes]:
        assert request_data is not None  # downloads are streamed, which PTB cannot do
        upload = request_data.contains_files
        body = _form(request_data) if upload else msgspec.json.encode(request_data.parameters)
        try:
            async with self._http.post(
                self._url_for(url),
                data=body,
                headers=None if upload else _JSON_HEADERS,
                timeout=aiohttp.ClientTimeout(total=read_timeout),
                allow_redirects=False,
            ) as response:
                return response.status, await response.read()
        except NETWORK_ERRORS as error:
            raise NetworkError(cause_of(error)) from None

    @staticmethod
    def parse_json_payload(payload: bytes) -> dict[str, Any]:
        try:
            answer = decode_json(payload)
        except ValueError:
            answer = None
        if not isinstance(answer, dict) or not ("result" in answer or "description" in answer):
            raise TelegramError("the answer did not come from a Bot API server")
        return answer


def _form(request_data: RequestData) -> aiohttp.FormData:
    # Quoting would turn a Chinese file name into percent signs.
    form = aiohttp.FormData(request_data.json_parameters, quote_fields=False)
    for field, (name, content, media_type) in request_data.multipart_data.items():
        form.add_field(field, content, filename=name, content_type=media_type)
    return form
