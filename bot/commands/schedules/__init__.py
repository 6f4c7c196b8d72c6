"""Commands for schedules, the workflows that are built on them, and time zones."""

import importlib
from collections.abc import Awaitable, Callable

from bot.commands.context import Context


def _on_first_use(module: str, name: str) -> Callable[[Context], Awaitable[None]]:
    async def run(context: Context) -> None:
        await getattr(importlib.import_module(f"{__name__}.{module}"), name)(context)

    return run


manage = _on_first_use("schedule", "manage")
remind = _on_first_use("schedule", "remind")
brief = _on_first_use("workflows", "brief")
nudge = _on_first_use("workflows", "nudge")
heartbeat = _on_first_use("workflows", "heartbeat")
manage_goals = _on_first_use("goal", "manage")
choose_zone = _on_first_use("timezone", "choose")
