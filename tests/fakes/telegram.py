"""The rig's fake Telegram, made to refuse what the real service refuses."""

import asyncio
import contextlib
import json
import math
import re
import time
from collections import defaultdict, deque
from urllib.parse import urlsplit

import aiohttp
from aiohttp import web

from tests.rig.telegram import BOT_USER, TOKEN, ApiError, FakeTelegram, visible_length

OBJECT_PARAMETERS = {"caption_entities", "link_preview_options", "reply_markup", "reply_parameters"}
INTEGER_PARAMETERS = {"chat_id", "message_id", "message_thread_id"}
METERED = {"editmessagereplymarkup", "editmessagetext", "senddocument", "sendmessage", "sendphoto"}


class Rejection(ApiError):
    def __init__(self, description, code=400, **parameters):
        super().__init__(description, code)
        self.parameters = {name: value for name, value in parameters.items() if value is not None}


def require(condition, problem):
    if not condition:
        raise ApiError(f"Bad Request: {problem}")


def find_entities(text):
    return [
        {
            "type": "mention" if match[0].startswith("@") else "bot_command",
            "offset": visible_length(text[: match.start()], None),
            "length": len(match[0]),
        }
        for match in re.finditer(r"^/[\w@]+|(?<![\w/])@\w+", text, re.ASCII)
    ]


def check_entities(text, entities):
    units = text.encode("utf-16-le")
    # The real service drops those past the hundredth without a word, which is worse.
    require(len(entities) <= 100, "ENTITIES_TOO_LONG")
    require(sum(len(entity.get("url", "")) for entity in entities) <= 9500, "ENTITIES_TOO_LONG")
    for entity in entities:
        start, end = 2 * entity["offset"], 2 * (entity["offset"] + entity["length"])
        require(0 <= start < end <= len(units), "can't parse entities: out of the text's range")
        try:
            units[start:end].decode("utf-16-le")
        except UnicodeDecodeError:
            require(False, "can't parse entities: it ends in the middle of a UTF-16 symbol")
        if entity["type"] == "text_link":
            url = urlsplit(entity["url"])
            known = url.scheme == "tg" or (url.scheme in ("http", "https") and "." in url.netloc)
            require(known, f"entity URL '{entity['url']}' is invalid: Wrong HTTP URL")


