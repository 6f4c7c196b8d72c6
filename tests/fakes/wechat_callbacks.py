"""What the fake Official Account and WeCom servers share. Their cipher is not wechatpy's.

People:  write, send_file, press, push. Each returns a Callback, which can be awaited.
The bot: sent, next_sent.
Faults:  redeliver, rate_limit, fail, drop_connection, stall, expire_token, Callback.hang_up,
         spoil_next_try.
"""

import asyncio
import base64
import hashlib
import itertools
import json
import os
import time
from collections import Counter, deque
from dataclasses import dataclass, field
from xml.etree import ElementTree

import aiohttp
from aiohttp import web
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from tests.fakes.host import until
from tests.rig.server import LoopbackServer

MEGABYTE = 2**20
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


class Refusal(Exception):
    def __init__(self, code, text="refused"):
        self.answer = {"errcode": code, "errmsg": text}


@dataclass
class Sent:
    """One message of the bot's, as the person sees it."""

    user: str
    kind: str
    text: str = ""
    buttons: dict[str, str] = field(default_factory=dict)  # label: id
    file: tuple[str, bytes] | None = None
    passive: bool = False
    task: str = ""
    outcome: str = ""  # what has replaced a card's buttons


@dataclass
class Callback:
    """Awaiting it gives the status of the last try, or None if that had no answer."""

    user: str
    query: dict[str, str]
    body: str
    tries: int = 0
    task: asyncio.Task | None = None
    attempt: asyncio.Task | None = None

    def __await__(self):
        return self.task.__await__()

    def hang_up(self):
        """As if this try's five seconds were over."""
        self.attempt.cancel()


def xml(fields):
    def element(name, value):
        return f"<{name}><![CDATA[{str(value).replace(']]>', ']]]]><![CDATA[>')}]]></{name}>"

    return f"<xml>{''.join(itertools.starmap(element, fields.items()))}</xml>"


