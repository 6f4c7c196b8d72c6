"""Settings: the environment, then `.env`, then `greenroom.toml` in the data folder."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bot.settings.loading import load_settings
    from bot.settings.schema import ConfiguredChannel, Settings

__all__ = ["ConfiguredChannel", "Settings", "load_settings"]


def __getattr__(name: str) -> object:
    # A client of a running service needs `sources` alone, and should not wait for the rest.
    if name not in __all__:
        raise AttributeError(name)
    module = "loading" if name == "load_settings" else "schema"
    return getattr(importlib.import_module(f"{__name__}.{module}"), name)