class StrictTelegram(FakeTelegram):
    def __init__(self, token=TOKEN):
        super().__init__(token)
        self.requests = []  # (lower-case method, parameters) of each call that succeeded
        self.press_answers = {}
        self.flood_limits = False
        self.privacy_mode = True  # only what getMe says: every queued message is delivered
        self.max_download = 20 * 2**20
        self.max_upload = 50 * 2**20
        self.webhook = {}  # the parameters of setWebhook, while one is set
        self.webhook_statuses = []  # of each delivery; 0 if nobody answered
        self._faults = defaultdict(deque)
        self._blocked = set()
        self._migrated = {}
        self._topics = set()
        self._open_presses = set()
        self._send_times = defaultdict(deque)
        self._poll = None
        self._delivery = None
        self._methods |= {
            "answercallbackquery": self._answer_press,
            "getfile": self._get_file,
            "getme": lambda _: {**BOT_USER, "can_read_all_group_messages": not self.privacy_mode},
            "setmycommands": self._set_commands,
            "setwebhook": self._set_webhook,
        }

    async def stop(self):
        self._delete_webhook({})
        await super().stop()

    # What people do

    def send_user_message(self, chat_id, text, *, user_id=None, **fields):
        """Commands and mentions get their entities, unless the test brings its own."""
        if entities := find_entities(text or fields.get("caption", "")):
            fields.setdefault("entities" if text else "caption_entities", entities)
        return super().send_user_message(chat_id, text, user_id=user_id, **fields)

    def send_user_document(self, chat_id, name, content, caption="", **fields):
        document = {**self.add_file(content), "file_name": name}
        del document["file_path"]
        if caption:
            fields["caption"] = caption
        return self.send_user_message(chat_id, "", document=document, **fields)

    def push_update(self, update):
        """A topic exists once somebody has written in it."""
        message = update.get("message")
        if isinstance(message, dict) and message.get("is_topic_message"):
            self._topics.add((message["chat"]["id"], message["message_thread_id"]))
        if "callback_query" in update:
            self._open_presses.add(update["callback_query"]["id"])
        super().push_update(update)

    def block(self, chat_id):
        self._blocked.add(chat_id)

    def unblock(self, chat_id):
        self._blocked.discard(chat_id)

    def migrate(self, old, new):
        """Turn a group into a supergroup, with the service message that each side gets."""
        self._migrated[old] = new
        self.send_user_message(old, "", migrate_to_chat_id=new)
        self.send_user_message(new, "", migrate_from_chat_id=old)

    # What goes wrong

    def fail_next(self, method, code, description, *, retry_after=None, times=1):
        for _ in range(times):
            fault = Rejection(description, code, retry_after=retry_after)
            self._faults[method.lower()].append(fault)

    def drop_next(self, method):
        """Close the connection, without carrying out the call."""
        self._faults[method.lower()].append("drop")

    def stall_next(self, method):
        """Never answer, nor carry out the call."""
        self._faults[method.lower()].append("stall")

    def redeliver(self, update):
        """As if the poll that confirmed it had been lost. It goes to the poll that is open."""
        self.unconfirmed.append(update)
        self._arrived.set()

    def expire_presses(self):
        self._open_presses.clear()

    # HTTP

    async def _handle(self, request):
        method = request.match_info["method"].lower()
        self.calls[method] += 1
        try:
            if request.match_info["token"] != self.token:
                raise ApiError("Unauthorized", 401)
            try:
                params = await self._params(request)
                await self._suffer_fault(method, request)
                self._check_chat(method, params)
                result = await self._dispatch(method, params)
            except (AttributeError, KeyError, TypeError, ValueError) as error:
                raise ApiError(f"Bad Request: missing or invalid parameter {error}") from error
        except ApiError as error:
            self.rejected[f"{method}: {error}"] += 1
            body = {"ok": False, "error_code": error.code, "description": str(error)}
            if isinstance(error, Rejection) and error.parameters:
                body["parameters"] = error.parameters
            return web.json_response(body, status=error.code)
        self.requests.append((method, params))
        return web.json_response({"ok": True, "result": result})

    @staticmethod
    async def _params(request):
        params = await FakeTelegram._params(request)
        if isinstance(upload := (await request.post()).get("document"), web.FileField):
            params["file_name"] = upload.filename
        for name in params.keys() & (OBJECT_PARAMETERS | INTEGER_PARAMETERS | {"entities"}):
            if isinstance(params[name], str):
                params[name] = json.loads(params[name])
        return params

    async def _suffer_fault(self, method, request):
        if not self._faults[method]:
            return
        fault = self._faults[method].popleft()
        if isinstance(fault, Rejection):
            raise fault
        if fault == "drop":
            request.transport.abort()
        await asyncio.Future()

    def _check_chat(self, method, params):
        if (chat := params.get("chat_id")) is None:
            return
        if chat in self._blocked:
            raise ApiError("Forbidden: bot was blocked by the user", 403)
        if chat in self._migrated:
            problem = "Bad Request: group chat was upgraded to a supergroup chat"
            raise Rejection(problem, migrate_to_chat_id=self._migrated[chat])
        thread = params.get("message_thread_id")
        require(thread is None or (chat, thread) in self._topics, "message thread not found")
        if self.flood_limits and method in METERED:
            self._meter(chat)

    def _meter(self, chat):
        """A private chat gets one a second, and the short burst that Telegram tolerates."""
        now = time.monotonic()
        budgets = [("all", 30, 1), (chat, 20, 60) if chat < 0 else (chat, 3, 3)]
        for key, sends, seconds in budgets:
            times = self._send_times[key]
            while times and times[0] <= now - seconds:
                times.popleft()
            if len(times) >= sends:
                wait = math.ceil(times[0] + seconds - now)
                raise Rejection(f"Too Many Requests: retry after {wait}", 429, retry_after=wait)
        for key, _, _ in budgets:
            self._send_times[key].append(now)

    # Receiving

    async def _get_updates(self, params):
        if self.webhook:
            raise ApiError("Conflict: can't use getUpdates method while webhook is active", 409)
        self._end_poll("other getUpdates request; make sure that only one bot instance is running")
        self._poll = ended = asyncio.get_running_loop().create_future()
        updates = asyncio.ensure_future(super()._get_updates(params))
        try:
            await asyncio.wait([updates, ended], return_when=asyncio.FIRST_COMPLETED)
            if not updates.done():
                raise ApiError(f"Conflict: terminated by {ended.result()}", 409)
            return updates.result()
        finally:
            updates.cancel()

    def _end_poll(self, cause):
        if self._poll and not self._poll.done():
            self._poll.set_result(cause)

    def _set_webhook(self, params):
        # Telegram wants HTTPS; this fake delivers to the test's own server and nowhere else.
        require(urlsplit(params["url"]).hostname == "127.0.0.1", "bad webhook: Failed to resolve")
        secret = params.get("secret_token", "")
        require(re.fullmatch(r"[\w-]{0,256}", secret, re.ASCII), "secret token is invalid")
        self._delete_webhook(params)
        self._end_poll("setWebhook request")
        self.webhook = params
        self._delivery = asyncio.create_task(self._deliver(params["url"], secret))
        return True

    def _delete_webhook(self, params):
        if self._delivery:
            self._delivery.cancel()
        self.webhook, self._delivery = {}, None
        return super()._delete_webhook(params)

    def _webhook_info(self, params):
        info = {**super()._webhook_info(params), "url": self.webhook.get("url", "")}
        if self.webhook_statuses and (status := self.webhook_statuses[-1]) != 200:
            problem = f"Wrong response from the webhook: {status}"
            info["last_error_message"] = problem if status else "Connection refused"
            info["last_error_date"] = int(time.time())
        return info

    async def _deliver(self, url, secret):
        headers = {"X-Telegram-Bot-Api-Secret-Token": secret}
        async with aiohttp.ClientSession(headers=headers) as http:
            while True:
                while not self.unconfirmed:
                    self._arrived.clear()
                    await self._arrived.wait()
                status = 0
                with contextlib.suppress(aiohttp.ClientError):
                    async with http.post(url, json=self.unconfirmed[0]) as response:
                        status = response.status
                self.webhook_statuses.append(status)
                if 200 <= status < 300:
                    self.unconfirmed.popleft()
                else:
                    await asyncio.sleep(0.05)

    # Other methods

    def _answer_press(self, params):
        query, text = params["callback_query_id"], params.get("text", "")
        require(query in self._open_presses, "query is too old and response timeout expired")
        require(len(text) <= 200, "MESSAGE_TOO_LONG")
        self._open_presses.remove(query)
        self.press_answers[query] = text
        return True

    def _set_commands(self, params):
        require(len(params["commands"]) <= 100, "BOT_COMMANDS_TOO_MUCH")
        for entry in params["commands"]:
            require(re.fullmatch("[a-z0-9_]{1,32}", entry["command"]), "BOT_COMMAND_INVALID")
            require(1 <= len(entry["description"]) <= 256, "BOT_COMMAND_DESCRIPTION_INVALID")
        return True

    def _get_file(self, params):
        require(params["file_id"] in self.files, "invalid file_id")
        require(len(self.files[params["file_id"]]) <= self.max_download, "file is too big")
        return self._describe_file(params["file_id"])

    def _send_draft(self, params):
        require(params["chat_id"] > 0, "TEXTDRAFT_PEER_INVALID")
        require(int(params["draft_id"]), "RANDOM_ID_INVALID")
        return super()._send_draft(params)

    def _send_file(self, params, kind):
        caption = params.get("caption", "")
        require(len(caption) <= 1024, "message caption is too long")
        check_entities(caption, params.get("caption_entities", []))
        require(params[kind], "file must be non-empty")
        if len(params[kind]) > self.max_upload:
            raise ApiError("Request Entity Too Large", 413)
        return super()._send_file(params, kind)

    def _edit_text(self, params):
        message, text = self._existing(params), self._checked_text(params)
        require("text" in message, "there is no text in the message to edit")
        same = all(params.get(part) == message.get(part) for part in ("text", "reply_markup"))
        same &= params.get("entities", []) == message["entities"]
        require(not same, "message is not modified")
        return self._show("editMessageText", {**message, "text": text}, params)

    def _checked_text(self, params):
        text = super()._checked_text(params)
        require(text.strip("\u200b\u200c\u200d\u2800\ufeff \n"), "text must be non-empty")
        check_entities(text, params.get("entities", []))
        return text

    def _show(self, method, message, params):
        rows = params.get("reply_markup", {}).get("inline_keyboard", [])
        require(all(len(row) <= 8 for row in rows) and sum(map(len, rows)) <= 100, "bad keyboard")
        if "text" in params:
            message["entities"] = params.get("entities", [])
        if "file_name" in params:
            message["document"]["file_name"] = params["file_name"]
        if thread := params.get("message_thread_id"):
            message |= {"message_thread_id": thread, "is_topic_message": True}
        return super()._show(method, message, params)
