"""WeCom, which cuts long text and drops fast messages without saying so."""

import re
import time
from collections import defaultdict

from tests.fakes.wechat_callbacks import MEGABYTE, CallbackPlatform, Refusal, Sent


class StrictWeCom(CallbackPlatform):
    account = "ww0123456789abcdef"
    agent = 1000002
    path = "/wecom/webhook"
    untrusted_code = 60020
    uploads = (("image", 10 * MEGABYTE), ("voice", 2 * MEGABYTE), ("file", 20 * MEGABYTE))

    def __init__(self):
        super().__init__()
        self.per_minute = 30  # for each member; 0 lifts it
        self.dropped = []
        self.outsiders = set()  # members outside the app's visible range
        self.codes = {}  # unspent response code: its card
        self._sent_at = defaultdict(list)
        self.serve("GET", "gettoken", self._token, authorized=False)
        self.serve("GET", "agent/get", self._agent)
        self.serve("POST", "message/send", lambda request: self.sending(request, self._take))
        self.serve("POST", "message/update_template_card", self._update)

    @property
    def settings(self):
        keys = {"secret": self.secret, "token": self.token, "aes_key": self.aes_key}
        return keys | {"corp_id": self.account, "agent_id": self.agent, "api_url": self.url}

    def press(self, user, prompt, label):
        return self.push(
            user,
            MsgType="event",
            Event="template_card_event",
            EventKey=prompt.buttons[label],
            TaskId=prompt.task,
            ResponseCode=self._code_for(prompt),
        )

    def send_file(self, user, name, content, kind="file", **fields):
        return super().send_file(user, name, content, kind, FileName=name, **fields)

    def callback(self, user, **fields):
        return super().callback(user, **{"AgentID": self.agent} | fields)

    def url_check(self, echo):
        encrypted = self.encrypt(echo)
        return self.signed(encrypted) | {"echostr": encrypted}

    def _code_for(self, card):
        code = f"code{next(self.ids)}"
        self.codes[code] = card
        return code

    async def _token(self, request):
        return self.grant_token(request.query["corpid"], request.query["corpsecret"], 40001)

    async def _agent(self, request):
        if request.query["agentid"] != str(self.agent):
            raise Refusal(301002, "not allow operate another agent with this accesstoken")
        return {"errcode": 0, "name": "Greenroom"}

    def _take(self, body):
        user, kind = body["touser"], body["msgtype"]
        assert user != "@all" and "|" not in user, "this would reach other people"
        if body["agentid"] != self.agent:
            raise Refusal(40056, "invalid agentid")
        if user in self.outsiders:
            return {"invaliduser": user}
        content, sent, answer = body[kind], Sent(user, kind), {}
        if kind == "text":
            sent.text = content["content"].encode()[:2048].decode(errors="ignore")
        elif kind == "template_card":
            self._fill_card(sent, content)
            answer = {"response_code": self._code_for(sent)}
        else:
            sent.file = self.media[content["media_id"]]
        self._sent_at[user].append(now := time.monotonic())
        lately = sum(now - at < 60 for at in self._sent_at[user])
        (self.dropped if 0 < self.per_minute < lately else self.sent).append(sent)
        return answer

    def _fill_card(self, sent, card):
        task, buttons = card["task_id"], card["button_list"]
        if not re.fullmatch(r"[\w@-]{1,128}", task) or any(s.task == task for s in self.sent):
            raise Refusal(42014, "taskid has existed")
        if not 0 < len({button["key"] for button in buttons}) == len(buttons) <= 6:
            raise Refusal(42018, "invalid button key")
        sent.task, sent.text = task, card["main_title"]["title"][:36]
        sent.buttons = {button["text"]: button["key"] for button in buttons}

    async def _update(self, request):
        body = await request.json()
        card = self.codes.pop(body["response_code"], None)
        if card is None or body["userids"] != [card.user]:
            raise Refusal(42016, "invalid response_code")
        card.outcome = body["button"]["replace_name"]
        return {"errcode": 0}
