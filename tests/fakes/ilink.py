"""A local iLink server and CDN that refuses what personal WeChat is known to refuse.

ana = ilink.person("ana")
await ana.binds(channel.accounts)   # or ana.will_scan(), then a login by any route
ana.says("hello")
await ana.hears("hi")
"""

import asyncio
import base64
import hashlib
import itertools
import secrets
import time
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field

from aiohttp import web
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from tests.fakes.host import until
from tests.rig.server import LoopbackServer

ALLOWANCE, WINDOW_SECONDS, MAX_TEXT = 10, 24 * 3600, 2000
ITEM_TYPES = {"text": 1, "image": 2, "voice": 3, "file": 4, "video": 5}


def encrypt(content, key):
    missing = 16 - len(content) % 16
    encryptor = Cipher(algorithms.AES(key), modes.ECB()).encryptor()
    return encryptor.update(content + bytes([missing]) * missing)


def decrypt(content, key):
    padded = Cipher(algorithms.AES(key), modes.ECB()).decryptor().update(content)
    return padded[: -padded[-1]]


def item(kind, **fields):
    return {"type": ITEM_TYPES[kind], f"{kind}_item": fields}


class Failure(Exception):
    def __init__(self, ret, reason):
        self.answer = {"ret": ret, "errmsg": reason}


def require(condition, reason, ret=-2):
    if not condition:
        raise Failure(ret, reason)


@dataclass
class Sent:
    """A message of the bot's, as the phone shows it."""

    to: str
    message_id: int
    kind: str  # text, image or file
    text: str = ""
    name: str = ""
    content: bytes = b""


@dataclass
class Code:
    """A QR code. `answer` is what a poll of it gets."""

    url: str
    answer: dict = field(default_factory=lambda: {"status": "wait"})
    scanner: "Person | None" = None
    digits: str = ""
    wrong: int = 0
    moved: bool = False


class QuietDialog:
    def __init__(self, on_confirmed):
        self.on_confirmed = on_confirmed

    async def show_code(self, url):
        pass

    async def confirmed(self, sender):
        if self.on_confirmed:
            await self.on_confirmed(sender)


class Person:
    def __init__(self, server, name):
        self.server = server
        self.id = f"{name}@im.wechat"
        self.identity = f"wechat:{self.id}"
        self.received = []
        self.typing = []  # each status: 1 starts, 2 stops
        self.sends_left = 0
        self.token = self.bot = self.context = ""
        self.written = 0  # in milliseconds
        self.queue = []  # what was written since the binding; a cursor is a place in it
        self.fetched = 0  # the place in the latest poll's cursor
        self.arrived = asyncio.Event()
        self.client_ids = {}
        self.send_times = deque(maxlen=2)
        self._read = 0

    # Logging in

    def will_scan(self):
        """Scan and confirm the next code, as soon as there is one."""
        self.server.scanners.append(self)

    async def binds(self, accounts, on_confirmed=None):
        """A whole login, straight through the adapter. It gives the person no role."""
        self.will_scan()
        await accounts.login(QuietDialog(on_confirmed))
        return self

    def scans(self, url, *, digits="", redirect=False):
        """With `digits`, the phone shows them. Follow it with `confirms`."""
        code = self.server.code(url)
        assert code.answer["status"] == "wait", "that code is dead"
        code.scanner, code.digits, code.moved = self, digits, redirect
        code.answer = {"status": "scaned"}

    def confirms(self, url, **changes):
        self.binds_elsewhere()
        self.token, self.bot = secrets.token_hex(16), f"{secrets.token_hex(4)}@im.bot"
        self.server.by_token[self.token] = self
        self.queue, self.fetched, self.context = [], 0, ""
        self.server.code(url).answer = {
            "status": "confirmed",
            "bot_token": self.token,
            "ilink_bot_id": self.bot,
            "ilink_user_id": self.id,
            "baseurl": self.server.url,
            **changes,
        }

    def binds_elsewhere(self):
        """The bot's token goes stale."""
        self.server.by_token.pop(self.token, None)
        self.arrived.set()

    # Writing

    def says(self, text, quote=None, **fields):
        reference = {"ref_msg": quote} if quote else {}
        return self.writes(item("text", text=text) | reference, **fields)

    def sends(self, name, content):
        media, md5 = self.server.store(content), hashlib.md5(content).hexdigest()
        return self.writes(
            item("file", media=media, file_name=name, md5=md5, len=f"{len(content)}")
        )

    def writes(self, *items, **fields):
        """Any items. Returns the message, and `fields` replace its own."""
        self.written = fields.get("create_time_ms") or max(
            time.time_ns() // 10**6, self.written + 1
        )
        self.context, self.sends_left = secrets.token_hex(8), self.server.allowance
        message = {
            "seq": len(self.queue) + 1,
            "message_id": next(self.server.ids),
            "from_user_id": self.id,
            "to_user_id": self.bot,
            "create_time_ms": self.written,
            "message_type": 1,
            "message_state": 2,
            "context_token": self.context,
            "item_list": list(items),
            **fields,
        }
        return self.redeliver(message)

    def redeliver(self, message, **changes):
        self.queue.append(message | changes)
        self.arrived.set()
        return self.queue[-1]

    def window_closes(self):
        self.sends_left = 0

    # Reading

    async def hears(self, fragment="", kinds=("text",)):
        """The next message that contains `fragment`."""

        def place():
            unread = enumerate(self.received[self._read :], self._read + 1)
            return next(
                (n for n, sent in unread if sent.kind in kinds and fragment in sent.text), 0
            )

        try:
            self._read = await until(place)
        except TimeoutError:
            raise AssertionError(f"never heard {fragment!r}, only {self.transcript}") from None
        return self.received[self._read - 1]

    async def gets_file(self):
        return await self.hears(kinds=("file", "image"))

    @property
    def transcript(self):
        return [sent.text or f"<{sent.kind}>" for sent in self.received]


