"""One streaming call to a Chat Completions server."""

import asyncio
from collections.abc import Callable

import aiohttp
from yarl import URL

from bot.models import failures
from bot.models.chat_reply import ReplyBuilder, too_large
from bot.models.chat_request import RequestEncoder
from bot.models.endpoint import Endpoint
from bot.models.events import EventReader
from bot.models.exchange import Reply, Request

# Each token arrives in an envelope of about 250 bytes.
MAX_STREAM_BYTES = 64 * 1024 * 1024
# A connection is only reused if its response was read to the end, which is worth a short wait.
SECONDS_AFTER_DONE = 0.25

_TIMEOUT = aiohttp.ClientTimeout(sock_connect=15)


class ChatCompletions:
    """Keep one for each endpoint: it remembers the histories it has encoded."""

    def __init__(self, endpoint: Endpoint, http: aiohttp.ClientSession) -> None:
        self.endpoint = endpoint
        self._http = http
        self._url = URL(f"{endpoint.base_url}/chat/completions")
        self._headers = {**endpoint.headers, "Content-Type": "application/json"}
        self._encoder = RequestEncoder(endpoint)

    async def complete(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        """Make one attempt. `on_text` gets each new piece of visible text."""
        reply = ReplyBuilder(self.endpoint, on_text)
        try:
            async with (
                asyncio.timeout(self.endpoint.idle_seconds) as idle,
                self._http.post(
                    self._url,
                    data=self._encoder.encode(request),
                    headers=self._headers,
                    timeout=_TIMEOUT,
                    allow_redirects=False,
                ) as response,
            ):
                if response.status != 200:
                    raise await failures.from_response(self.endpoint, response)
                await self._read(response.content, reply, idle)
        except (aiohttp.ClientError, TimeoutError) as error:
            # After the finish reason, only the usage can be missing.
            if not reply.finish_reason:
                raise failures.from_network(self.endpoint, error) from None
        return reply.finish()

    async def _read(
        self, body: aiohttp.StreamReader, reply: ReplyBuilder, idle: asyncio.Timeout
    ) -> None:
        reader, now = EventReader(), asyncio.get_running_loop().time
        patience, streamed = self.endpoint.idle_seconds, False
        while True:
            piece = await body.readany()
            if body.total_bytes > MAX_STREAM_BYTES:
                raise too_large(self.endpoint)
            events = reader.feed(piece) if piece else reader.close()
            for data in events:
                streamed = True
                if data == b"[DONE]":
                    patience = SECONDS_AFTER_DONE
                else:
                    reply.add(data)
            if not piece:
                break
            # Comments that keep the connection open are no sign of progress.
            if events and not body.is_eof():
                idle.reschedule(now() + patience)
        if not streamed and (whole := bytes(reader.other.strip())):
            if not whole.startswith((b"{", b"[")):
                raise failures.not_an_api(self.endpoint)
            reply.add(whole)
