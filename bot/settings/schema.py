"""The core settings, and the sections that other parts declare."""

import difflib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import cached_property
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote
from zoneinfo import ZoneInfo, available_timezones

from pydantic import BaseModel, Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource

from bot.channel import Channel
from bot.chat.limits import LimitSettings
from bot.models.settings import ModelSettings
from bot.settings.channels import installed_channels
from bot.settings.sources import Key, variable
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
    access: Literal["invite", "open"] = Field(
        "invite", description="Whether an admin must let each new person in."
    )
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = Field(
        "INFO", description="The least severe messages that are logged."
    )
    model: ModelSettings = Field(default_factory=ModelSettings)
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

    @field_validator("admins", mode="before")
    @classmethod
    def _split_admins(cls, written: object) -> frozenset[str]:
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
        found = []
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
            if isinstance(value, BaseModel):
                yield from (((name, key), getattr(value, key)) for key in type(value).model_fields)
            else:
                yield (name,), value


def core_sections() -> dict[str, type[BaseModel]]:
    return {
        name: field.annotation
        for name, field in Settings.model_fields.items()
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel)
    }


def as_text(value: object) -> str:
    if isinstance(value, SecretStr):
        return HIDDEN if value else ""
    if isinstance(value, list | tuple | set | frozenset):
        return ",".join(sorted(map(as_text, value)))
    text = "" if value is None else str(value)
    for pattern in _URL_PASSWORDS:
        text = pattern.sub(rf"\1{HIDDEN}", text)
    return text


def _person(written: str) -> str:
    match = re.fullmatch(r"([A-Za-z][\w-]*)\s*:\s*([^\s@;\"'][^\s;\"']*)", written)
    if not match:
        raise ValueError(
            "write each admin as channel:id, such as telegram:42 (the id, not the @name), "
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