async def _half_of(body):
    yield body[: len(body) // 2]
    await asyncio.Future()


class CallbackPlatform(LoopbackServer):
    """Set `bot_url` to the bot's web server before anybody writes."""

    account = path = ""
    secret = "app-secret-0123456789abcdef"
    token = "CallbackToken0123456789"
    aes_key = "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFG"
    untrusted_code = 0
    uploads = ()  # (type, largest size)

    def __init__(self):
        super().__init__()
        self.bot_url = ""
        self.patience = 5  # for each try; a try that fails sooner is repeated after `retry_gap`
        self.retry_gap = 0.05
        self.may_retry = asyncio.Event()  # clear it to stretch that gap
        self.may_retry.set()
        self.trusts_the_bot = True
        self.sent = []
        self.refused = []  # error codes
        self.calls = Counter()
        self.access_token = "access-token-first"
        self.media = {}
        self.ids = itertools.count(24_000_000_000_000_001)
        self._faults = deque()
        self._spoilt_tries = deque()
        self._read = Counter()
        self._callbacks = []
        self._stalled = []
        self._last_event = 0
        self.serve("POST", "media/upload", self._upload)
        self.serve("GET", "media/get", self._download)

    async def start(self, port=0):
        await super().start(port)
        self.http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True))

    async def stop(self):
        tasks = [*self._stalled, *(callback.task for callback in self._callbacks)]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self.http.close()
        await super().stop()

    def write(self, user, text):
        return self.push(user, MsgType="text", Content=text)

    def follow(self, user):
        return self.push(user, MsgType="event", Event="subscribe")

    def send_file(self, user, name, content, kind="image", **fields):
        return self.push(user, MsgType=kind, MediaId=self.keep(name, content), **fields)

    def push(self, user, **fields):
        return self.redeliver(self.callback(user, **fields))

    def callback(self, user, *, age=0, **fields):
        """Signed and encrypted, but not yet delivered."""
        now = int(time.time()) - age
        if fields["MsgType"] == "event":  # nobody acts twice in a second
            self._last_event = fields["CreateTime"] = max(now, self._last_event + 1)
        else:
            fields = {"CreateTime": now, "MsgId": next(self.ids)} | fields
        encrypted = self.encrypt(xml({"ToUserName": self.account, "FromUserName": user} | fields))
        return Callback(user, self.signed(encrypted, now), xml({"Encrypt": encrypted}))

    def redeliver(self, callback):
        again = Callback(callback.user, callback.query, callback.body)
        again.task = asyncio.create_task(self._deliver(again))
        self._callbacks.append(again)
        return again

    async def next_sent(self, user, fragment="", kind=""):
        """The oldest message to `user` that matches and is newer than the last one returned."""

        def found():
            for index, one in enumerate(self.sent[self._read[user] :], self._read[user] + 1):
                if one.user == user and fragment in one.text and kind in one.kind:
                    return index
            return 0

        try:
            self._read[user] = await until(found)
        except TimeoutError:
            raise AssertionError(f"{user} never got {fragment!r}; sent: {self.sent}") from None
        return self.sent[self._read[user] - 1]

    def texts(self, user):
        return [one.text for one in self.sent if one.user == user]

    def fail(self, code, text="refused"):
        """Like the faults below, it meets the next message that the bot sends."""
        self._faults.append(Refusal(code, text))

    def rate_limit(self):
        self.fail(45009, "api freq out of limit")

    def drop_connection(self, *, after_sending=False):
        self._faults.append("drop after" if after_sending else "drop")

    def stall(self):
        self._faults.append("stall")

    def spoil_next_try(self, how):
        """A "lost" answer never gets back. A "stalled" body stops halfway, and stays open."""
        self._spoilt_tries.append(how)

    @property
    def is_idle(self):
        return all(callback.task.done() for callback in self._callbacks)

    def let_pass(self):
        self._faults.append(None)

    def expire_token(self):
        self.access_token = f"access-token-{next(self.ids)}"

    def keep(self, name, content):
        media_id = f"media{next(self.ids)}"
        self.media[media_id] = name, content
        return media_id

    def sign(self, *parts):
        return hashlib.sha1("".join(sorted([self.token, *parts])).encode()).hexdigest()

    def signed(self, encrypted, at=None):
        stamp, nonce = str(at or int(time.time())), str(next(self.ids))
        signature = self.sign(stamp, nonce, encrypted)
        return {"timestamp": stamp, "nonce": nonce, "msg_signature": signature}

    def encrypt(self, text):
        data = text.encode()
        data = os.urandom(16) + len(data).to_bytes(4) + data + self.account.encode()
        padding = 32 - len(data) % 32
        padded = data + bytes([padding]) * padding
        return base64.b64encode(self._cipher().encryptor().update(padded)).decode()

    def decrypt(self, encrypted):
        data = self._cipher().decryptor().update(base64.b64decode(encrypted))
        end = 20 + int.from_bytes(data[16:20])
        assert data[end : -data[-1]].decode() == self.account
        return data[20:end].decode()

    def _cipher(self):
        key = base64.b64decode(self.aes_key + "=")
        return Cipher(algorithms.AES(key), modes.CBC(key[:16]))

    async def post(self, query, body):
        """One try. Returns the status and the body."""
        async with self.http.post(self.bot_url + self.path, params=query, data=body) as response:
            return response.status, await response.text()

    async def _try(self, callback):
        how = self._spoilt_tries.popleft() if self._spoilt_tries else None
        if how == "stalled":
            body = _half_of(callback.body.encode())
            self._stalled.append(asyncio.create_task(self.post(callback.query, body)))
            return None, ""
        answer = await self.post(callback.query, callback.body)
        return (None, "") if how == "lost" else answer

    async def _deliver(self, callback):
        status = None
        while callback.tries < 3 and status != 200:
            callback.attempt = attempt = asyncio.create_task(self._try(callback))
            callback.tries += 1
            try:
                done, _ = await asyncio.wait([attempt], timeout=self.patience)
            finally:
                attempt.cancel()
            failed = not done or attempt.cancelled() or attempt.exception()
            status, body = (None, "") if failed else attempt.result()
            if status != 200:
                await asyncio.sleep(self.retry_gap)
                await self.may_retry.wait()
            elif body not in ("", "success"):
                self.passive_reply(callback.user, self._opened(body))
        return status

    def _opened(self, body):
        outer = {child.tag: child.text for child in ElementTree.fromstring(body)}
        signed = outer["TimeStamp"], outer["Nonce"], outer["Encrypt"]
        assert outer["MsgSignature"] == self.sign(*signed)
        inner = ElementTree.fromstring(self.decrypt(outer["Encrypt"]))
        return {child.tag: child.text for child in inner}

    def serve(self, method, path, handler, *, authorized=True):
        async def guarded(request):
            self.calls[path] += 1
            try:
                if authorized and request.query.get("access_token") != self.access_token:
                    raise Refusal(42001, "access_token expired")
                if not self.trusts_the_bot:
                    raise Refusal(self.untrusted_code, "not allowed, from ip: 203.0.113.7, hint: 1")
                answer = await handler(request)
            except Refusal as refusal:
                self.refused.append(refusal.answer["errcode"])
                answer = refusal.answer
            return web.json_response(answer) if isinstance(answer, dict) else answer

        self.app.router.add_route(method, f"/cgi-bin/{path}", guarded)

    def grant_token(self, account, secret, wrong_secret_code):
        if account != self.account:
            raise Refusal(40013, "invalid appid")
        if secret != self.secret:
            raise Refusal(wrong_secret_code, f"invalid secret {secret}")
        return {"access_token": self.access_token, "expires_in": 7200}

    async def sending(self, request, take):
        """Run `take` on a message's body, unless a fault is due."""
        raw = await request.text()
        assert "\\u" not in raw.replace("\\\\", ""), "WeChat would show the escapes"
        fault = self._faults.popleft() if self._faults else None
        if isinstance(fault, Refusal):
            raise fault
        answer = take(json.loads(raw)) if fault in (None, "drop after") else None
        if fault:
            if fault != "stall":
                request.transport.abort()
            await asyncio.Event().wait()
        return {"errcode": 0, "errmsg": "ok"} | answer

    async def _upload(self, request):
        media = (await request.post())["media"]
        with media.file:
            content = media.file.read()
        largest = dict(self.uploads).get(request.query["type"])
        if largest is None:
            raise Refusal(40004, "invalid media type")
        if not 5 < len(content) <= largest:
            raise Refusal(40006, "invalid media size")
        return {"media_id": self.keep(media.filename, content)}

    async def _download(self, request):
        if request.query["media_id"] not in self.media:
            raise Refusal(40007, "invalid media_id")
        name, content = self.media[request.query["media_id"]]
        kind = "application/json" if name.endswith(".json") else "application/octet-stream"
        headers = {"Content-Disposition": "attachment"}
        return web.Response(body=content, content_type=kind, headers=headers)
