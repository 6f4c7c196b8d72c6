"""An unverified account can speak only in its answer to a callback.

Leaving a callback unanswered makes WeChat try again, which gives a slow reply three chances.
"""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from xml.sax.saxutils import escape

from aiohttp import web

from adapters.wechat.callbacks.envelope import Envelope, Fields
from adapters.wechat.callbacks.text import size
from adapters.wechat.callbacks.webhook import Callback
from bot.channel import Allowance, Held, Host, Incoming, Outgoing, translatable

NO_REPLY = "success"
# The second is for a bare "?", which fetches what is owed without starting a turn of its own.
SENDS = 2

_FETCH = ("?", "？")
_LONGEST_REPLY = 2047
_HUNG_UP_SECONDS = 6
_YEAR = 365 * 86400


@dataclass(eq=False)
class _Try:
    """A callback that WeChat is waiting on."""

    callback: Callback
    chat: str
    key: str
    until: float
    answered: asyncio.Future[web.Response] = field(default_factory=asyncio.Future)

    @property
    def is_writable(self) -> bool:
        # A proxy may keep its connection open after WeChat has hung up, so the clock counts too.
        transport = self.callback.request.transport
        connected = transport is not None and not transport.is_closing()
        return connected and time.monotonic() < self.until and not self.callback.delivery.reply


@dataclass
class _Debt:
    key: str  # of the person's newest message, which has no answer yet
    sends: int = SENDS


class PassiveReplies:
    def __init__(self, host: Host, envelope: Envelope, seconds: float) -> None:
        self._host = host
        self._envelope = envelope
        self._seconds = seconds
        self._tries: list[_Try] = []
        self._debts: dict[str, _Debt] = {}

    @staticmethod
    def allowance() -> Allowance:
        return Allowance(SENDS, time.time() + _YEAR)

    def only_fetches(self, message: Incoming) -> bool:
        debt = self._debts.get(message.chat)
        return message.text in _FETCH and debt is not None and debt.sends > 0

    def owe(self, message: Incoming) -> None:
        self._debts[message.chat] = _Debt(message.key)

    async def wait(self, callback: Callback, message: Incoming) -> web.Response:
        """Hold the callback until the bot has something to say, or time is up."""
        if reply := callback.delivery.reply:  # WeChat never got it
            return web.Response(text=reply)
        current = _Try(callback, message.chat, message.key, callback.arrived + self._seconds)
        end = current.until if callback.is_last else callback.arrived + _HUNG_UP_SECONDS
        self._tries.append(current)
        try:
            self._host.release(message.chat)
            await asyncio.wait([current.answered], timeout=end - time.monotonic())
        finally:
            self._tries.remove(current)
        if current.answered.done():
            return current.answered.result()
        if not callback.is_last:
            return web.Response(status=504)
        notice = translatable("I have no answer yet. Send “?” in a moment to get it.")
        notice = await self._host.translate(message.chat, notice)
        return web.Response(text=self._sealed(callback.fields, notice))

    async def send(self, message: Outgoing, text: str, links: Sequence[str]) -> None:
        """Raises Held unless the reply was written while WeChat could still take it."""
        chat = message.chat
        more = await self._host.translate(chat, "(Send “?” for the rest.)")
        while tries := self._writable(chat):
            debt = self._debts.get(chat)
            settles = debt is None or bool(message.buttons) or debt.key in message.answers
            # On the last send, the bot itself says when more is waiting.
            hint = debt and not settles and debt.sends > 1 and len(tries) == 1
            whole = "\n\n".join([text, *links, *([more] if hint else [])])
            fitting = whole if size(whole) <= _LONGEST_REPLY else text
            if not await _write(tries[0], self._sealed(tries[0].callback.fields, fitting)):
                continue
            for other in tries[1:]:
                if other.key in message.answers:
                    await _write(other, NO_REPLY)
            if debt:
                debt.sends -= 1
                if settles:
                    del self._debts[chat]
            return
        raise Held("An unverified account can reply only when this person writes.")

    def _writable(self, chat: str) -> list[_Try]:
        tries = sorted((t for t in self._tries if t.chat == chat), key=lambda t: t.callback.arrived)
        # Once WeChat tries again, it has given up on the try before.
        return [t for t in {t.key: t for t in tries}.values() if t.is_writable]

    def _sealed(self, fields: Fields, text: str) -> str:
        # wechatpy's own reply breaks on "]]>".
        content = text.replace("]]>", "]]]]><![CDATA[>")
        return self._envelope.seal(
            f"<xml><ToUserName>{escape(fields['FromUserName'])}</ToUserName>"
            f"<FromUserName>{escape(fields.get('ToUserName', ''))}</FromUserName>"
            f"<CreateTime>{int(time.time())}</CreateTime><MsgType>text</MsgType>"
            f"<Content><![CDATA[{content}]]></Content></xml>"
        )


async def _write(current: _Try, body: str) -> bool:
    current.until = 0
    response = web.Response(text=body)
    try:
        await response.prepare(current.callback.request)
        await response.write_eof()
    except ConnectionError:
        return False
    current.callback.delivery.reply = body
    current.answered.set_result(response)
    return True
