"""From one model's settings and the environment to an Endpoint, without asking any server."""

import os
import re
from urllib.parse import urlsplit

import aiohttp
from msgspec.structs import replace
from yarl import URL

from bot.models.endpoint import MESSAGES_CAP, Endpoint, Signer
from bot.models.exchange import ModelError
from bot.models.providers import CUSTOM, PROVIDERS, SEES_PICTURES, Format, Provider
from bot.models.settings import ModelSettings, web_address

OLLAMA_PORT = 11434

_BEDROCK_HOST = r"https://bedrock-(?:runtime|mantle)\.([a-z0-9-]+)\.(?:amazonaws\.com|api\.aws)/"


def chosen_provider(settings: ModelSettings) -> Provider | None:
    if settings.provider:
        return PROVIDERS[settings.provider]
    if settings.base_url:
        return _provider_at(settings.base_url)
    if settings.api_key.get_secret_value():
        raise ModelError(
            "GREENROOM_MODEL__API_KEY is set, but not whose key it is. "
            "Set GREENROOM_MODEL__PROVIDER or GREENROOM_MODEL__BASE_URL."
        )
    keyed = (row for row in PROVIDERS.values() if _variable(row.key_variable))
    return next((row for row in keyed if not row.only_if_named), None)


def resolve(settings: ModelSettings, provider: Provider, http: aiohttp.ClientSession) -> Endpoint:
    """Its name is empty if the server has to be asked."""
    provider, base_url, key, key_setting = _address_and_key(settings, provider)
    if not re.fullmatch(r"[!-~]*", key):
        raise ModelError(f"{key_setting} holds a space or an unusual character. Copy it again.")
    name, signer, region = settings.name or provider.default_model, None, ""
    if provider.owner_only:
        key, signer = "", signed_in(settings, http)
    elif provider.id == "bedrock":
        region, signer = _aws(settings, has_key=bool(key))
    format = settings.format or _usual_format(provider, base_url, name)
    cap = provider.default_cap or (MESSAGES_CAP if format == "messages" else None)
    if not provider.owner_only:
        cap = settings.max_output_tokens or cap
    cap_field = settings.cap_field or provider.cap_field
    models_url = provider.models_url if base_url in ("", provider.base_url) else ""
    return Endpoint(
        base_url=base_url or _usual_url(provider, format).replace("{region}", region),
        name=name,
        api_key=key,
        provider=replace(
            provider, cap_field=cap_field, models_url=models_url.format(region=region)
        ),
        key_setting=key_setting,
        max_output_tokens=cap,
        reasoning_effort=settings.reasoning_effort,
        idle_seconds=settings.idle_seconds,
        format=format,
        text_tools=settings.tools == "text",
        context_tokens=settings.context_tokens or _usual_context(provider),
        signer=signer,
        vision=sees_pictures(settings, name),
    )


def sees_pictures(settings: ModelSettings, name: str) -> bool:
    return bool(re.search(SEES_PICTURES, name)) if settings.vision is None else settings.vision


def signed_in(settings: ModelSettings, http: aiohttp.ClientSession) -> Signer:
    from bot.models.auth.login import Login
    from bot.settings.sources import find_data_dir

    login = Login(find_data_dir(), settings.login_url, http)
    login.require()
    return login


def _address_and_key(settings: ModelSettings, provider: Provider) -> tuple[Provider, str, str, str]:
    """Also who turns out to be there, and where the key came from.

    A key from the environment goes only to the address that the environment means it for.
    """
    key = settings.api_key.get_secret_value().strip()
    if key or not provider.key_variable:
        return provider, settings.base_url, key, Endpoint.key_setting
    redirected = _redirected(provider)
    base_url = settings.base_url or redirected
    if redirected and base_url == redirected:
        # Many servers borrow OpenAI's variables.
        there = _provider_at(base_url) if provider.id == "openai" else provider
        return there, base_url, _key_from_environment(provider), provider.key_variable
    if not _is_own(provider, base_url):
        return provider, base_url, "", Endpoint.key_setting
    if redirected:
        raise ModelError(
            f"{_url_variable(provider)} names another server, so {provider.key_variable} was not "
            f"sent to {provider.title}. Unset it, or set {Endpoint.key_setting}."
        )
    return provider, base_url, _key_from_environment(provider), provider.key_variable


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _provider_at(base_url: str) -> Provider:
    if urlsplit(base_url).port == OLLAMA_PORT:
        return PROVIDERS["ollama"]
    hosted = (row for row in PROVIDERS.values() if row.key_variable)
    return next((row for row in hosted if _is_own(row, base_url)), CUSTOM)


