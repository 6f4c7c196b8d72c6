"""The most tokens that a request can be. No tokenizer makes more than one token of a byte, be it
of Chinese, digits or base64; and what a provider has already counted needs no guess."""

import functools
import hashlib
import re
from collections.abc import Awaitable, Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

import msgspec

from bot.models.endpoint import Endpoint
from bot.models.exchange import Message, Request

PER_REQUEST = 64  # a chat template's own words
FOR_TOOLS = 600  # the instructions that a provider adds with them
PER_MESSAGE = 12
PER_CALL = 32
PER_IMAGE = 16_384
PER_IMAGE_FOR_4O_MINI = 48_169  # it has 33 times the tokens at a 33rd of the price

# English has over four bytes to a token. Only the persona and the tools are trusted to be prose.
_WORDS = re.compile(rb' ?[A-Z]?[a-z]{2,14}(?=[ .,:;"_])')
_WORD_BYTES_PER_TOKEN = 3

_text_of = attrgetter("text")


class Estimate(NamedTuple):
    tokens: int
    fingerprint: int  # under which this request's real count is kept


async def estimate(
    request: Request, endpoint: Endpoint, counted: Callable[[int], Awaitable[int | None]]
) -> Estimate:
    """`counted` gives the provider's count for an earlier request with that fingerprint."""
    messages = request.messages
    tools = msgspec.json.encode(request.tools) if request.tools else b""
    tokens, prefix = _prefix(endpoint.identity, request.system, tools)
    # The previous request ended just before the newest reply.
    places = range(len(messages) - 1, 0, -1)
    start = next((place for place in places if messages[place].role == "assistant"), 0)
    if known := start and await counted(_fingerprint(prefix, messages[:start])):
        tokens = known
    else:
        start = 0
    tokens += sum(most_tokens(message, endpoint) for message in messages[start:])
    return Estimate(tokens, _fingerprint(prefix, messages))


def most_tokens(message: Message, endpoint: Endpoint) -> int:
    tokens = PER_MESSAGE + byte_count(message.text) + len(message.call_id)
    for call in message.calls:
        tokens += PER_CALL + byte_count(call.id + call.name + call.arguments)
    if message.extras and message.made_by == endpoint.identity:
        tokens += byte_count(str(message.extras))
    if message.images:
        per_image = PER_IMAGE_FOR_4O_MINI if "4o-mini" in endpoint.name else PER_IMAGE
        tokens += len(message.images) * (per_image if endpoint.vision else PER_CALL)
    return tokens


def byte_count(text: str) -> int:
    return len(text) if text.isascii() else len(_bytes(text))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


@functools.lru_cache(64)
def _prefix(model: str, system: str, tools: bytes) -> tuple[int, bytes]:
    text = _bytes(system) + tools
    others = len(_WORDS.sub(b"", text))
    tokens = others + (len(text) - others) // _WORD_BYTES_PER_TOKEN
    tokens += PER_REQUEST + (FOR_TOOLS if tools else 0)
    return tokens, hashlib.blake2b(_bytes(model) + text, digest_size=16).digest()


def _fingerprint(prefix: bytes, messages: Sequence[Message]) -> int:
    """A history only grows or loses its start, so its size and its two ends tell it apart."""
    ends = (messages[0].text, messages[-1].text) if messages else ()
    outline = "\0".join((f"{len(messages)} {sum(map(len, map(_text_of, messages)))}", *ends))
    digest = hashlib.blake2b(prefix + _bytes(outline), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
