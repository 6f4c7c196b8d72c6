"""The client for an endpoint. A format's code is imported only when a model uses it."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import aiohttp

from bot.models.endpoint import Endpoint
from bot.models.exchange import Meter, Reply, Request


class Client(Protocol):
    """Keep one for each endpoint: it remembers the histories it has encoded."""

    endpoint: Endpoint

    async def complete(
        self, request: Request, on_text: Callable[[str], None], meter: Meter | None = None
    ) -> Reply:
        """Make one attempt. `on_text` gets each new piece of visible text."""


def client_for(endpoint: Endpoint, http: aiohttp.ClientSession, data_dir: Path) -> Client:
    from bot.models.wire.client import StreamingClient

    if endpoint.format == "responses":
        from bot.models.responses.reply import ResponsesReply
        from bot.models.responses.request import ResponsesRequest

        client = StreamingClient(ResponsesRequest(endpoint, data_dir), ResponsesReply, http)
    elif endpoint.format == "messages":
        from bot.models.messages.reply import MessagesReply
        from bot.models.messages.request import MessagesRequest

        client = StreamingClient(MessagesRequest(endpoint, data_dir), MessagesReply, http)
    else:
        from bot.models.chat.reply import ChatReply
        from bot.models.chat.request import ChatRequest

        client = StreamingClient(ChatRequest(endpoint, data_dir), ChatReply, http)
    if not endpoint.text_tools:
        return client
    from bot.models.tagged.client import TaggedClient

    return TaggedClient(client)
