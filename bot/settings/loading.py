"""From what people wrote to checked settings, or to one line that says what is wrong."""

import logging
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from bot.errors import StartupError
from bot.settings.channels import TERMINAL, installed_channels
from bot.settings.faults import faults_among
from bot.settings.names import is_known
from bot.settings.schema import HIDDEN, ConfiguredChannel, Settings
from bot.settings.sources import GROUPS, Entry, Key, describe, read_entries, table_entries, variable

log = logging.getLogger(__name__)

Model = TypeVar("Model", bound=BaseModel)


def load_settings(trying: Mapping[str, object] | None = None) -> Settings:
    """Raises StartupError.

    `trying` is shaped like greenroom.toml and wins over every source. In it, None unsets.
    """
    entries = read_entries() | table_entries(trying or {})
    tree: dict[str, Any] = {}
    for key, entry in entries.items():
        if entry.value is not None and is_known(key, entry):
            section = tree
            for name in key[:-1]:
                section = section.setdefault(name, {})
            section[key[-1]] = entry.value
    tree.setdefault(TERMINAL, {})
    sections = {name: tree.pop(name) for name in installed_channels() if name in tree}
    settings = _validate(Settings, tree, (), entries)
    for place, problem in faults_among(settings):
        if problem:
            raise _wrong(place, problem, entries)
    for name, values in sections.items():
        adapter = installed_channels()[name].load()
        required = required_fields(adapter.Settings)
        if required and values.keys().isdisjoint(required):
            log.warning("%s is not set, so %s is off", variable((name, required[0])), name)
        else:
            checked = _validate(adapter.Settings, values, (name,), entries)
            settings.channels[name] = ConfiguredChannel(adapter, checked)
    return settings


def channel_named(settings: Settings, name: str) -> ConfiguredChannel | None:
    """As configured, or with its defaults if it needs no setting, as one with logins does."""
    if name in settings.channels:
        return settings.channels[name]
    adapter = installed_channels()[name].load()
    return (
        None
        if required_fields(adapter.Settings)
        else ConfiguredChannel(adapter, adapter.Settings())
    )


def required_fields(model: type[BaseModel]) -> list[str]:
    return [name for name, field in model.model_fields.items() if field.is_required()]


def _validate(
    model: type[Model], values: dict[str, Any], section: Key, entries: Mapping[Key, Entry]
) -> Model:
    try:
        return model(**values)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    place = (*section, *map(str, error["loc"]))
    place = place[: 3 if place and place[0] in GROUPS else 2]
    if error["type"] == "missing":
        raise StartupError(f"{variable(place)} must be set too")
    problem = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    raise _wrong(place, problem, entries)


def _wrong(place: Key, problem: str, entries: Mapping[Key, Entry]) -> StartupError:
    """`place` is one setting, or a whole section whose settings do not go together."""
    blamed = {key: entry for key, entry in entries.items() if key[: len(place)] == place}
    names = ", ".join(describe(key, entry.file) for key, entry in blamed.items())
    for key, entry in blamed.items():
        if key[-1].endswith(("key", "token", "secret", "password", "url")):
            problem = _without(str(entry.value), problem)
    return StartupError(" ".join(f"{names or variable(place)}: {problem}".splitlines()))


def _without(secret: str, text: str) -> str:
    # A very short value is more likely a piece of the sentence than quoted by it.
    return text.replace(secret, HIDDEN) if len(secret) >= 8 else text
