"""Trying one part for real. Each check describes its part, or raises with the fix."""

import asyncio
import contextlib

from aiohttp import ClientSession

from bot.channel import ChannelError
from bot.errors import StartupError
from bot.models import discovery
from bot.models.endpoint import Endpoint
from bot.models.exchange import ModelError
from bot.models.failures import UnknownModel
from bot.roles.link import explained
from bot.roles.settings import DEFAULT, WHISPER_URL
from bot.secrets import Secrets
from bot.settings import ConfiguredChannel, Settings
from sandbox.errors import SandboxError
from sandbox.manager import Sandboxes

FAILURES = (ChannelError, ModelError, SandboxError, StartupError)
_MODEL_TIMEOUT = 120  # a local server may have to load the model first


async def model(
    settings: Settings, http: ClientSession, reference: str = DEFAULT, *, chats: bool = True
) -> str:
    described = settings.model_called(reference)
    assert described  # loading the settings has checked it
    try:
        endpoint = await discovery.find_model(described, http)
        if endpoint is None:
            raise ModelError(discovery.HOW_TO_CONNECT)
        return await (_answers if chats else _is_there)(endpoint, http)
    except ModelError as error:
        raise ModelError(explained(error, reference, described)) from None


async def _is_there(endpoint: Endpoint, http: ClientSession) -> str:
    """A picture or a recording would cost real money."""
    if endpoint.base_url == WHISPER_URL:
        return f"{endpoint.name} runs on this machine; it was not loaded"
    with contextlib.suppress(UnknownModel):  # some of these servers have no list
        await discovery.list_models(endpoint, http)
    return f"{endpoint.label} is reachable; no call was made"


async def _answers(endpoint: Endpoint, http: ClientSession) -> str:
    try:
        async with asyncio.timeout(_MODEL_TIMEOUT):
            return await discovery.check_model(endpoint, http)
    except TimeoutError:
        raise ModelError(
            f"{endpoint.label} gave no answer in {_MODEL_TIMEOUT} seconds. Check its server."
        ) from None


async def channel(configured: ConfiguredChannel, http: ClientSession) -> str:
    return await configured.adapter.check(configured.settings, http)


async def sandbox(settings: Settings) -> str:
    status = await Sandboxes(settings.sandbox, settings.data_dir / "sandbox").probe()
    if not status.backend and settings.sandbox.backend != "off":
        raise SandboxError(status.detail)
    return status.detail


async def database(settings: Settings) -> str:
    from bot.store.database import check

    return await asyncio.to_thread(check, settings.database_url_or_default)


def explain(error: Exception, settings: Settings) -> str:
    return Secrets(settings.secrets()).hide(str(error))
