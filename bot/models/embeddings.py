"""One call to an OpenAI-style /embeddings endpoint."""

import math
from collections.abc import Sequence

import aiohttp
import msgspec

from bot.models import failures
from bot.models.endpoint import Endpoint
from bot.models.exchange import ModelError, Usage

MAX_REPLY_BYTES = 16 * 1024 * 1024

_TIMEOUT = aiohttp.ClientTimeout(total=60, sock_connect=15)


class _Embedding(msgspec.Struct):
    embedding: list[float]
    index: int | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    total_tokens: int | None = None


class _Reply(msgspec.Struct):
    data: list[_Embedding]
    usage: _Usage | None = None


async def embed(
    endpoint: Endpoint, http: aiohttp.ClientSession, texts: Sequence[str]
) -> tuple[list[list[float]], Usage | None]:
    """A vector of length 1 for each text."""
    url = f"{endpoint.base_url}/embeddings"
    body = msgspec.json.encode({"model": endpoint.name, "input": texts})
    headers = {**endpoint.headers, "Content-Type": "application/json"}
    if endpoint.signer:
        headers |= await endpoint.signer.sign("POST", url, body)
    received = bytearray()
    try:
        async with http.post(
            url, data=body, headers=headers, timeout=_TIMEOUT, allow_redirects=False
        ) as response:
            if response.status != 200:
                raise await failures.from_response(endpoint, response)
            while piece := await response.content.read(MAX_REPLY_BYTES - len(received)):
                received += piece
        reply = msgspec.json.decode(received, type=_Reply)
    except (aiohttp.ClientError, TimeoutError) as error:
        raise failures.from_network(endpoint, error) from None
    except (ValueError, RecursionError):
        raise failures.not_an_api(endpoint) from None
    vectors = [one.embedding for one in sorted(reply.data, key=lambda one: one.index or 0)]
    lengths = [math.hypot(*vector) for vector in vectors]
    is_whole = len(vectors) == len(texts) and len(set(map(len, vectors))) == 1
    if not (is_whole and all(0 < length < math.inf for length in lengths)):
        raise ModelError(f"{endpoint.label} gave no usable vectors. Is it an embedding model?")
    tokens = (reply.usage.prompt_tokens or reply.usage.total_tokens or 0) if reply.usage else 0
    units = [[x / length for x in vector] for vector, length in zip(vectors, lengths, strict=True)]
    return units, Usage(tokens, 0) if tokens > 0 else None
