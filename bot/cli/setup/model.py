"""The set-up step that connects a model."""

import contextlib
import os

from aiohttp import ClientSession

from bot.cli import checks
from bot.cli.setup.questions import ask, confirm, save
from bot.models import discovery
from bot.models.exchange import ModelError
from bot.models.providers import PROVIDERS
from bot.settings import Settings, load_settings

_OTHER = "other"
_TITLES = {name: row.title for name, row in PROVIDERS.items()} | {_OTHER: "Other server"}
_COLUMNS = 4


async def choose_model(settings: Settings, http: ClientSession) -> None:
    try:
        endpoint = await discovery.find_model(settings.model, http)
        if endpoint and await confirm(f"Found {endpoint.label}. Use it?", default=True):
            print(f"{await checks.model(settings, http)}.")
            return
    except ModelError as error:
        print(checks.explain(error, settings))
    while provider := await _choose_provider():
        tried = settings
        try:
            values = await _ask_where(provider)
            tried = load_settings({"model": values})
            values["name"] = await _ask_name(tried, http)
            print("Checking it...")
            print(f"{await checks.model(load_settings({'model': values}), http)}.")
        except checks.FAILURES as error:
            print(f"{checks.explain(error, tried)}\nNothing was saved.\n")
        else:
            save(settings, "model", values)
            return


async def _choose_provider() -> str | None:
    spellings: dict[str, str] = {}
    for number, (name, title) in enumerate(_TITLES.items(), 1):
        spellings |= {str(number): name, name: name, title.lower(): name}
        last = number % _COLUMNS == 0 or number == len(_TITLES)
        print(f"{number:>4} {title:<13}", end="\n" if last else "")
    while typed := (await ask("Provider (a number; Enter skips)")).lower():
        if typed in spellings:
            return spellings[typed]
        print(f"Type a number from 1 to {len(_TITLES)}.")
    return None


async def _ask_where(provider: str) -> dict[str, str | None]:
    # All four are replaced, so that an earlier provider's key never goes to this one.
    values: dict[str, str | None] = dict.fromkeys(("provider", "base_url", "api_key", "name"))
    if provider == _OTHER:
        if not (address := await ask("Address (such as http://localhost:8080/v1)")):
            raise ModelError("A server needs an address.")
        key = await ask("API key (Enter for none)", secret=True)
        return values | {"base_url": address, "api_key": key or None}
    values["provider"] = provider
    if variable := PROVIDERS[provider].key_variable:
        hint = f" (Enter uses {variable})" if os.environ.get(variable) else ""
        values["api_key"] = await ask(f"API key{hint}", secret=True) or None
    return values


async def _ask_name(settings: Settings, http: ClientSession) -> str:
    endpoint = await discovery.find_model(settings.model, http)
    assert endpoint  # a provider or an address is set
    offers = []
    with contextlib.suppress(ModelError):
        offers = await discovery.list_models(endpoint, http)
    typed = await ask(f"Model (Tab lists them; Enter for {endpoint.name})", offers=offers)
    return typed or endpoint.name
