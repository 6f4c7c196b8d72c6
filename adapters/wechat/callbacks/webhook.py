"""Lets through only callbacks that are signed, encrypted and fresh."""

import logging
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from aiohttp import web

from adapters.wechat.callbacks.api import Account
from adapters.wechat.callbacks.envelope import (
    FRESH_SECONDS,
    Envelope,
    Fields,
    Forged,
    Stale,
    WrongKey,
    parse,
)
from adapters.wechat.callbacks.messages import key_of

log = logging.getLogger(__name__)

TRIES = 3  # that the platform makes, five seconds apart
MAX_BODY = 256 * 1024


@dataclass(slots=True)
class Delivery:
    """One message, over all the tries to deliver it."""

    began: float
    tries: int = 0
    committed: bool = False
    reply: str | None = None  # the passive reply that was written, for a try that follows it


@dataclass(frozen=True, slots=True)
class Callback:
    """One of those tries."""

    request: web.Request
    fields: Fields
    delivery: Delivery
    arrived: float
    is_last: bool


Receiver = Callable[[Callback], Awaitable[web.Response]]


class Webhook:
    def __init__(
        self, account: Account, envelope: Envelope, receive: Receiver, changed: Callable[[], None]
    ) -> None:
        """`changed` is called when `problem` has."""
        self.problem: str | None = None
        self._account = account
        self._envelope = envelope
        self._receive = receive
        self._changed = changed
        self._deliveries: OrderedDict[str, Delivery] = OrderedDict()

    async def handle(self, request: web.Request) -> web.Response:
        account, arrived = self._account, time.monotonic()
        try:
            if request.method == "GET":
                return web.Response(text=self._echo(request.query))
            fields = self._open(request.query, await _body(request))
        except (Forged, ValueError):
            return web.Response(status=403)
        except Stale:
            log.warning("Refused a stale %s callback. Is the clock right?", account.platform)
            return web.Response(status=403)
        except WrongKey:
            names = account.variable("aes_key"), account.variable(account.id_setting)
            self._note(f"Messages cannot be decrypted. Check {' and '.join(names)}.")
            return web.Response(status=403)
        self._note(None)
        delivery = self._delivery(key_of(fields))
        # A retry looks just like a replay, so only their number tells them apart.
        if delivery.tries > TRIES and delivery.committed:
            return web.Response(status=403)
        callback = Callback(request, fields, delivery, arrived, is_last=delivery.tries >= TRIES)
        try:
            return await self._receive(callback)
        except Exception:
            log.exception("Could not store a %s message; it will be sent again", account.platform)
            return web.Response(status=500)

    def _echo(self, query: Fields) -> str:
        """The console's check of the URL, which only WeCom encrypts."""
        echo = query.get("echostr", "")
        if "msg_signature" in query:
            return self._envelope.open(query, echo.replace(" ", "+"))
        self._envelope.verify(query, "signature")
        return echo

    def _open(self, query: Fields, body: str) -> Fields:
        if "msg_signature" not in query:
            self._envelope.verify(query, "signature")  # which does not cover the body
            self._note("Messages arrive unencrypted. Choose safe mode (安全模式) in the console.")
            raise Forged
        return parse(self._envelope.open(query, parse(body).get("Encrypt", "")))

    def _delivery(self, key: str) -> Delivery:
        now, known = time.monotonic(), self._deliveries
        while known and now - next(iter(known.values())).began > 2 * FRESH_SECONDS:
            known.popitem(last=False)
        delivery = known.setdefault(key, Delivery(now))
        delivery.tries += 1
        return delivery

    def _note(self, problem: str | None) -> None:
        if problem != self.problem:
            self.problem = problem
            self._changed()


async def _body(request: web.Request) -> str:
    if (request.content_length or 0) > MAX_BODY:
        raise web.HTTPRequestEntityTooLarge(MAX_BODY, request.content_length or 0)
    return (await request.read()).decode()