def _is_own(provider: Provider, base_url: str) -> bool:
    """Whether requests go to the provider's own address."""
    if provider.id == "bedrock" and re.match(_BEDROCK_HOST, base_url):
        return True
    return base_url in ("", provider.base_url, f"{provider.base_url}/v1")


def _redirected(provider: Provider) -> str:
    """OPENAI_BASE_URL and its like mean that the key is another server's, not this provider's."""
    if not provider.key_variable.endswith("_API_KEY"):
        return ""
    try:
        address = web_address(_variable(_url_variable(provider)))
    except ValueError as error:
        raise ModelError(f"{_url_variable(provider)} {error}.") from None
    if not address or urlsplit(address)[:2] == urlsplit(provider.base_url)[:2]:
        return ""
    # Each official package has its own idea of what follows the address.
    return address.removesuffix(provider.url_suffix) + provider.url_suffix


def _url_variable(provider: Provider) -> str:
    return provider.key_variable.replace("API_KEY", "BASE_URL")


def _key_from_environment(provider: Provider) -> str:
    key = _variable(provider.key_variable)
    if not key and provider.id != "bedrock":
        raise ModelError(
            f"{provider.title} needs a key. Set {provider.key_variable} or {Endpoint.key_setting}."
        )
    return key


def _aws(settings: ModelSettings, *, has_key: bool) -> tuple[str, Signer | None]:
    in_url = re.match(_BEDROCK_HOST, settings.base_url)
    region = in_url[1] if in_url else settings.region
    region = region or _variable("AWS_REGION") or _variable("AWS_DEFAULT_REGION")
    signer = None
    if not has_key:
        try:
            from bot.models.auth.aws import AwsSigner
        except ImportError:
            raise ModelError(
                "Bedrock needs an API key in AWS_BEARER_TOKEN_BEDROCK. "
                "For IAM credentials instead, run: pip install 'greenroom[bedrock]'"
            ) from None
        signer = AwsSigner(region)
        region = signer.region = signer.region or "us-east-1"
    if not re.fullmatch(r"[a-z0-9-]*", region):
        raise ModelError("The AWS region must be a name such as us-east-1.")
    return region or "us-east-1", signer


def _usual_format(provider: Provider, base_url: str, name: str) -> Format:
    if provider.id == "bedrock" and "claude" in name:
        return "messages"
    if provider.id == "openai" and not _is_own(provider, base_url):
        return "chat"  # every server that stands in for OpenAI speaks it, and few speak Responses
    return provider.format


def _usual_url(provider: Provider, format: Format) -> str:
    if provider.id == "ollama":
        return _ollama_url()
    if provider.id == "bedrock" and format == "messages":
        return provider.base_url.replace("/openai/", "/anthropic/")
    return provider.base_url


def _usual_context(provider: Provider) -> int | None:
    if provider.id == "ollama" and (length := _variable("OLLAMA_CONTEXT_LENGTH")).isdecimal():
        return int(length) or provider.context_tokens
    return provider.context_tokens


def _ollama_url() -> str:
    """OLLAMA_HOST is also the address Ollama listens on, so any part of it may be missing."""
    host = os.environ.get("OLLAMA_HOST", "").strip()
    has_scheme = "://" in host
    try:
        url = URL(host if has_scheme else f"http://{re.sub(r'^(?=:|$)', '127.0.0.1', host)}")
        if url.host in ("0.0.0.0", "::"):
            url = url.with_host("127.0.0.1")
        if not has_scheme and url.explicit_port is None:
            url = url.with_port(OLLAMA_PORT)
        return f"{str(url.with_user(None)).rstrip('/').removesuffix('/v1')}/v1"
    except ValueError:
        raise ModelError("OLLAMA_HOST must be an address such as 127.0.0.1:11434.") from None
