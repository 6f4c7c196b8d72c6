"""One streaming call to a model, in any format."""

import asyncio
from collections.abc import Callable

import aiohttp
from msgspec.structs import replace
from yarl import URL

from bot.models import failures
from bot.models.exchange import Message, Meter, ModelError, Reply, Request
from bot.models.wire.calls import with_real_names
from bot.models.wire.events import EventReader
from bot.models.wire.pictures import with_notes
from bot.models.wire.reply import ReplyBuilder, too_large
from bot.models.wire.request import RequestEncoder

# Each token arrives in an envelope of about 250 bytes.
MAX_STREAM_BYTES = 64 * 1024 * 1024
# A connection is only reused if its response was read to the end, which is worth a short wait.
SECONDS_AFTER_END = 0.25

_TIMEOUT = aiohttp.ClientTimeout(sock_connect=15)
_KEEP_ALIVES = (b'{"type": "ping"}', b'{"type":"ping"}')


class StreamingClient:
    def __init__(
        self, encoder: RequestEncoder, builder: type[ReplyBuilder], http: aiohttp.ClientSession
    ) -> None:
        self.endpoint = encoder.endpoint
        self._encoder, self._builder, self._http = encoder, builder, http
        self._url = URL(f"{self.endpoint.base_url}/{encoder.path}")
        self._headers = {**self.endpoint.headers, "Content-Type": "application/json"}

    async def complete(
        self, request: Request, on_text: Callable[[str], None], meter: Meter | None = None
    ) -> Reply:
        meter = meter or Meter()
        while True:
            try:
                reply = await self._attempt(request, on_text, meter)
                break
            except failures.RefusedPart as refusal:
                # Left in, that part would fail every later turn too. Only one try may be billed.
                messages = [_without(refusal.part, message) for message in request.messages]
                if meter.is_billed or messages == list(request.messages):
                    raise
                request, meter.is_whole = replace(request, messages=messages), False
        if not reply.message.calls:
            return reply
        calls = with_real_names(reply.message.calls, request.tools)
        return replace(reply, message=replace(reply.message, calls=calls))

    async def _attempt(
        self, request: Request, on_text: Callable[[str], None], meter: Meter
    ) -> Reply:
        body, prefix = self._encoder.encode(request)
        reply = self._builder(self.endpoint, on_text, prefix)
        try:
            async with (
                asyncio.timeout(self.endpoint.idle_seconds) as idle,
                await self._post(body) as response,
            ):
                if response.status != 200:
                    raise await failures.from_response(self.endpoint, response)
                meter.is_billed = True
                await self._read(response.content, reply, idle)
        except (aiohttp.ClientError, TimeoutError) as error:
            # After the finish reason, only the usage can be missing.
            if not reply.finish_reason:
                raise failures.from_network(self.endpoint, error) from None
        except ModelError:
            # Many providers send their refusal inside a 200.
            meter.is_billed = bool(reply.characters or reply.usage)
            raise
        finally:
            meter.characters, meter.usage = reply.characters, reply.usage
        return reply.finish()

    async def _post(self, body: bytes, *, may_renew: bool = True) -> aiohttp.ClientResponse:
        headers, signer = self._headers, self.endpoint.signer
        if signer:
            headers = headers | await signer.sign("POST", str(self._url), body)
        response = await self._http.post(
            self._url, data=body, headers=headers, timeout=_TIMEOUT, allow_redirects=False
        )
        if signer and may_renew and response.status == 401 and signer.distrust(headers):
            response.close()
            return await self._post(body, may_renew=False)
        return response

    async def _read(
        self, body: aiohttp.StreamReader, reply: ReplyBuilder, idle: asyncio.Timeout
    ) -> None:
        reader, now, streamed = EventReader(), asyncio.get_running_loop().time, False
        while True:
            piece = await body.readany()
            if body.total_bytes > MAX_STREAM_BYTES:
                raise too_large(self.endpoint)
            progressed = False
            for data in reader.feed(piece) if piece else reader.close():
                streamed = True
                if data == b"[DONE]":
                    reply.over = progressed = True
                elif data not in _KEEP_ALIVES:
                    reply.add(data)
                    progressed = True
            if not piece:
                break
            if progressed and not body.is_eof():
                patience = SECONDS_AFTER_END if reply.over else self.endpoint.idle_seconds
                idle.reschedule(now() + patience)
        if not streamed and (whole := bytes(reader.other.strip())):
            if not whole.startswith((b"{", b"[")):
                raise failures.not_an_api(self.endpoint)
            reply.add(whole)


def _without(part: str, message: Message) -> Message:
    if part == "reasoning":
        return replace(message, extras=None)
    reasons = ["the provider refused a picture in this conversation"] * len(message.images)
    return replace(message, text=with_notes(message.text, reasons), images=())
