"""The models and the roles, as the operator writes them."""

import re
from collections.abc import Collection, Mapping
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, SecretStr, model_validator

from bot.budget.caps import Dollars
from bot.models.providers import PROVIDERS
from bot.models.settings import ModelSettings

DEFAULT = "default"  # the name of the [model] section
MEDIA_ROLES = ("embedding", "speech", "transcription", "image")
WHISPER = "whisper"  # the server that stands for Whisper on this machine
WHISPER_URL = "local://whisper"
KNOWN_ROLES = ("chat", "worker", "code", "text", "vision", *MEDIA_ROLES)
NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,39}")

# What a server's other models share with the one that is written down.
_OF_THE_SERVER = (
    *("provider", "base_url", "api_key", "format", "cap_field"),
    *("idle_seconds", "region", "login_url"),
)


class PricedModel(ModelSettings):
    input_price: Dollars | None = Field(
        default=None, description="US dollars for a million tokens read. Unset: the list price."
    )
    output_price: Dollars | None = Field(default=None, description="The same, for tokens written.")
    cached_price: Dollars | None = Field(
        default=None, description="The same, for tokens read from the cache. Unset: as input."
    )
    cache_write_price: Dollars | None = Field(
        default=None, description="The same, for tokens put in the cache. Unset: as input."
    )
    voice: str = Field(default="", description="For the `speech` role. Unset: alloy.")
    python: str = Field(
        default="", description="For [local Whisper](media.md): the Python that has its libraries."
    )

    @model_validator(mode="after")
    def _whole_price(self) -> Self:
        needed = (self.input_price, self.output_price)
        prices = (*needed, self.cached_price, self.cache_write_price)
        if None in needed and any(price is not None for price in prices):
            raise ValueError("a price needs both input_price and output_price")
        return self

    @property
    def is_written(self) -> bool:
        return bool(self.provider or self.base_url or self.name)


def _split(written: object) -> object:
    items = written if isinstance(written, list | tuple) else [written]
    if not all(isinstance(item, str) for item in items):
        raise ValueError("write a model such as openai/gpt-5.6-luna, or a list of them")
    names = (name.strip() for item in items for name in str(item).split(","))
    return tuple(dict.fromkeys(normalised(name) for name in names if name))


Chain = Annotated[tuple[str, ...], BeforeValidator(_split), Field(min_length=1)]


def normalised(reference: str) -> str:
    server, slash, name = reference.partition("/")
    return f"{server.lower()}{slash}{name}"


def resolve(
    reference: str, written: Mapping[str, PricedModel], keys: Mapping[str, SecretStr]
) -> PricedModel | None:
    """`reference` is SERVER or SERVER/MODEL, where SERVER is a written model or a provider."""
    server, slash, name = reference.partition("/")
    if slash and not re.fullmatch(r"[!-~]{1,120}", name):
        return None
    if server == WHISPER:
        own = written.get(server, PricedModel())
        if not (own.provider or own.base_url):
            free = {"input_price": 0, "output_price": 0}
            return own.model_copy(update={"base_url": WHISPER_URL, "name": name or own.name} | free)
    if server in written and not name:
        return written[server]
    known = written.get(server) or next((m for m in written.values() if m.provider == server), None)
    if known and server:
        if name and name == known.name:
            return known
        return PricedModel(name=name, **{field: getattr(known, field) for field in _OF_THE_SERVER})
    if server in PROVIDERS:
        return PricedModel(provider=server, name=name, api_key=keys.get(server, SecretStr("")))
    return None


def fault_in_model(name: str, model: PricedModel) -> str:
    if name in (DEFAULT, "reset") or not NAME.fullmatch(name):
        return f"name a model with letters, digits and -, other than {DEFAULT} and reset"
    is_somewhere = model.provider or model.base_url or name == WHISPER
    return "" if is_somewhere else "a model needs its provider or its base_url"


def fault_in_chain(role: str, chain: Collection[str], written: Mapping[str, PricedModel]) -> str:
    import difflib

    if not NAME.fullmatch(role):
        return "name a role with letters, digits and -"
    meant = difflib.get_close_matches(role, KNOWN_ROLES, 1, 0.9)
    meant += [known for known in KNOWN_ROLES if sorted(known) == sorted(role)]
    if meant and meant[0] != role:
        return f"did you mean the role {meant[0]}?"
    for place, reference in enumerate(chain, 1):
        # It is not quoted, because it may be a key in the wrong place.
        model = resolve(reference, written, {})
        if model is None:
            servers = [*written, *PROVIDERS]
            close = difflib.get_close_matches(reference.partition("/")[0], servers, 1, 0.7)
            advice = f"did you mean {close[0]}?" if close else f"choose from {', '.join(servers)}"
            return f"model {place} must be a model's name or PROVIDER/MODEL; {advice}"
        if model.base_url == WHISPER_URL and not (role == "transcription" and model.name):
            return "local Whisper is for transcription, named as in whisper/openai/whisper-small"
        if role in MEDIA_ROLES and not model.name:
            return f"model {place} needs a name, as in openai/MODEL: the usual one is for chat"
    return ""
