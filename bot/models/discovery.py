"""Finding a model to use, and proving that it works."""

import contextlib
import os
import re
from dataclasses import replace

import aiohttp
import msgspec
from yarl import URL

from bot.models import failures
from bot.models.chat_completions import ChatCompletions
from bot.models.endpoint import Endpoint
from bot.models.exchange import Message, ModelError, Request, ToolSchema
from bot.models.providers import CUSTOM, PROVIDERS, SEES_PICTURES, Provider
from bot.models.settings import ModelSettings

__all__ = ["HOW_TO_CONNECT", "Endpoint", "check_model", "find_model", "list_models"]

HOW_TO_CONNECT = (
    "No model is connected yet. Run `greenroom setup`, or do one of these and restart:\n"
    "- Set a provider's key, such as OPENAI_API_KEY, GEMINI_API_KEY or DEEPSEEK_API_KEY.\n"
    "- Start Ollama and pull a model, or set GREENROOM_MODEL__BASE_URL to a compatible server."
)

OLLAMA_PROBE_SECONDS = 1
LIST_SECONDS = 10

# Models that cannot chat, and those that a local Ollama would pass on to its cloud.
_NEVER_CHOSEN = r"embed|rerank|minilm|\bbge-|whisper|\btts\b|dall-e|moderation|[:-]cloud$"


class _Listed(msgspec.Struct):
    id: str


class _Listing(msgspec.Struct):
    data: list[_Listed] | None


async def find_model(settings: ModelSettings, http: aiohttp.ClientSession) -> Endpoint | None:
    """The settings, else a provider's key in the environment, else a local Ollama."""
    if provider := _chosen_provider(settings):
        endpoint = _endpoint(settings, provider)
        if endpoint.name:
            return endpoint
        return _with_first_model(endpoint, await list_models(endpoint, http))
    try:
        endpoint = _endpoint(settings, PROVIDERS["ollama"])
        names = await list_models(endpoint, http, OLLAMA_PROBE_SECONDS)
        return endpoint if endpoint.name else _with_first_model(endpoint, names)
    except ModelError:
        if not settings.name:
            return None
    raise ModelError(
        f"Nothing serves the model {settings.name}. Set GREENROOM_MODEL__PROVIDER or "
        "GREENROOM_MODEL__BASE_URL, or start Ollama."
    )


async def list_models(
    endpoint: Endpoint, http: aiohttp.ClientSession, timeout: float = LIST_SECONDS
) -> list[str]:
    try:
        async with http.get(
            f"{endpoint.base_url}/models",
            headers=endpoint.headers,
            timeout=aiohttp.ClientTimeout(total=timeout),
            allow_redirects=False,
        ) as response:
            if response.status != 200:
                raise await failures.from_response(endpoint, response)
            listing = msgspec.json.decode(await response.read(), type=_Listing)
    except (aiohttp.ClientError, TimeoutError) as error:
        raise failures.from_network(endpoint, error) from None
    except ValueError:
        raise failures.not_an_api(endpoint) from None
    return [model.id for model in listing.data or ()]


async def check_model(endpoint: Endpoint, http: aiohttp.ClientSession) -> str:
    """Make one tiny call. A model list proves too little: some are served without a key."""
    tool = ToolSchema("wait", "Do nothing.", {"type": "object", "properties": {}})
    request = Request("", [tool], [Message("user", "Say OK.")], max_output_tokens=256)
    try:
        await ChatCompletions(endpoint, http).complete(request, lambda _: None)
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


def _chosen_provider(settings: ModelSettings) -> Provider | None:
    rows = PROVIDERS.values()
    if settings.provider:
        return PROVIDERS[settings.provider]
    if settings.base_url:
        return next((row for row in rows if row.key_variable and _is_own(row, settings)), CUSTOM)
    if settings.api_key.get_secret_value():
        raise ModelError(
            "GREENROOM_MODEL__API_KEY is set, but not whose key it is. "
            "Set GREENROOM_MODEL__PROVIDER or GREENROOM_MODEL__BASE_URL."
        )
    keyed = (row for row in rows if os.environ.get(row.key_variable, "").strip())
    return next((row for row in keyed if not row.only_if_named), None)


def _is_own(provider: Provider, settings: ModelSettings) -> bool:
    """Whether requests go to the provider's own address."""
    return settings.base_url in ("", provider.base_url, f"{provider.base_url}/v1")


def _endpoint(settings: ModelSettings, provider: Provider) -> Endpoint:
    key, key_setting = settings.api_key.get_secret_value().strip(), Endpoint.key_setting
    if not key and provider.key_variable and _is_own(provider, settings):
        key, key_setting = _key_from_environment(provider), provider.key_variable
    if not re.fullmatch(r"[!-~]*", key):
        raise ModelError(f"{key_setting} holds a space or an unusual character. Copy it again.")
    usual_url = _ollama_url() if provider is PROVIDERS["ollama"] else provider.base_url
    return Endpoint(
        base_url=settings.base_url or usual_url,
        name=settings.name or provider.default_model,
        api_key=key,
        provider=msgspec.structs.replace(
            provider, cap_field=settings.cap_field or provider.cap_field
        ),
        key_setting=key_setting,
        max_output_tokens=settings.max_output_tokens or provider.default_cap,
        reasoning_effort=settings.reasoning_effort,
        idle_seconds=settings.idle_seconds,
        vision=bool(re.search(SEES_PICTURES, settings.name or provider.default_model))
        if settings.vision is None
        else settings.vision,
        context_tokens=settings.context_tokens or provider.context_tokens,
    )


def _key_from_environment(provider: Provider) -> str:
    variable = provider.key_variable
    key = os.environ.get(variable, "").strip()
    if not key:
        raise ModelError(f"{provider.title} needs a key. Set {variable} or {Endpoint.key_setting}.")
    # OPENAI_BASE_URL and its like mean that the key is another server's, not this provider's.
    url_variable = variable.replace("API_KEY", "BASE_URL")
    elsewhere = os.environ.get(url_variable, "").strip()
    if elsewhere and elsewhere.split("/")[:3] != provider.base_url.split("/")[:3]:
        raise ModelError(
            f"{url_variable} names another server, so {variable} was not used. Set "
            f"GREENROOM_MODEL__BASE_URL and {Endpoint.key_setting} to their values."
        )
    return key


def _ollama_url() -> str:
    """OLLAMA_HOST is also the address Ollama listens on, so any part of it may be missing."""
    host = os.environ.get("OLLAMA_HOST", "").strip()
    has_scheme = "://" in host
    try:
        url = URL(host if has_scheme else f"http://{re.sub(r'^(?=:|$)', '127.0.0.1', host)}")
        if url.host in ("0.0.0.0", "::"):
            url = url.with_host("127.0.0.1")
        if not has_scheme and url.explicit_port is None:
            url = url.with_port(11434)
        return f"{str(url.with_user(None)).rstrip('/').removesuffix('/v1')}/v1"
    except ValueError:
        raise ModelError("OLLAMA_HOST must be an address such as 127.0.0.1:11434.") from None


def _with_first_model(endpoint: Endpoint, names: list[str]) -> Endpoint:
    for name in names:
        if not re.search(_NEVER_CHOSEN, name, re.IGNORECASE):
            return replace(endpoint, name=name)
    raise ModelError(
        f"{endpoint.server} lists no chat model. Install one, or set GREENROOM_MODEL__NAME."
    )
