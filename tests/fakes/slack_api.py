"""Slack's Web API and file host, with their scopes and rate limits. Use it as `FakeSlack`."""

import asyncio
import json
import math
import time
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field

from aiohttp import web

from tests.fakes import slack_content as content
from tests.fakes.slack_content import SlackError, require
from tests.fakes.slack_events import Events
from tests.rig.server import LoopbackServer

BOT = "UBOT"
BOT_TOKEN, APP_TOKEN = "xoxb-1111-2222-testBotSecret", "xapp-1-A111-2222-testAppSecret"
LOGIN_PAGE = "<!DOCTYPE html><title>Sign in | Slack</title>"

# Each method's scope, and its calls a minute. Only "chat" and "assistant" methods take JSON.
METHODS = {
    "apps.connections.open": ("", 20),
    "assistant.threads.setStatus": ("chat:write", 600),
    "auth.test": ("", 600),
    "chat.delete": ("chat:write", 50),
    "chat.postEphemeral": ("chat:write", 100),
    "chat.postMessage": ("chat:write", 400),
    "chat.update": ("chat:write", 50),
    "conversations.history": ("im:history", 50),
    "conversations.info": ("channels:read", 50),
    "conversations.open": ("im:write", 50),
    "conversations.replies": ("im:history", 50),
    "files.completeUploadExternal": ("files:write", 100),
    "files.getUploadURLExternal": ("files:write", 100),
    "files.info": ("files:read", 100),
    "users.conversations": ("channels:read", 50),
    "users.info": ("users:read", 100),
}
SCOPES = {scope for scope, _ in METHODS.values() if scope} | {
    *("app_mentions:read", "chat:write.customize", "commands", "im:read"),
    *("channels:history", "groups:history", "groups:read", "mpim:history", "mpim:read"),
}


@dataclass(eq=False)
class Post:
    """One of the bot's messages. The object changes as the message does."""

    channel: str
    ts: str
    thread: str
    body: dict = field(default_factory=dict)
    file: tuple[str, bytes] | None = None
    only_for: str = ""  # the user who sees an ephemeral message
    edits: int = 0
    deleted: bool = False

    @property
    def text(self):
        return content.shown(self.body)

    @property
    def buttons(self):
        return list(content.buttons(self.body))


