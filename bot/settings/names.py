"""Telling a setting from a slip of the pen, and both from a name that is not meant for us."""

import difflib
import logging
import re

from pydantic import BaseModel

from bot.errors import StartupError
from bot.settings.channels import installed_channels
from bot.settings.schema import Settings, core_sections, named_sections
from bot.settings.sources import Entry, Key, describe, variable

log = logging.getLogger(__name__)

# What Kubernetes sets for a service called greenroom, or greenroom-web.
_KUBERNETES_NAME = re.compile(r"(^|_)(service_(host|port)|port_\d+_)")
_KUBERNETES_VALUE = re.compile(r"(tcp|udp)://")


def is_known(key: Key, entry: Entry) -> bool:
    """Raises for a name that was surely meant as a setting, and warns of any other unknown."""
    if key[0] in named_sections():
        _check_named(key, entry)
        return True
    section = _section(key[0])
    if section and len(key) == 2 and key[1] in section.model_fields:
        return True
    if not section and len(key) == 1 and key[0] in Settings.model_fields:
        return True
    name = describe(key, entry.file)
    injected = _KUBERNETES_NAME.search(key[0]) or _KUBERNETES_VALUE.match(str(entry.value))
    if not injected and (meant := _closest(key)):
        raise StartupError(f"{name} is not a setting. Did you mean {variable(meant)}?")
    if section:
        choices = ", ".join(variable((key[0], field)) for field in section.model_fields)
        raise StartupError(f"{name} is not a setting. Its section has {choices or 'none'}")
    log.warning("%s is ignored: it is no setting of Greenroom or of an installed channel", name)
    return False


def _check_named(key: Key, entry: Entry) -> None:
    section = named_sections()[key[0]]
    fields = section.model_fields if section else {}
    if (len(key) == 3 and key[2] in fields) if section else len(key) == 2:
        return
    name = describe(key, entry.file)
    if len(key) == 3 and (close := difflib.get_close_matches(key[2], fields, 1, 0.8)):
        raise StartupError(f"{name} is not a setting. Did you mean {variable((*key[:2], *close))}?")
    shape = variable((key[0], "<name>", "<setting>") if section else (key[0], "<name>"))
    choices = f", with one of {', '.join(fields).upper()}" if section else ""
    raise StartupError(f"{name} is not a setting. Write {shape}{choices}")


def _section(name: str) -> type[BaseModel] | None:
    if point := installed_channels().get(name):
        model: type[BaseModel] = point.load().Settings
        return model
    return core_sections().get(name)


def _closest(key: Key) -> Key | None:
    nested = core_sections() | named_sections()
    plain: list[Key] = [(name,) for name in Settings.model_fields if name not in nested]
    written = _letters(key)
    # Only the sections it resembles, so that no other adapter is imported.
    fields = [
        (name, field)
        for name in (*core_sections(), *installed_channels())
        if difflib.get_close_matches(written[: len(name)], [name], 1, 0.65)
        and (section := _section(name))
        for field in section.model_fields
    ]
    candidates = {_letters(candidate): candidate for candidate in (*plain, *fields)}
    if close := difflib.get_close_matches(written, candidates, 1, 0.85):
        return candidates[close[0]]
    # As in ROLE__CHAT, ROLES_CHAT or BUDGET__TOTAL__DAILY_USD.
    for name in named_sections():
        slip = re.fullmatch(rf"{name.removesuffix('s')}s?_+(.+)", "__".join(key))
        if slip and (key[0] not in core_sections() or "__" in slip[1]):
            return name, slip[1]
    # In TOML, a top-level name written below a [section] lands inside it.
    return key[1:] if key[1:] in plain and _section(key[0]) else None


def _letters(key: Key) -> str:
    return re.sub(r"[\W_]", "", "".join(key))
