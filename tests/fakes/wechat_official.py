"""An Official Account's side of WeChat, with its send allowance and its passive replies."""

import re
import time
from urllib.parse import unquote

from aiohttp import web

from tests.fakes.wechat_callbacks import MEGABYTE, CallbackPlatform, Refusal, Sent

MAX_BYTES = 2047
_MENU_LINK = re.compile(r'<a href="weixin://bizmsgmenu\?msgmenucontent=(.*?)&msgmenuid=(.*?)">')


class StrictOfficial(CallbackPlatform):
    account = "wx0123456789abcdef"
    path = "/wechat-official/webhook"
    untrusted_code = 40164
    uploads = (("image", 10 * MEGABYTE), ("voice", 2 * MEGABYTE))

    def __init__(self):
        super().__init__()
        self.verified = True
        self.allowances = {}  # user: (sends, until)
        self.serve("POST", "stable_token", self._token, authorized=False)
        self.serve("POST", "message/custom/send", self._send)
        self.app.router.add_get("/cdn/{media}", self._cdn)

    @property
    def settings(self):
        keys = {"secret": self.secret, "token": self.token, "aes_key": self.aes_key}
        return keys | {"app_id": self.account, "api_url": self.url}

    def press(self, user, prompt, label):
        return self.push(user, MsgType="text", Content=label, bizmsgmenuid=prompt.buttons[label])

    def send_file(self, user, name, content, kind="image", **fields):
        media = self.keep(name, content)
        link = {"PicUrl": f"{self.url}/cdn/{media}"} if kind == "image" else {}
        return self.push(user, MsgType=kind, MediaId=media, **link | fields)

    def push(self, user, **fields):
        is_click = fields["MsgType"] == "event" or "bizmsgmenuid" in fields
        sends, seconds = (3, 60) if is_click else (5, 48 * 3600)
        self.allowances[user] = sends, time.time() + seconds
        return super().push(user, **fields)

    def close_window(self, user):
        self.allowances[user] = 0, 0

    def signed(self, encrypted, at=None):
        query = super().signed(encrypted, at)
        plain = self.sign(query["timestamp"], query["nonce"])
        return query | {"signature": plain, "encrypt_type": "aes"}

    def url_check(self, echo):
        query = self.signed("")
        return {name: query[name] for name in ("signature", "timestamp", "nonce")} | {
            "echostr": echo
        }

    def passive_reply(self, user, fields):
        assert (fields["ToUserName"], fields["FromUserName"]) == (user, self.account)
        assert len(fields["Content"].encode()) <= MAX_BYTES
        self._show(Sent(user, fields["MsgType"], fields["Content"], passive=True))

    def _show(self, sent):
        links = {unquote(label): number for label, number in _MENU_LINK.findall(sent.text)}
        sent.buttons |= links
        self.sent.append(sent)

    async def _token(self, request):
        body = await request.json()
        return self.grant_token(body["appid"], body["secret"], 40125)

    async def _send(self, request):
        if not self.verified:
            raise Refusal(48001, "api unauthorized")
        if (await request.json())["touser"] not in self.allowances:
            raise Refusal(40003, "invalid openid")
        return await self.sending(request, self._take)

    def _take(self, body):
        user, kind = body["touser"], body["msgtype"]
        sends, until = self.allowances[user]
        if time.time() > until:
            raise Refusal(45015, "response out of time limit")
        if not sends:
            raise Refusal(45047, "out of response count limit")
        content, sent = body[kind], Sent(user, kind)
        if kind == "text":
            sent.text = content["content"]
        elif kind == "msgmenu":
            sent.text = content["head_content"]
            sent.buttons = {entry["content"]: entry["id"] for entry in content["list"]}
        else:
            sent.file = self.media[content["media_id"]]
        if len(sent.text.encode()) > MAX_BYTES:
            raise Refusal(45002, "content size out of limit")
        self.allowances[user] = sends - 1, until
        self._show(sent)
        return {}

    async def _download(self, request):
        if not self.verified:
            raise Refusal(48001, "api unauthorized")
        media = request.query["media_id"]
        if self.media.get(media, ("",))[0].endswith(".mp4"):
            return {"video_url": f"{self.url}/cdn/{media}"}
        return await super()._download(request)

    async def _cdn(self, request):
        return web.Response(body=self.media[request.match_info["media"]][1])
