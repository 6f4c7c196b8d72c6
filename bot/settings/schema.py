"""The core settings, and the sections that other parts declare."""

import difflib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import cached_property
from pathlib import Path
from typing import Literal, Self, get_args, get_origin
from urllib.parse import quote, unquote
from zoneinfo import ZoneInfo, available_timezones

from pydantic import BaseModel, Field, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource

from bot.budget.caps import Caps
from bot.channel import Channel
from bot.chat.limits import LimitSettings
from bot.models.providers import PROVIDERS
from bot.roles.settings import DEFAULT, Chain, PricedModel, resolve
from bot.settings.channels import installed_channels
from bot.settings.sources import GROUPS, Key, variable
from bot.web.settings import WebSettings
from sandbox.settings import SandboxSettings

HIDDEN = "(hidden)"

_URL_PASSWORDS = (
    re.compile(r"(://[^/:]*:)(.+)(?=@)"),
    re.compile(r"([?&][\w-]*(?:password|key|token|secret)=)([^&]+)", re.IGNORECASE),
)


@dataclass(frozen=True)
class ConfiguredChannel:
    adapter: type[Channel]
    settings: BaseModel


class Settings(BaseSettings):
    data_dir: Path = Field(description="The folder for the database, workspaces and logs.")
    database_url: SecretStr | None = Field(
        None, description="A SQLAlchemy URL. Unset: SQLite, as `greenroom.db` in the data folder."
    )
    timezone: str | None = Field(
        None, description="An IANA name such as `Europe/Lisbon`. Unset: the host's."
    )
    admins: frozenset[str] = Field(
        frozenset(), description="Comma-separated, as `telegram:42`. In TOML, also a list."
    )
    owners: frozenset[str] = Field(
        frozenset(), description="Who is the operator in chat apps, and may use their sign-in."
    )
    access: Literal["invite", "open"] = Field(
        "invite", description="Whether an admin must let each new person in."
    )
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = Field(
        "INFO", description="The least severe messages that are logged."
    )
    model: PricedModel = Field(default_factory=PricedModel)
    models: dict[str, PricedModel] = Field(
        {}, description="A further model, with the same settings as `GREENROOM_MODEL__*`."
    )
    roles: dict[str, Chain] = Field(
        {}, description="A role's models in order, comma-separated. See [roles](roles.md)."
    )
    provider_keys: dict[str, SecretStr] = Field(
        {}, description="A provider's key, as `greenroom set-key` saves it."
    )
    budgets: dict[str, Caps] = Field(
        {},
        description="A cap beside the per-member ones. See [budgets](budgets.md).",
    )
    limits: LimitSettings = Field(default_factory=LimitSettings.model_construct)
    sandbox: SandboxSettings = Field(default_factory=SandboxSettings)
    web: WebSettings = Field(default_factory=WebSettings.model_construct)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # The stock sources forget where a value came from, and an error must say.
        return (init_settings,)

    @field_validator("database_url")
    @classmethod
    def _is_a_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not re.match(r"[\w+]+://", url.get_secret_value()):
            raise ValueError("write it as a URL, such as sqlite:////srv/greenroom.db")
        return url

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str | None) -> str | None:
        if name is None or _named_zone(name):
            return name
        zones = {zone.rpartition("/")[2].lower(): zone for zone in sorted(available_timezones())}
        close = difflib.get_close_matches(name.rpartition("/")[2].lower(), zones, 1, 0.8)
        example = zones[close[0]] if close else "Europe/Lisbon"
        raise ValueError(f"there is no such time zone; use a name such as {example}")

    @field_validator("admins", "owners", mode="before")
    @classmethod
    def _split_people(cls, written: object) -> frozenset[str]:
        items = written if isinstance(written, list | set | frozenset) else [written]
        names = (name.strip() for item in items for name in str(item).split(","))
        return frozenset(_person(name) for name in names if name)

    @field_validator("access", mode="before")
    @classmethod
    def _lower_case(cls, written: object) -> str:
        return str(written).lower()

    @field_validator("log_level", mode="before")
    @classmethod
    def _upper_case(cls, written: object) -> str:
        return str(written).upper()

    @model_validator(mode="after")
    def _share_keys(self) -> Self:
        """A key that is written once serves each of that provider's models at the same address."""
        for model in self.written_models.values():
            if not model.api_key and not model.base_url:
                model.api_key = self._saved_keys.get(model.provider, model.api_key)
            same = (model.provider, model.base_url) == (self.model.provider, self.model.base_url)
            if not model.api_key and same:
                model.api_key = self.model.api_key
        return self

    @property
    def written_models(self) -> dict[str, PricedModel]:
        return {DEFAULT: self.model, **self.models}

    @property
    def chains(self) -> dict[str, tuple[str, ...]]:
        """The roles as written, and chat, which [model] leads unless it is placed elsewhere."""
        chat = self.roles.get("chat", ())
        if DEFAULT not in chat and (self.model.is_written or not chat):
            chat = (DEFAULT, *chat)
        return {"chat": chat} | {r: chain for r, chain in self.roles.items() if r != "chat"}

    def model_called(self, reference: str) -> PricedModel | None:
        return resolve(reference, self.written_models, self._saved_keys)

    @property
    def _saved_keys(self) -> dict[str, SecretStr]:
        """As everywhere, the environment wins."""
        return {name: key for name, key in self.provider_keys.items() if not usual_key(name)}

    @cached_property
    def channels(self) -> dict[str, ConfiguredChannel]:
        """Filled by `load_settings`: which sections exist depends on what is installed."""
        return {}

    @property
    def database_url_or_default(self) -> str:
        if self.database_url:
            return self.database_url.get_secret_value()
        return f"sqlite:///{quote(str(self.data_dir / 'greenroom.db'))}"

    @cached_property
    def zone(self) -> tzinfo:
        return ZoneInfo(self.timezone) if self.timezone else _host_zone()

    def secrets(self) -> list[str]:
        """What must never be shown: each secret setting, and any password inside a URL."""
        found = [usual_key(provider) for provider in PROVIDERS]
        for _, value in self._values():
            if isinstance(value, SecretStr):
                value = value.get_secret_value()
                found.append(value)
            for pattern in _URL_PASSWORDS:
                for _, password in pattern.findall(str(value)):
                    found += [password, unquote(password)]
        return [secret for secret in dict.fromkeys(found) if secret]

    def shown(self) -> list[tuple[str, str]]:
        """Each variable's name and value, fit for an admin's eyes. Unset ones are empty."""
        return [(variable(key), as_text(value)) for key, value in self._values()]

    def _values(self) -> Iterator[tuple[Key, object]]:
        values = {name: getattr(self, name) for name in type(self).model_fields}
        values |= {name: channel.settings for name, channel in self.channels.items()}
        for name, value in values.items():
            yield from _leaves((name,), value)


