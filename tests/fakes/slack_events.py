"""How Slack delivers events, presses and slash commands: over a socket, or by signed HTTP."""

import asyncio
import contextlib
import hmac
import itertools
import json
import time
from dataclasses import dataclass
from urllib.parse import urlencode

import aiohttp
from aiohttp import web

SIGNING_SECRET = "8f742231b10e8888abcd99yyyzzz85a5"


@dataclass(eq=False)
class Delivery:
    kind: str  # events_api, interactive or slash_commands
    payload: dict
    attempts: int = 0
    acknowledged: bool = False
    answer: str = ""  # what the acknowledgement showed to the person
    timer: asyncio.TimerHandle | None = None


def signed(body, secret=SIGNING_SECRET, age=0):
    stamp = str(int(time.time()) - age)
    digest = hmac.new(secret.encode(), f"v0:{stamp}:{body}".encode(), "sha256").hexdigest()
    return {"X-Slack-Request-Timestamp": stamp, "X-Slack-Signature": f"v0={digest}"}


class Events:
    """An event that is not acknowledged is tried three more times, and is then gone. A press or
    a command is tried once. Whatever happens while no socket is open is gone at once."""

    def __init__(self, app):
        self.request_url = ""  # set it to deliver by HTTP
        self.retry_after = (3, 60, 300)
        self.unacknowledged = set()
        self.connections = 0  # ever opened
        self.sockets = {}  # the open ones, with their transports
        self._stalled = set()
        self._tickets = set()
        self._envelopes = {}
        self._numbers = itertools.count(1)
        self._tasks = set()
        app.router.add_get("/link/{ticket}", self._serve)
        app.on_shutdown.append(self._shut_down)

    @property
    def connected(self):
        return bool(self.sockets.keys() - self._stalled)

    def new_ticket(self):
        self._tickets.add(ticket := f"ticket-{next(self._numbers)}")
        return ticket

    def deliver(self, kind, payload):
        delivery = Delivery(kind, payload)
        self.redeliver(delivery)
        return delivery

    def redeliver(self, delivery):
        """As if the acknowledgement had been lost."""
        delivery.acknowledged = False
        if delivery.timer:
            delivery.timer.cancel()
        if not self.sockets and not self.request_url and not delivery.attempts:
            return
        self.unacknowledged.add(delivery)
        self._spawn(self._post(delivery) if self.request_url else self._push(delivery))
        if delivery.kind == "events_api" and delivery.attempts < len(self.retry_after):
            wait = self.retry_after[delivery.attempts]
            delivery.timer = asyncio.get_running_loop().call_later(wait, self.redeliver, delivery)
        delivery.attempts += 1

    def drop_connection(self):
        for transport in self.sockets.values():
            transport.abort()
        self.sockets.clear()

    def stall(self):
        """The open sockets stay open, but carry nothing more either way."""
        self._stalled |= self.sockets.keys()

    def ask_to_reconnect(self, reason="refresh_requested"):
        for socket in self.sockets:
            self._spawn(socket.send_json({"type": "disconnect", "reason": reason}))

    def _spawn(self, work):
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    def _acknowledge(self, delivery, answer):
        delivery.acknowledged, delivery.answer = True, answer
        self.unacknowledged.discard(delivery)
        if delivery.timer:
            delivery.timer.cancel()

    async def _push(self, delivery):
        socket = next(reversed(self.sockets), None)
        if socket is None or socket in self._stalled:
            return
        self._envelopes[envelope_id := f"envelope-{next(self._numbers)}"] = delivery
        envelope = {"type": delivery.kind, "envelope_id": envelope_id, "payload": delivery.payload}
        with contextlib.suppress(ConnectionError):
            await socket.send_json(envelope | {"retry_attempt": delivery.attempts - 1})

    async def _post(self, delivery):
        body, content_type = json.dumps(delivery.payload), "application/json"
        if delivery.kind != "events_api":
            form = {"payload": body} if delivery.kind == "interactive" else delivery.payload
            body, content_type = urlencode(form), "application/x-www-form-urlencoded"
        headers = signed(body) | {"Content-Type": content_type}
        if delivery.attempts > 1:
            headers["X-Slack-Retry-Num"] = str(delivery.attempts - 1)
        with contextlib.suppress(aiohttp.ClientError):
            async with aiohttp.request("POST", self.request_url, data=body, headers=headers) as got:
                if got.status == 200:
                    self._acknowledge(delivery, await got.text())

    async def _serve(self, request):
        if request.match_info["ticket"] not in self._tickets:
            raise web.HTTPUnauthorized
        self._tickets.remove(request.match_info["ticket"])
        socket = web.WebSocketResponse(autoping=False, compress=False)
        await socket.prepare(request)
        self.sockets[socket] = request.transport
        self.connections += 1
        try:
            await socket.send_json({"type": "hello", "num_connections": len(self.sockets)})
            async for frame in socket:
                if socket in self._stalled:
                    continue
                if frame.type is aiohttp.WSMsgType.PING:
                    await socket.pong(frame.data)
                elif frame.type is aiohttp.WSMsgType.TEXT:
                    ack = frame.json()
                    answer = ack.get("payload", {}).get("text", "")
                    self._acknowledge(self._envelopes.pop(ack["envelope_id"]), answer)
        finally:
            self.sockets.pop(socket, None)
        return socket

    async def _shut_down(self, _):
        self.drop_connection()
        for delivery in self.unacknowledged:
            if delivery.timer:
                delivery.timer.cancel()
        for task in self._tasks:
            task.cancel()
