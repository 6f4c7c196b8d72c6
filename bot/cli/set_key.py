"""`greenroom set-key`. The key is never an argument, which other users could see in `ps`."""

import re
import sys

from bot.cli.setup.questions import ask, save
from bot.errors import StartupError
from bot.models.providers import PROVIDERS
from bot.settings import load_settings
from bot.settings.schema import usual_key
from bot.settings.sources import TOML_NAME, read_entries


async def set_key(provider: str, *, remove: bool) -> int:
    keyed = {name: row for name, row in PROVIDERS.items() if row.key_variable}
    row = keyed.get(provider.lower())
    if row is None:
        raise StartupError(f"name one of {', '.join(keyed)}. For another, run `greenroom setup`")
    settings = load_settings()
    key = None if remove else await _read_key(row.title)
    save(settings, "provider_keys", {row.id: key})
    model, earlier = settings.model, read_entries().get(("model", "api_key"))
    if earlier and model.provider == row.id and not model.base_url:
        save(settings, "model", {"api_key": None})  # from `greenroom setup`; it would win
    elif key and not (model.is_written or settings.roles.get("chat") or _has_usual_key()):
        save(settings, "model", {"provider": row.id})
        print(f"{row.title} now serves the chat.")
    file = settings.data_dir / TOML_NAME
    print(f"The key is {'saved in' if key else 'removed from'} {file}. No restart is needed.")
    if usual_key(row.id):
        print(f"{row.key_variable} is set, and wins until you unset it.")
    return 0


def _has_usual_key() -> bool:
    return any(usual_key(name) for name, row in PROVIDERS.items() if not row.only_if_named)


async def _read_key(title: str) -> str:
    try:
        if sys.stdin.isatty():
            key = await ask(f"{title} API key", secret=True)
        else:
            key = sys.stdin.buffer.read().decode("utf-8-sig", "replace").strip()
    except EOFError:
        key = ""
    if not re.fullmatch(r"[!-~]+", key):
        raise StartupError("give the key alone, at the prompt or through a pipe. Nothing was saved")
    return key