class SlackApi(LoopbackServer):
    def __init__(self, *, rate_limits=True):
        super().__init__()
        self.bot_token, self.app_token, self.scopes = BOT_TOKEN, APP_TOKEN, set(SCOPES)
        self.rate_limits = rate_limits
        self.events = Events(self.app)
        self.names = {BOT: "greenroom"}
        self.history = {}  # every message by ts, for each channel that the bot is in
        self.posts = {}  # the bot's lasting messages, by channel and ts
        self.whispers = []  # its ephemeral ones
        self.listeners = []  # called with a Post whenever one is made, edited or deleted
        self.files = {}  # id: (file object, bytes)
        self.statuses = []  # (channel, thread)
        self.pinged, self.fetched = [], []  # what the bot's messages made Slack do
        self.calls, self.limited = Counter(), Counter()
        self.serves_login_page = False
        self._faults = defaultdict(deque)
        self._recent = defaultdict(deque)
        self._clock = 0
        self.app.router.add_post("/api/{method}", self._call)
        self.app.router.add_post("/upload/{id}", self._receive_file)
        self.app.router.add_get("/files/{id}", self._serve_file)
        self.app.router.add_get("/signin", self._serve_login_page)

    @property
    def api_url(self):
        return f"{self.url}/api/"

    def rate_limit(self, method, seconds=1):
        """The next call is told to wait."""
        self._faults[method].append(lambda _: _too_many(seconds))

    def fail(self, method, error, status=200):
        body = {"ok": False, "error": error}
        self._faults[method].append(lambda _: web.json_response(body, status=status))

    def answer(self, method, **fields):
        """The next call succeeds with only these fields."""
        self._faults[method].append(lambda _: web.json_response({"ok": True, **fields}))

    def hang_up_on(self, method):
        """The next call's connection breaks before it has any effect."""
        self._faults[method].append(lambda request: request.transport.abort() or web.Response())

    def stall(self, method):
        """The next call is neither answered nor carried out."""
        self._faults[method].append(None)

    def next_ts(self):
        self._clock = max(self._clock + 1, time.time_ns() // 1000)
        return f"{self._clock // 10**6}.{self._clock % 10**6:06}"

    def dm(self, user):
        """The id of that person's private chat with the bot."""
        self.history.setdefault(channel := f"D{user[1:]}", {})
        return channel

    def add_file(self, name, data, **fields):
        file_id = f"F{len(self.files) + 1:04}"
        file = {"id": file_id, "name": name, "size": len(data), "mimetype": "text/plain"}
        file |= {"url_private_download": f"{self.url}/files/{file_id}", **fields}
        self.files[file_id] = file, data
        return file

    def record(self, channel, message):
        """Put a message in the history, and return it."""
        history = self.history[channel]
        history[message["ts"]] = message
        if parent := history.get(message.get("thread_ts")):
            parent.update(thread_ts=parent["ts"], latest_reply=message["ts"])
        return message

    def raise_event(self, event):
        return self.events.deliver(
            "events_api",
            {"type": "event_callback", "team_id": "T1", "event_id": self.next_ts(), "event": event},
        )

    async def _call(self, request):
        method = request.match_info["method"]
        if request.content_type != "application/json":
            body = dict(await request.post())
        else:
            body = await request.json() if method.startswith(("chat.", "assistant.")) else {}
        self.calls[method] += 1
        if self._faults[method]:
            fault = self._faults[method].popleft()
            return fault(request) if fault else await asyncio.Future()
        try:
            require(method in METHODS, "unknown_method")
            token = self.app_token if method.startswith("apps.") else self.bot_token
            require(request.headers.get("Authorization") == f"Bearer {token}", "invalid_auth")
            self._need(METHODS[method][0])
            if wait := self._wait(method, body):
                self.limited[method] += 1
                return _too_many(wait)
            answer = {"ok": True, **getattr(self, "_" + method.replace(".", "_").lower())(body)}
            self.pinged += content.pings(body)
            self.fetched += content.fetched(method, body)
        except SlackError as error:
            answer = error.body
        return web.json_response(answer, headers={"X-OAuth-Scopes": ",".join(self.scopes)})

    def _need(self, scope):
        if scope and scope not in self.scopes:
            raise SlackError("missing_scope", needed=scope)

    def _wait(self, method, body):
        rates = {method: (METHODS[method][1], 60)} if self.rate_limits else {}
        if rates and method == "chat.postMessage":
            rates[body["channel"]] = (4, 3)
        now = time.monotonic()
        for key, (calls, seconds) in rates.items():
            if len(recent := self._recent[key]) >= calls and recent[-calls] + seconds > now:
                return math.ceil(recent[-calls] + seconds - now)
        for key in rates:
            self._recent[key].append(now)
        return 0

    def _channel(self, channel):
        require(
            channel in self.history, "not_in_channel" if channel[0] == "C" else "channel_not_found"
        )
        return self.history[channel]

    def _publish(self, channel, body, file=None):
        self._channel(channel)
        post = Post(channel, self.next_ts(), body.get("thread_ts", ""), body, file)
        self.posts[channel, post.ts] = post
        message = {"type": "message", "ts": post.ts, "user": BOT, "bot_id": "B1"}
        message |= {key: body[key] for key in ("text", "blocks", "thread_ts") if key in body}
        self._changed(post, self.record(channel, message))
        return {"channel": channel, "ts": post.ts}

    def _changed(self, post, event):
        self.raise_event(
            {"type": "message", "channel": post.channel, **event}
        )  # bots hear themselves
        for listener in self.listeners:
            listener(post)

    def _own_post(self, body):
        self._channel(body["channel"])
        require((body["channel"], body["ts"]) in self.posts, "message_not_found")
        return self.posts[body["channel"], body["ts"]]

    def _auth_test(self, _):
        return {
            "user_id": BOT,
            "bot_id": "B1",
            "user": "greenroom",
            "team": "Acme",
            "team_id": "T1",
        }

    def _apps_connections_open(self, _):
        return {"url": f"ws{self.url.removeprefix('http')}/link/{self.events.new_ticket()}"}

    def _assistant_threads_setstatus(self, body):
        self.statuses.append((body["channel_id"], body["thread_ts"]))
        return {}

    def _chat_postmessage(self, body):
        if body.keys() & {"username", "icon_url", "icon_emoji"}:
            self._need("chat:write.customize")
        content.validate(body)
        channel = body["channel"]
        return self._publish(self.dm(channel) if channel in self.names else channel, body)

    def _chat_postephemeral(self, body):
        self._channel(body["channel"])
        content.validate(body)
        thread = body.get("thread_ts", "")
        self.whispers.append(Post(body["channel"], "", thread, body, only_for=body["user"]))
        return {"message_ts": self.next_ts()}

    def _chat_update(self, body):
        post = self._own_post(body)
        content.validate(body)
        new = {key: body[key] for key in ("text", "blocks") if key in body}
        post.body, post.edits = post.body | new, post.edits + 1
        (message := self.history[post.channel][post.ts]).update(new)
        self._changed(
            post, {"subtype": "message_changed", "ts": self.next_ts(), "message": message}
        )
        return {"channel": post.channel, "ts": post.ts}

    def _chat_delete(self, body):
        post = self._own_post(body)
        del self.posts[post.channel, post.ts], self.history[post.channel][post.ts]
        post.deleted = True
        self._changed(post, {"subtype": "message_deleted", "ts": self.next_ts()})
        return {}

    def _conversations_open(self, body):
        require(body["users"] in self.names, "user_not_found")
        return {"channel": {"id": self.dm(body["users"])}}

    def _conversations_info(self, body):
        channel = body["channel"]
        require(channel in self.history or channel[0] == "C", "channel_not_found")
        kind = {"is_im": True} if channel[0] == "D" else {"is_member": channel in self.history}
        return {"channel": {"id": channel, **kind}}

    def _conversations_history(self, body):
        messages = reversed(self._channel(body["channel"]).values())
        on_top = [m for m in messages if m.get("thread_ts", m["ts"]) == m["ts"]]
        return _page("messages", [m for m in on_top if m["ts"] > body.get("oldest", "")], body)

    def _conversations_replies(self, body):
        history, thread = self._channel(body["channel"]), body["ts"]
        require(thread in history, "thread_not_found")
        since = max(thread, body.get("oldest", ""))
        replies = [m for m in history.values() if m.get("thread_ts") == thread and m["ts"] > since]
        return _page("messages", [history[thread], *replies], body)

    def _users_conversations(self, body):
        return _page("channels", [{"id": channel} for channel in self.history], body)

    def _users_info(self, body):
        require(body["user"] in self.names, "user_not_found")
        return {"user": {"profile": {"display_name": self.names[body["user"]]}, "locale": "en-US"}}

    def _files_info(self, body):
        require(body["file"] in self.files, "file_not_found")
        return {"file": self.files[body["file"]][0]}

    def _files_getuploadurlexternal(self, body):
        require(0 < int(body["length"]) <= 2**30, "invalid_arguments")
        file = self.add_file(body["filename"], b"", size=int(body["length"]))
        return {"file_id": file["id"], "upload_url": f"{self.url}/upload/{file['id']}"}

    def _files_completeuploadexternal(self, body):
        for shared in json.loads(body["files"]):
            file, data = self.files[shared["id"]]
            require(len(data) == file["size"], "file_not_found")
            self.pinged += content.PING.findall(shared.get("title", file["name"]))
            self._publish(body["channel_id"], body, (file["name"], data))
        return {}

    async def _receive_file(self, request):
        file, _ = self.files[request.match_info["id"]]
        self.files[file["id"]] = file, await request.read()
        return web.Response(text="OK")

    async def _serve_file(self, request):
        token = request.headers.get("Authorization")
        if self.serves_login_page or token != f"Bearer {self.bot_token}":
            raise web.HTTPFound("/signin")
        file, data = self.files[request.match_info["id"]]
        return web.Response(body=data, content_type=file["mimetype"])

    async def _serve_login_page(self, _):
        return web.Response(text=LOGIN_PAGE, content_type="text/html")


def _too_many(seconds):
    body = {"ok": False, "error": "ratelimited"}
    return web.json_response(body, status=429, headers={"Retry-After": str(seconds)})


def _page(name, items, body):
    start = int(body.get("cursor", 0))
    end = start + int(body.get("limit", 100))
    cursor = str(end) if end < len(items) else ""
    return {name: items[start:end], "response_metadata": {"next_cursor": cursor}}
