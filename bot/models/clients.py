"""The client for an endpoint. A format's code is imported only when a model uses it."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import aiohttp

from bot.models.endpoint import Endpoint
from bot.models.exchange import Reply, Request


class Client(Protocol):
    """Keep one for each endpoint: it remembers the histories it has encoded."""

    endpoint: Endpoint

    async def complete(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        """Make one attempt. `on_text` gets each new piece of visible text."""


def client_for(endpoint: Endpoint, http: aiohttp.ClientSession, data_dir: Path) -> Client:
    from bot.models.chat_completions import ChatCompletions

    return ChatCompletions(endpoint, http)