class FakeIlink(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.sent = []
        self.listeners = []  # each is called with every Sent
        self.refused = []  # the reason for each call that broke a rule
        self.calls = Counter()
        self.allowance = ALLOWANCE
        self.throttle = False  # whether a third send within a second is refused
        self.poll_seconds = 35
        self.full_urls = True  # whether it names whole addresses for files
        self.elsewhere = LoopbackServer()  # another host, where a login can be redirected
        self.people, self.by_token, self.codes, self.blobs = {}, {}, {}, {}
        self.scanners = deque()
        self.ids = itertools.count(2**63 + 1)
        self._uploads = {}
        self._faults = defaultdict(deque)
        self._methods = {
            "getupdates": self._get_updates,
            "sendmessage": self._send_message,
            "getconfig": self._get_config,
            "sendtyping": self._send_typing,
            "getuploadurl": self._get_upload_url,
            "notifystart": self._notified,
            "notifystop": self._notified,
        }
        for path, method, handler in (
            ("/ilink/bot/get_bot_qrcode", "POST", self._new_code),
            ("/ilink/bot/get_qrcode_status", "GET", self._code_status),
            ("/ilink/bot/{name:.+}", "POST", self._call),
            ("/c2c/upload", "POST", self._upload),
            ("/c2c/download", "GET", self._download),
        ):
            for server in (self, self.elsewhere):
                server.app.router.add_route(method, path, self._faulty(handler, server))

    async def start(self, port=0):
        await super().start(port)
        await self.elsewhere.start()

    async def stop(self):
        await self.elsewhere.stop()
        await super().stop()

    @property
    def settings(self):
        """The `wechat` section for a bot that uses this server, unpaced and quick to retry."""
        urls = {"api_url": self.url, "cdn_url": f"{self.url}/c2c"}
        return urls | {"allowed_hosts": self.url, "sends_per_second": 0, "retry_seconds": 0.02}

    def person(self, name):
        return self.people.setdefault(name, Person(self, name))

    def code(self, url):
        return self.codes[url.rpartition("=")[2]]

    def expire(self, url):
        self.code(url).answer = {"status": "expired"}

    def store(self, content, *, raw_key=False):
        """Put a file on the CDN, and give its `media`."""
        key, name = secrets.token_bytes(16), f"{secrets.token_hex(8)}+/="
        self.blobs[name] = encrypt(content, key)
        encoded = base64.b64encode(key if raw_key else key.hex().encode()).decode()
        return {"encrypt_query_param": name, "aes_key": encoded, "encrypt_type": 1}

    # What goes wrong. `name` is the last part of a call's path.

    def answer(self, name, body=None, *, status=200, times=1):
        self._faults[name] += [("answer", status, body or {})] * times

    def rate_limit(self, times=1):
        self.answer("sendmessage", {"ret": -2, "errmsg": "rate limited"}, times=times)

    def drop(self, name="sendmessage", *, after=False, times=1):
        """Cut the connection, before or `after` the call has had its effect."""
        self._faults[name] += [("drop", after)] * times

    def stall(self, name="getupdates", times=1):
        """Never answer the next call. A poll that is open now ends first."""
        self._faults[name] += [("stall",)] * times
        self.end_polls()

    def end_polls(self):
        for person in self.people.values():
            person.arrived.set()

    def _faulty(self, handler, server):
        async def handle(request):
            name = request.path.rpartition("/")[2]
            self.calls[name] += 1
            self.calls["elsewhere"] += server is self.elsewhere
            match self._faults[name].popleft() if self._faults[name] else None:
                case ("answer", status, body):
                    await request.read()
                    return web.json_response(body, status=status)
                case ("stall",):
                    await asyncio.Future()
                case ("drop", after):
                    if after:
                        await handler(request)
                    request.transport.abort()
                    return web.Response()
            try:
                answer = await handler(request)
            except Failure as failure:
                self.refused.append(failure.answer["errmsg"])
                answer = failure.answer
            if isinstance(answer, dict):
                return web.json_response(answer, content_type="application/octet-stream")
            return answer

        return handle

    # The protocol

    def _check_headers(self, request):
        headers = request.headers
        require(headers.get("iLink-App-Id") == "bot", "no app id", -3)
        require(int(headers.get("iLink-App-ClientVersion", 0)) >= 2 << 16, "old client", -3)
        if request.method == "POST":
            require(headers.get("AuthorizationType") == "ilink_bot_token", "no auth type", -3)
            require(base64.b64decode(headers.get("X-WECHAT-UIN", "")).isdigit(), "bad uin", -3)

    async def _new_code(self, request):
        self._check_headers(request)
        require(request.query.get("bot_type") == "3", "bad bot type", -3)
        require((await request.json())["local_token_list"] == [], "another's token", -3)
        handle = secrets.token_hex(16)
        url = f"{self.url}/q/7GiQu1?bot_type=3&qrcode={handle}"
        self.codes[handle] = Code(url)
        if self.scanners:
            self.scanners.popleft().confirms(url)
        return {"qrcode": handle, "qrcode_img_content": url}

    async def _code_status(self, request):
        self._check_headers(request)
        code, given = self.codes[request.query["qrcode"]], request.query.get("verify_code")
        if code.moved != (request.host in self.elsewhere.url):
            require(code.moved, "a code that this host does not know", -3)
            host = self.elsewhere.url.removeprefix("http://")
            return {"status": "scaned_but_redirect", "redirect_host": host}
        if code.digits and given != code.digits:
            code.wrong += given is not None
            return {"status": "verify_code_blocked" if code.wrong >= 3 else "need_verifycode"}
        code.digits = ""
        return code.answer

    async def _call(self, request):
        self._check_headers(request)
        body = await request.json()
        require(body["base_info"]["channel_version"].startswith("2."), "bad version", -3)
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if token in self.by_token:
            method = self._methods[request.path.rpartition("/")[2]]
            answer = await method(self.by_token[token], body)
            if token in self.by_token:
                return answer
        return {"errcode": -14, "errmsg": "session timeout"}

    async def _notified(self, person, body):
        return {"ret": 0}

    async def _get_updates(self, person, body):
        bot, _, place = (body["get_updates_buf"] or f"{person.bot}/0").partition("/")
        require(bot == person.bot, "a cursor of another binding")
        person.fetched = start = int(place)
        if len(person.queue) <= start:
            person.arrived.clear()
            timer = asyncio.get_running_loop().call_later(self.poll_seconds, person.arrived.set)
            try:
                await person.arrived.wait()
            finally:
                timer.cancel()
        return {"msgs": person.queue[start:], "get_updates_buf": f"{bot}/{len(person.queue)}"}

    async def _send_message(self, person, body):
        message = body["msg"]
        require(message["to_user_id"] == person.id, "not the bound user")
        require((message["message_type"], message["message_state"]) == (2, 2), "bad state")
        require(len(message["item_list"]) == 1, "one item at a time")
        if known := person.client_ids.get(message["client_id"]):
            return {"message_id": known}  # only the first shows
        token = message.get("context_token")
        known_tokens = (each.get("context_token") for each in reversed(person.queue))
        require(token and token in known_tokens, "bad context token")
        require(time.time() < person.written / 1000 + WINDOW_SECONDS, "the window is closed")
        require(person.sends_left > 0, "the allowance is spent")
        now, times = time.monotonic(), person.send_times
        require(not (self.throttle and len(times) == 2 and now - times[0] < 1), "rate limited")
        sent = Sent(person.id, next(self.ids), **self._shown(message["item_list"][0]))
        times.append(now)
        person.sends_left -= 1
        person.client_ids[message["client_id"]] = sent.message_id
        person.received.append(sent)
        self.sent.append(sent)
        for listener in self.listeners:
            listener(sent)
        return {"message_id": sent.message_id}

    def _shown(self, sent_item):
        kind = next(kind for kind, number in ITEM_TYPES.items() if number == sent_item["type"])
        part = sent_item[f"{kind}_item"]
        if kind == "text":
            require(part["text"].strip() and len(part["text"]) <= MAX_TEXT, "bad length")
            return {"kind": kind, "text": part["text"]}
        name = part["media"]["encrypt_query_param"]
        declared, blob = self._uploads[name], self.blobs[name]
        require(declared["media_type"] == {"image": 1, "file": 3}[kind], "wrong media type")
        key = base64.b64decode(part["media"]["aes_key"])
        require(key == declared["aeskey"].encode(), "the key must be base64 of its hex")
        content = decrypt(blob, bytes.fromhex(declared["aeskey"]))
        require(hashlib.md5(content).hexdigest() == declared["rawfilemd5"], "wrong MD5")
        size, wanted = ("mid_size", len(blob)) if kind == "image" else ("len", str(len(content)))
        require(part[size] == wanted, "wrong size")
        return {"kind": kind, "name": part.get("file_name", ""), "content": content}

    async def _get_config(self, person, body):
        require(body["ilink_user_id"] == person.id and body["context_token"], "bad user")
        return {"ret": 0, "typing_ticket": f"ticket-{person.bot}"}

    async def _send_typing(self, person, body):
        require(body["typing_ticket"] == f"ticket-{person.bot}", "bad ticket")
        person.typing.append(body["status"])
        return {"ret": 0}

    async def _get_upload_url(self, person, body):
        require(body["to_user_id"] == person.id, "not the bound user")
        require(body["filesize"] == (body["rawsize"] // 16 + 1) * 16, "not the ciphertext's size")
        name = secrets.token_hex(8)
        self._uploads[name] = body
        query = f"encrypted_query_param={name}&filekey={body['filekey']}"
        whole = {"upload_full_url": f"{self.url}/c2c/upload?{query}"}
        return whole if self.full_urls else {"upload_param": name}

    async def _upload(self, request):
        name, blob = request.query["encrypted_query_param"], await request.read()
        declared = self._uploads[name]
        sizes = {len(blob), request.content_length, declared["filesize"]}
        wrong_key = request.query["filekey"] != declared["filekey"]
        if len(sizes) > 1 or wrong_key or "Authorization" in request.headers:
            return web.Response(status=400, headers={"x-error-message": "bad upload"})
        self.blobs[name] = blob
        return web.Response(headers={"x-encrypted-param": name})

    async def _download(self, request):
        blob = self.blobs.get(request.query["encrypted_query_param"])
        return web.Response(status=404) if blob is None else web.Response(body=blob)