def _leaves(key: Key, value: object) -> Iterator[tuple[Key, object]]:
    if isinstance(value, BaseModel):
        inner = {name: getattr(value, name) for name in type(value).model_fields}
        if key[0] in GROUPS:
            inner = {name: one for name, one in inner.items() if name in value.model_fields_set}
    elif isinstance(value, dict):
        inner = value
    else:
        yield key, value
        return
    for name, one in inner.items():
        yield from _leaves((*key, name), one)


def usual_key(provider: str) -> str:
    row = PROVIDERS.get(provider)
    return os.environ.get(row.key_variable, "").strip() if row else ""


def named_sections() -> dict[str, type[BaseModel] | None]:
    """The settings whose next level is a name. Under each name is a section, or else one value."""
    return {
        name: get_args(field.annotation)[1] if name in GROUPS else None
        for name, field in Settings.model_fields.items()
        if get_origin(field.annotation) is dict
    }


def core_sections() -> dict[str, type[BaseModel]]:
    return {
        name: field.annotation
        for name, field in Settings.model_fields.items()
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel)
    }


def as_text(value: object) -> str:
    if isinstance(value, SecretStr):
        return HIDDEN if value else ""
    if isinstance(value, list | tuple):
        return ",".join(map(as_text, value))
    if isinstance(value, set | frozenset):
        return ",".join(sorted(map(as_text, value)))
    text = "" if value is None else str(value)
    for pattern in _URL_PASSWORDS:
        text = pattern.sub(rf"\1{HIDDEN}", text)
    return text


def _person(written: str) -> str:
    match = re.fullmatch(r"([A-Za-z][\w-]*)\s*:\s*([^\s@;\"'][^\s;\"']*)", written)
    if not match:
        raise ValueError(
            "write each person as channel:id, such as telegram:42 (the id, not the @name), "
            "with commas between them"
        )
    channel = match[1].lower()
    close = difflib.get_close_matches(channel, installed_channels(), 1, 0.8)
    if close and close[0] != channel:
        raise ValueError(f"there is no channel called {channel}; did you mean {close[0]}?")
    return f"{channel}:{match[2]}"


def _named_zone(name: str) -> ZoneInfo | None:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None


def _host_zone() -> tzinfo:
    """With its daylight-saving rules, if the host says what they are."""
    source = os.environ.get("TZ", "").lstrip(":") or "/etc/localtime"
    file = Path(source)
    if zone := _named_zone(os.path.realpath(file).partition("zoneinfo/")[2] or source):
        return zone
    if file.is_absolute() and file.is_file():
        with file.open("rb") as rules:
            return ZoneInfo.from_file(rules, key="localtime")
    local = datetime.now().astimezone().tzinfo
    assert local
    return local
