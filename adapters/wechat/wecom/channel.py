"""The WeCom channel."""

import hashlib
import logging
import uuid

from aiohttp import ClientSession, web
from msgspec.structs import replace
from pydantic import BaseModel

from adapters.wechat.callbacks.api import Account, Api, Json, recipient
from adapters.wechat.callbacks.channel import CallbackChannel, checked
from adapters.wechat.callbacks.envelope import Fields
from adapters.wechat.callbacks.errors import Declined
from adapters.wechat.callbacks.messages import read
from adapters.wechat.callbacks.text import MAX_BYTES, render, well_formed
from adapters.wechat.callbacks.webhook import Callback
from adapters.wechat.wecom.settings import WeComSettings
from bot.channel import (
    File,
    Host,
    Incoming,
    Limits,
    Outgoing,
    Press,
    Rate,
    Receipt,
    Refused,
    translatable,
)
from bot.channel.files import content_of

log = logging.getLogger(__name__)

PATH = "/wecom/webhook"

_MAX_FILE, _MAX_IMAGE, _SMALLEST_FILE = 20 * 2**20, 10 * 2**20, 6
_MAX_BUTTONS = 6
# Past 30 a minute or 1,000 an hour WeCom drops messages unseen, and a prompt is two of them.
_PER_MEMBER = (Rate(24, 60), Rate(900, 3600))
# A card's id holds the code that can update it, so the bot stores that across restarts.
_CARD = "card:"
_TASK_EXISTS = 42014
_UNREACHABLE = "WeCom cannot reach this member. Check the app's visible range and their licence."


class WeComChannel(CallbackChannel):
    Settings = WeComSettings

    def __init__(self, settings: BaseModel, host: Host) -> None:
        assert isinstance(settings, WeComSettings)
        super().__init__(settings, host, _account(settings), PATH)
        rate = settings.sends_per_second
        self.limits = Limits(
            max_text=MAX_BYTES,
            max_file_out=_MAX_FILE,
            max_file_in=_MAX_FILE,
            overall=(Rate(rate, 1),) if rate else (),
            per_private_chat=_PER_MEMBER if rate else (),
            shortcuts=False,
            typed_codes=True,
            toasts=False,
            edits=False,
        )
        self._agent = settings.agent_id
        self._awaiting_card: dict[str, Receipt] = {}  # prompts whose text has gone out

    @classmethod
    async def check(cls, settings: BaseModel, http: ClientSession) -> str:
        assert isinstance(settings, WeComSettings)
        return await checked(_describe(Api(_account(settings), settings, http), settings.agent_id))

    async def _probe(self) -> str:
        return await _describe(self._api, self._agent)

    async def _receive(self, callback: Callback) -> web.Response:
        fields, delivery = callback.fields, callback.delivery
        if fields.get("AgentID") == str(self._agent) and (message := _read(fields)):
            await self._commit(replace(message, sender_name=message.sender), delivery)
        return web.Response()

    async def send(self, message: Outgoing) -> Receipt:
        chat = recipient(message.chat)
        # Made first, as the person can answer before WeCom does.
        receipt = Receipt(message.id or uuid.uuid4().hex)
        if message.file:
            await self._send_file(chat, message.file)
        elif message.buttons:
            return await self._send_prompt(message, receipt)
        elif not await self._update_card(message):
            await self._send_text(message)
        return receipt

    async def _post(self, chat: str, kind: str, content: Json) -> Json:
        body = {"touser": chat, "agentid": self._agent, "msgtype": kind, kind: content}
        answer = await self._api.call("message/send", body)
        if answer.get("invaliduser") or answer.get("unlicenseduser"):
            raise Refused(_UNREACHABLE)
        return answer

    async def _send_text(self, message: Outgoing) -> None:
        await self._post(message.chat, "text", {"content": render(message.text, message.markdown)})

    async def _send_prompt(self, message: Outgoing, receipt: Receipt) -> Receipt:
        """The text goes first, as a card cuts it short and does not show in WeChat's plug-in."""
        name = receipt.message_id
        if name not in self._awaiting_card:
            await self._send_text(message)
        receipt = self._awaiting_card.setdefault(name, receipt)
        try:
            sent = await self._post(message.chat, "template_card", await self._card(message, name))
            receipt = replace(receipt, message_id=_CARD + sent.get("response_code", ""))
        except Refused as error:
            if not isinstance(error, Declined) or error.code != _TASK_EXISTS:
                log.warning("A prompt has no card, so its code must be typed. %s", error)
        del self._awaiting_card[name]
        return receipt

    async def _card(self, message: Outgoing, name: str) -> Json:
        title = await self._host.translate(message.chat, "Answer the request above")
        return {
            "card_type": "button_interaction",
            "task_id": hashlib.sha256(name.encode()).hexdigest(),  # a retry makes no second card
            "main_title": {"title": title},
            "button_list": [
                {"text": button.label, "key": button.data, "style": 2 if index else 1}
                for index, button in enumerate(message.buttons[:_MAX_BUTTONS])
            ],
        }

    async def _update_card(self, message: Outgoing) -> bool:
        """Put the outcome in place of a card's buttons. False if there is no card to take it."""
        _, _, code = message.replaces.partition(_CARD)
        if not code or not message.outcome:
            return False
        card = {"userids": [message.chat], "agentid": self._agent, "response_code": code}
        button = {"replace_name": well_formed(message.outcome)}
        try:
            await self._api.call("message/update_template_card", card | {"button": button})
        except Refused:  # a code works once, and for three days
            return False
        return True

    async def _send_file(self, chat: str, file: File) -> None:
        content = await content_of(file)
        if not _SMALLEST_FILE <= len(content) <= _MAX_FILE:
            raise await self._refusal(
                chat, translatable("WeCom takes only files of 6 bytes to 20 MB.")
            )
        is_image = content.startswith((b"\x89PNG", b"\xff\xd8\xff")) and len(content) <= _MAX_IMAGE
        named_so = file.name.lower().endswith((".png", ".jpg", ".jpeg"))
        kind = "image" if is_image and named_so else "file"
        media = await self._api.upload(kind, well_formed(file.name), content)
        await self._post(chat, kind, {"media_id": media})


def _account(settings: WeComSettings) -> Account:
    query = {"corpid": settings.corp_id, "corpsecret": settings.secret.get_secret_value()}
    return Account("WeCom", "wecom", "corp_id", settings.corp_id, "gettoken", token_query=query)


async def _describe(api: Api, agent: int) -> str:
    return str((await api.call("agent/get", agentid=str(agent))).get("name", agent))


def _read(fields: Fields) -> Incoming | None:
    if fields.get("Event") != "template_card_event":
        return read(fields)
    press = read(fields, Press(fields.get("EventKey", "")))
    return press and replace(press, message_id=_CARD + fields.get("ResponseCode", ""))
