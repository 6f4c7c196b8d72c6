"""The two ways to get events to the Bolt app, and its acknowledgements back to Slack."""

import asyncio
import contextlib
import json
from collections.abc import Callable

import aiohttp
import msgspec
from aiohttp import web
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.async_app import AsyncApp, AsyncBoltRequest

from adapters.slack.api import OPEN_SOCKET, Api, Json, unreachable
from bot.channel import Host, TryAgain
from bot.channel.network import NETWORK_ERRORS, cause_of

EVENTS_PATH = "/slack/events"
_ACKNOWLEDGE_SECONDS = 3


class Socket:
    """One Socket Mode connection.

    The SDK's client is not used: it retries a wrong token for ever without a word, cannot use
    the bot's HTTP client, and does not tell when it has reconnected.
    """

    def __init__(self, api: Api, app: AsyncApp, tasks: asyncio.TaskGroup) -> None:
        self._tasks = tasks  # a commit goes on even if the connection is lost
        self._api = api
        self._app = app
        self._answers: set[asyncio.Task[None]] = set()

    async def receive(self, connected: Callable[[int], None]) -> None:
        """Returns when Slack asks for a fresh connection. `connected` gets how many are open."""
        url = (await self._api.call(OPEN_SOCKET))["url"]
        seconds = self._api.timeout
        try:
            async with asyncio.timeout(seconds) as greeting:
                closing = aiohttp.ClientWSTimeout(ws_close=1)
                async with self._api.http.ws_connect(url, heartbeat=seconds, timeout=closing) as ws:
                    async for frame in ws:
                        if frame.type is not aiohttp.WSMsgType.TEXT:
                            continue
                        envelope = json.loads(frame.data)
                        if _is_from_a_bot(envelope):  # every reply comes back as an event
                            await _acknowledge(ws, envelope)
                        elif "envelope_id" in envelope:
                            self._start_answer(ws, envelope)
                        elif envelope.get("type") == "hello":
                            greeting.reschedule(None)
                            connected(envelope.get("num_connections", 1))
                        elif envelope.get("type") == "disconnect":
                            return await self._leave(envelope.get("reason"))
        except NETWORK_ERRORS as error:
            raise unreachable(cause_of(error)) from None
        raise TryAgain("The connection to Slack was lost. Reconnecting.")

    async def _leave(self, reason: str | None) -> None:
        if self._answers:
            await asyncio.wait(self._answers, timeout=_ACKNOWLEDGE_SECONDS)
        if reason == "link_disabled":
            raise TryAgain("Socket Mode is off. Turn it on in the Slack app's settings.")

    def _start_answer(self, ws: aiohttp.ClientWebSocketResponse, envelope: Json) -> None:
        answer = self._tasks.create_task(self._answer(ws, envelope))
        self._answers.add(answer)
        answer.add_done_callback(self._answers.discard)

    async def _answer(self, ws: aiohttp.ClientWebSocketResponse, envelope: Json) -> None:
        request = AsyncBoltRequest(mode="socket_mode", body=envelope.get("payload", {}))
        response = await self._app.async_dispatch(request)
        if response.status == 200:
            await _acknowledge(ws, envelope, response.body)


def _is_from_a_bot(envelope: Json) -> bool:
    return bool(envelope.get("payload", {}).get("event", {}).get("bot_id"))


async def _acknowledge(ws: aiohttp.ClientWebSocketResponse, envelope: Json, text: str = "") -> None:
    ack = {"envelope_id": envelope["envelope_id"]} | ({"payload": {"text": text}} if text else {})
    with contextlib.suppress(aiohttp.ClientError, ConnectionError):  # it will come again
        await ws.send_frame(msgspec.json.encode(ack), aiohttp.WSMsgType.TEXT)


class Endpoint:
    """Events, presses and slash commands over HTTP. Bolt checks their signatures."""

    def __init__(self, host: Host) -> None:
        self.app: AsyncApp | None = None
        host.route("POST", EVENTS_PATH, self._handle)

    async def _handle(self, request: web.Request) -> web.Response:
        if self.app is None:
            return web.Response(status=503)
        try:
            parsed = await to_bolt_request(request)
        except (ValueError, LookupError, TypeError, AttributeError):  # read before it is verified
            return web.Response(status=400)
        return await to_aiohttp_response(await self.app.async_dispatch(parsed))
