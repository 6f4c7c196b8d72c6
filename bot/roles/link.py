"""One model in a chain: how to reach it, and how it has been doing."""

import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from aiohttp import ClientSession

from bot.language import tr
from bot.models.clients import Client, client_for
from bot.models.discovery import HOW_TO_CONNECT, find_model
from bot.models.endpoint import Endpoint
from bot.models.exchange import ModelError, Refused
from bot.roles.settings import DEFAULT, PricedModel
from bot.secrets import Secrets

FIRST_REST = 30
LONGEST_REST = 600


class NoModel(ModelError):
    """Nothing is set up that could serve this call. Its text is fit for anybody."""


@dataclass
class Wiring:
    http: ClientSession
    data_dir: Path
    secrets: Secrets


@dataclass
class Connected:
    endpoint: Endpoint
    wiring: Wiring

    @cached_property
    def client(self) -> Client:
        return client_for(self.endpoint, self.wiring.http, self.wiring.data_dir)

    @cached_property
    def title(self) -> str:
        """As the ledger has it. Members see that, so it holds no address."""
        return f"{self.endpoint.provider.id}/{self.endpoint.name[:200]}"


@dataclass(eq=False)
class Link:
    reference: str
    settings: PricedModel
    wiring: Wiring
    connected: Connected | None = None
    problem: str = ""  # the latest
    # On the monotonic clock. A resting model is tried last; before `not_before`, not at all.
    rests_until: float = 0
    not_before: float = 0
    last_rest: float = 0  # seconds

    @property
    def is_resting(self) -> bool:
        return self.rests_until > time.monotonic()

    async def connect(self) -> Connected:
        """Until a model is found every call looks again, so starting Ollama needs no restart."""
        if self.connected is None:
            endpoint = await find_model(self.settings, self.wiring.http)
            if endpoint is None:
                raise NoModel(tr(HOW_TO_CONNECT))
            self.wiring.secrets.add(endpoint.api_key)
            self.connected = Connected(endpoint, self.wiring)
        return self.connected

    def give_up(self, error: ModelError) -> None:
        self.problem = self.explain(error)
        # Many calls may fail together, and one conversation's fault is not everybody's.
        if not (self.is_resting or isinstance(error, Refused)):
            self.last_rest = min(2 * self.last_rest or FIRST_REST, LONGEST_REST)
            self.rests_until = max(time.monotonic() + self.last_rest, self.not_before)

    def recover(self) -> None:
        self.rests_until = self.last_rest = 0

    def explain(self, error: Exception) -> str:
        return self.wiring.secrets.hide(explained(error, self.reference, self.settings))


def explained(error: Exception, reference: str, settings: PricedModel) -> str:
    """A provider's errors name the settings of [model]. This names the ones that apply."""
    server, text = reference.partition("/")[0], str(error)
    if server == DEFAULT:
        return text
    if server == settings.provider:
        text = text.replace("MODEL__API_KEY", f"PROVIDER_KEYS__{server.upper()}")
        text = text.replace("GREENROOM_MODEL__NAME", "the model's name")
    return f"{reference}: {text.replace('_MODEL__', f'_MODELS__{server.upper()}__')}"
