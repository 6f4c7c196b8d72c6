"""`greenroom doctor`"""

import asyncio
import textwrap
from collections.abc import Awaitable

from aiohttp import ClientSession

from bot.chat.channels import stored_under
from bot.cli import checks
from bot.http import new_client
from bot.roles.settings import MEDIA_ROLES
from bot.settings import ConfiguredChannel, Settings, load_settings
from bot.settings.channels import installed_channels
from bot.settings.loading import channel_named
from bot.store.database import peek


async def examine() -> int:
    settings = load_settings()
    print(f"Data folder: {settings.data_dir}\n")
    async with new_client() as http, asyncio.TaskGroup() as group:
        parts = {
            **_models(settings, http),
            **_channels(settings, http),
            "sandbox": checks.sandbox(settings),
            "database": checks.database(settings),
        }
        outcomes = {n: group.create_task(_outcome(part, settings)) for n, part in parts.items()}
        status = 0
        for name, outcome in outcomes.items():
            works, detail = await outcome
            label = f"{'ok' if works else 'FAIL':<5} {name:<9} "
            print(label + textwrap.indent(detail, " " * len(label)).lstrip())
            status |= not works
    return status


def _models(settings: Settings, http: ClientSession) -> dict[str, Awaitable[str]]:
    """Each model once, under its first role and its place in that chain."""
    places: dict[str, tuple[str, str]] = {}
    for role, chain in settings.chains.items():
        title = "model" if role == "chat" else f"{role} model"
        for place, reference in enumerate(chain, 1):
            places.setdefault(reference, (role, f"{title} {place}" if place > 1 else title))
    return {
        title: checks.model(settings, http, reference, chats=role not in MEDIA_ROLES)
        for reference, (role, title) in places.items()
    }


def _channels(settings: Settings, http: ClientSession) -> dict[str, Awaitable[str]]:
    """Those that the service would run: configured, or logged in to."""

    async def check(configured: ConfiguredChannel, stored: dict[str, str]) -> str:
        configured.adapter.check_logins(stored)
        return await checks.channel(configured, http)

    parts: dict[str, Awaitable[str]] = {}
    for name in installed_channels():
        rows = peek(settings.database_url_or_default, stored_under(name, ""))
        if (rows or name in settings.channels) and (configured := channel_named(settings, name)):
            parts[name] = check(configured, {row["key"]: row["value"] for row in rows})
    return parts


async def _outcome(check: Awaitable[str], settings: Settings) -> tuple[bool, str]:
    try:
        return True, await check
    except checks.FAILURES as error:
        return False, checks.explain(error, settings)
