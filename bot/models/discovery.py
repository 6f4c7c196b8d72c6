"""Finding a model to use, and proving that it works."""

import contextlib
import re
from dataclasses import replace
from pathlib import Path

import aiohttp
import msgspec

from bot.channel import translatable
from bot.models import failures
from bot.models.clients import client_for
from bot.models.endpoint import Endpoint
from bot.models.exchange import Message, ModelError, Request, ToolSchema
from bot.models.providers import PROVIDERS
from bot.models.resolving import chosen_provider, resolve, sees_pictures, signed_in
from bot.models.settings import ModelSettings

__all__ = ["HOW_TO_CONNECT", "Endpoint", "check_model", "find_model", "list_models"]

HOW_TO_CONNECT = translatable(
    "No model is connected yet. Run `greenroom setup`, or do one of these and restart:\n"
    "- Set a provider's key, such as OPENAI_API_KEY, GEMINI_API_KEY or DEEPSEEK_API_KEY.\n"
    "- Start Ollama and pull a model, or set GREENROOM_MODEL__BASE_URL to a compatible server."
)

OLLAMA_PROBE_SECONDS = 1
LIST_SECONDS = 10

# Models that cannot chat, and those that a local Ollama would pass on to its cloud.
_NEVER_CHOSEN = r"embed|rerank|minilm|\bbge-|whisper|\btts\b|dall-e|moderation|[:-]cloud$"


class _Listed(msgspec.Struct, rename="camel"):
    id: str = ""
    slug: str = ""  # ChatGPT
    visibility: str = "list"
    model_id: str = ""  # Bedrock


class _Listing(msgspec.Struct, rename="camel"):
    data: list[_Listed] | msgspec.UnsetType | None = msgspec.UNSET
    models: list[_Listed] | None = None
    model_summaries: list[_Listed] | None = None


async def find_model(settings: ModelSettings, http: aiohttp.ClientSession) -> Endpoint | None:
    """The settings, else a provider's key in the environment, a local Ollama, or a sign-in."""
    if provider := chosen_provider(settings):
        return await _named(resolve(settings, provider, http), settings, http)
    with contextlib.suppress(ModelError):
        endpoint = resolve(settings, PROVIDERS["ollama"], http)
        names = await list_models(endpoint, http, OLLAMA_PROBE_SECONDS)
        return endpoint if endpoint.name else _with_first_model(endpoint, settings, names)
    try:
        signed_in(settings, http)
    except ModelError:
        if not settings.name:
            return None
        raise ModelError(
            f"Nothing serves the model {settings.name}. Set GREENROOM_MODEL__PROVIDER or "
            "GREENROOM_MODEL__BASE_URL, or start Ollama."
        ) from None
    return await _named(resolve(settings, PROVIDERS["chatgpt"], http), settings, http)


async def list_models(
    endpoint: Endpoint, http: aiohttp.ClientSession, timeout: float = LIST_SECONDS
) -> list[str]:
    url = endpoint.provider.models_url or f"{endpoint.base_url}/models"
    signed = await endpoint.signer.sign("GET", url, b"") if endpoint.signer else {}
    try:
        async with http.get(
            url,
            headers=endpoint.headers | signed,
            timeout=aiohttp.ClientTimeout(total=timeout),
            allow_redirects=False,
        ) as response:
            if response.status != 200:
                raise await failures.from_response(endpoint, response)
            return _names_in(await response.read())
    except (aiohttp.ClientError, TimeoutError) as error:
        raise failures.from_network(endpoint, error) from None
    except ValueError:
        raise failures.not_an_api(endpoint) from None


async def check_model(endpoint: Endpoint, http: aiohttp.ClientSession) -> str:
    """Make one tiny call. A model list proves too little: some are served without a key."""
    tool = ToolSchema("wait", "Do nothing.", {"type": "object", "properties": {}})
    request = Request("", [tool], [Message("user", "Say OK.")], max_output_tokens=256)
    try:
        await client_for(endpoint, http, Path()).complete(request, lambda _: None)
    except failures.UnknownModel as error:
        with contextlib.suppress(ModelError):
            if names := await list_models(endpoint, http):
                offers = f"{error} It offers: {', '.join(_closest(endpoint.name, names))}."
                error.args = (offers,)
        raise
    return f"{endpoint.label} answers"


def _closest(wanted: str, names: list[str]) -> list[str]:
    import difflib

    return difflib.get_close_matches(wanted, names, n=5, cutoff=0)


def _names_in(body: bytes) -> list[str]:
    listing = msgspec.json.decode(body, type=_Listing | list[_Listed])
    if listing == _Listing():
        raise ValueError("no list of models")
    if isinstance(listing, _Listing):
        listing = listing.data or listing.models or listing.model_summaries or []
    names = (one.id or one.slug or one.model_id for one in listing if one.visibility == "list")
    return [name for name in names if name]


async def _named(
    endpoint: Endpoint, settings: ModelSettings, http: aiohttp.ClientSession
) -> Endpoint:
    if endpoint.name:
        return endpoint
    return _with_first_model(endpoint, settings, await list_models(endpoint, http))


def _with_first_model(endpoint: Endpoint, settings: ModelSettings, names: list[str]) -> Endpoint:
    # A gateway in front of OpenAI lists many models, in no useful order.
    if not endpoint.owner_only and (usual := PROVIDERS["openai"].default_model) in names:
        names = [usual]
    for name in names:
        if not re.search(_NEVER_CHOSEN, name, re.IGNORECASE):
            return replace(endpoint, name=name, vision=sees_pictures(settings, name))
    raise ModelError(
        f"{endpoint.server} lists no chat model. Install one, or set GREENROOM_MODEL__NAME."
    )
