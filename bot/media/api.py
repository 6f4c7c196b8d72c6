"""One call to a server's OpenAI-style audio or image API."""

import re
from typing import Any, TypeVar

import aiohttp
import msgspec

from bot.language import tr
from bot.media.errors import MediaError
from bot.models import failures
from bot.models.endpoint import Endpoint
from bot.models.exchange import Usage
from bot.roles.link import NoModel

T = TypeVar("T")

LARGEST_ANSWER = 50_000_000
MOST_TOKENS = 100_000_000  # no call has so many
TOKENS_PER_SECOND = 32  # of sound, as the price list counts it

_AGAINST_THE_RULES = re.compile(r"safety system|moderation|content.policy", re.IGNORECASE)


class Counted(msgspec.Struct):
    """A provider's `usage`."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    seconds: float | None = None

    def as_usage(self) -> Usage | None:
        read = self.input_tokens or (self.seconds or 0) * TOKENS_PER_SECOND
        written = self.output_tokens or 0
        is_credible = 0 < read < MOST_TOKENS and 0 <= written < MOST_TOKENS
        return Usage(round(read), written) if is_credible else None


async def post(http: aiohttp.ClientSession, endpoint: Endpoint, path: str, **body: Any) -> bytes:
    """Work that the provider may have done, and billed, ends in a MediaError."""
    accepted = False
    try:
        async with http.post(
            f"{endpoint.base_url}/{path}",
            headers=endpoint.headers,
            timeout=aiohttp.ClientTimeout(total=endpoint.idle_seconds, sock_connect=15),
            allow_redirects=False,
            **body,
        ) as response:
            if accepted := response.status == 200:
                return await read_whole(response)
            refusal = await failures.from_response(endpoint, response)
    except (aiohttp.ClientError, TimeoutError) as error:
        # aiohttp's own kinds of time-out strike before anything is sent.
        if accepted or not isinstance(error, aiohttp.ClientError):
            raise MediaError(tr("The model did not finish.")) from None
        raise failures.from_network(endpoint, error) from None
    if response.status == 400 and _AGAINST_THE_RULES.search(str(refusal)):
        raise NoModel(tr("The provider's content rules do not allow that."))
    raise refusal


async def read_whole(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    async for piece in response.content.iter_any():
        body += piece
        if len(body) > LARGEST_ANSWER:
            raise unusable()
    return bytes(body)


def decoded(body: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(body, type=kind, strict=False)  # a number may come as text
    except (ValueError, RecursionError):
        raise unusable() from None


def unusable() -> MediaError:
    return MediaError(tr("The model's answer was not usable."))
