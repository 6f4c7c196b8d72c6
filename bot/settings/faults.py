"""Mistakes in the names that the operator gives, which show only once all settings are read."""

import re
from collections.abc import Iterator

from bot.models.providers import PROVIDERS
from bot.roles.settings import fault_in_chain, fault_in_model
from bot.settings.channels import installed_channels
from bot.settings.schema import Settings
from bot.settings.sources import Key

_WHOSE_BUDGET = (
    "a budget is for total, personas, schedules, one persona as persona:chef, or one person as "
    "telegram:42. Each member's caps are under GREENROOM_LIMITS__*"
)


def faults_among(settings: Settings) -> Iterator[tuple[Key, str]]:
    """Each place, and what is wrong there if anything."""
    for name, model in settings.models.items():
        yield ("models", name), fault_in_model(name, model)
    for role, chain in settings.roles.items():
        yield ("roles", role), fault_in_chain(role, chain, settings.written_models)
    keyed = [name for name, row in PROVIDERS.items() if row.key_variable]
    for name in settings.provider_keys.keys() - keyed:
        yield ("provider_keys", name), f"the providers with keys are {', '.join(keyed)}"
    named = "|".join(map(re.escape, ("persona", *installed_channels())))
    for name in settings.budgets:
        if not re.fullmatch(rf"total|personas|schedules|({named}):\S+", name):
            yield ("budgets", name), _WHOSE_BUDGET
