"""How many tokens a request is: at most, to reserve, and most likely, where nobody counted.

No tokenizer makes more than one token of a byte, be it of Chinese, digits or base64; and what a
provider has already counted needs no guess.
"""

import hashlib
import re
import string
from collections.abc import Awaitable, Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

from bot.models.endpoint import Endpoint
from bot.models.exchange import Message, Request, ToolSchema
from bot.models.surrogates import encode_json

PER_REQUEST = 64  # a chat template's own words
FOR_TOOLS = 600  # the instructions that a provider adds with them
PER_MESSAGE = 12
PER_CALL = 32
PER_IMAGE = 16_384
PER_IMAGE_FOR_4O_MINI = 48_169  # it has 33 times the tokens at a 33rd of the price
PER_NOTE = 96  # in place of a picture
LIKELY_PER_MESSAGE = 5
LIKELY_PER_IMAGE = 1500
MAX_CACHED_PREFIXES = 64

# English has over four bytes to a token. Only the persona and the tools are trusted to be prose.
_WORDS = re.compile(rb' ?[A-Z]?[a-z]{2,14}(?=[ .,:;"_])')
_WORD_BYTES_PER_TOKEN = 3

# What a byte usually costs, in twelfths of a token. A Chinese character has three of the others.
_TWELFTHS = {string.ascii_lowercase + " ": 3, string.digits + string.ascii_uppercase: 12}
_OTHER_ASCII, _NOT_ASCII = 7, 4
_WEIGHTS = bytes(
    next((weight for kind, weight in _TWELFTHS.items() if chr(byte) in kind), _OTHER_ASCII)
    for byte in range(128)
).ljust(256, bytes([_NOT_ASCII]))
_EACH_WEIGHT = set(_WEIGHTS)

_text_of = attrgetter("text")


class _Prefix(NamedTuple):
    tools: list[ToolSchema]
    most: int
    likely: int
    digest: bytes


_prefixes: dict[tuple[str, str], _Prefix] = {}  # by model and system prompt


class Estimate(NamedTuple):
    most: int
    fingerprint: int  # under which this request's real count is kept
    likely_prefix: int  # the system prompt and the tools
    counted: int  # by the provider: the prefix and the messages before `rest`; or 0
    rest: Sequence[Message]

    def likely(self, endpoint: Endpoint) -> int:
        text = "".join([_all_text(message, endpoint) for message in self.rest])
        images = sum(len(message.images) for message in self.rest) if endpoint.vision else 0
        fixed = LIKELY_PER_MESSAGE * len(self.rest) + LIKELY_PER_IMAGE * images
        return (self.counted or self.likely_prefix) + fixed + likely_tokens(text)


async def estimate(
    request: Request, endpoint: Endpoint, counted: Callable[[int], Awaitable[int | None]]
) -> Estimate:
    """`counted` gives the provider's count for an earlier request with that fingerprint."""
    messages = request.messages
    _, most, likely, digest = _prefix(request, endpoint)
    # The previous request ended just before the newest reply.
    start = max(len(messages) - 1, 0)
    while start and messages[start].role != "assistant":
        start -= 1
    earlier, rest = messages[:start], messages[start:]
    earlier_size = _size(earlier)
    fingerprint = _fingerprint(digest, messages, earlier_size + _size(rest))
    if known := start and await counted(_fingerprint(digest, earlier, earlier_size)):
        most = known
    else:
        rest = messages
    for message in rest:
        most += most_tokens(message, endpoint)
    return Estimate(most, fingerprint, likely, known or 0, rest)


def most_tokens(message: Message, endpoint: Endpoint) -> int:
    tokens = PER_MESSAGE + byte_count(message.text) + len(message.call_id)
    for call in message.calls:
        tokens += PER_CALL + byte_count(call.id + call.name + call.arguments)
    if message.extras and message.made_by == endpoint.identity:
        tokens += byte_count(str(message.extras))
    if message.images:
        per_image = PER_IMAGE_FOR_4O_MINI if "4o-mini" in endpoint.name else PER_IMAGE
        tokens += len(message.images) * (per_image if endpoint.vision else PER_NOTE)
    return tokens


def likely_tokens(text: str) -> int:
    weights = _bytes(text).translate(_WEIGHTS)
    return -(-sum(weight * weights.count(weight) for weight in _EACH_WEIGHT) // 12)


def byte_count(text: str) -> int:
    return len(text) if text.isascii() else len(_bytes(text))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _all_text(message: Message, endpoint: Endpoint) -> str:
    text = message.text
    for call in message.calls:
        text += call.name + call.arguments
    # Templates keep only the reasoning that led to a call.
    if message.calls and message.extras and message.made_by == endpoint.identity:
        text += str(message.extras)
    return text


def _prefix(request: Request, endpoint: Endpoint) -> _Prefix:
    key, tools = (endpoint.identity, request.system), list(request.tools)
    known = _prefixes.get(key)
    if known is None or known.tools != tools:
        if len(_prefixes) == MAX_CACHED_PREFIXES:
            _prefixes.clear()
        text = request.system + (encode_json(tools).decode() if tools else "")
        data = _bytes(text)
        others = len(_WORDS.sub(b"", data))
        most = others + (len(data) - others) // _WORD_BYTES_PER_TOKEN
        most += PER_REQUEST + (FOR_TOOLS if tools else 0)
        digest = hashlib.blake2b(_bytes(endpoint.identity) + data, digest_size=16).digest()
        known = _prefixes[key] = _Prefix(tools, most, likely_tokens(text) + PER_REQUEST, digest)
    return known


def _size(messages: Sequence[Message]) -> int:
    return sum(map(len, map(_text_of, messages)))


def _fingerprint(prefix: bytes, messages: Sequence[Message], size: int) -> int:
    """A history only grows or loses its start, so its size and its two ends tell it apart."""
    first, last = (messages[0].text, messages[-1].text) if messages else ("", "")
    outline = _bytes(f"{len(messages)} {size}\0{first}\0{last}")
    return int.from_bytes(hashlib.blake2b(prefix + outline, digest_size=8).digest(), signed=True)
