"""The Official Account channel."""

import asyncio
import contextlib
import time
import uuid
from pathlib import PurePath

from aiohttp import ClientSession, web
from msgspec.structs import replace
from pydantic import BaseModel

from adapters.wechat.callbacks.api import Account, Api, Json, recipient
from adapters.wechat.callbacks.channel import CallbackChannel, checked
from adapters.wechat.callbacks.envelope import Fields
from adapters.wechat.callbacks.errors import NOT_GRANTED, Declined
from adapters.wechat.callbacks.messages import read
from adapters.wechat.callbacks.text import MAX_BYTES, render, size
from adapters.wechat.callbacks.webhook import Callback
from adapters.wechat.official.menus import Menus, as_link
from adapters.wechat.official.passive import NO_REPLY, PassiveReplies
from adapters.wechat.official.settings import OfficialSettings
from bot.channel import (
    Allowance,
    File,
    Held,
    Host,
    Incoming,
    Limits,
    Outgoing,
    Rate,
    Receipt,
    translatable,
)
from bot.channel.files import content_of

PATH = "/wechat-official/webhook"

_MEGABYTE = 2**20
_IMAGE, _VOICE = ("image", 10 * _MEGABYTE), ("voice", 2 * _MEGABYTE)
_SENDABLE = dict.fromkeys((".jpg", ".jpeg", ".png", ".gif"), _IMAGE) | dict.fromkeys(
    (".mp3", ".amr"), _VOICE
)
_MAX_PASSIVE_BYTES = 1600  # which leaves room for a prompt's links
_PROBE_PATIENCE = 2
_UNVERIFIED = (
    "This account is not verified (未认证), so it can only reply to a message, in text and "
    "within 15 seconds. A later answer comes with the person's next message."
)


class OfficialChannel(CallbackChannel):
    Settings = OfficialSettings

    def __init__(self, settings: BaseModel, host: Host) -> None:
        assert isinstance(settings, OfficialSettings)
        super().__init__(settings, host, _account(settings), PATH)
        rate = settings.sends_per_second
        self.limits = Limits(
            max_text=MAX_BYTES,
            max_file_out=10 * _MEGABYTE,
            max_file_in=20 * _MEGABYTE,
            overall=(Rate(rate, 1),) if rate else (),
            metered=True,
            shortcuts=False,
            documents=False,
            typed_codes=True,
            toasts=False,
            edits=False,
        )
        self._verified = settings.verified
        self._probed = asyncio.Event()
        self._menus = Menus(host, settings.aes_key.get_secret_value())
        self._passive = PassiveReplies(host, self._envelope, settings.reply_seconds)

    @classmethod
    async def check(cls, settings: BaseModel, http: ClientSession) -> str:
        assert isinstance(settings, OfficialSettings)
        may_send = await checked(_may_send(Api(_account(settings), settings, http)))
        return _describe(settings.app_id, may_send and settings.verified)

    async def _probe(self) -> str:
        try:
            if self._verified and not await _may_send(self._api):
                self._verified = False
        finally:
            self._probed.set()
        return _describe(self._api.account.id, self._verified)

    async def _receive(self, callback: Callback) -> web.Response:
        fields, delivery = callback.fields, callback.delivery
        if self._verified and not self._probed.is_set():
            # Just after a start. Answering at once could waste the only chance to reply.
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_PROBE_PATIENCE):
                    await self._probed.wait()
        message = await self._read(fields)
        if message is None:
            return web.Response(text=NO_REPLY)
        if self._verified:
            await self._commit(replace(message, allowance=_granted(fields)), delivery)
            return web.Response(text=NO_REPLY)
        if not delivery.committed and not self._passive.only_fetches(message):
            await self._commit(replace(message, allowance=self._passive.allowance()), delivery)
            self._passive.owe(message)
        delivery.committed = True
        return await self._passive.wait(callback, message)

    async def _read(self, fields: Fields) -> Incoming | None:
        if number := fields.get("bizmsgmenuid"):
            return read(fields, await self._menus.press(fields.get("FromUserName", ""), number))
        if not self._verified and (link := fields.get("PicUrl")):  # it may not fetch by media id
            return read({**fields, "MediaId": link})
        return read(fields)

    def fits(self, text: str, markdown: bool) -> bool:
        return size(render(text, markdown)) <= (MAX_BYTES if self._verified else _MAX_PASSIVE_BYTES)

    async def send(self, message: Outgoing) -> Receipt:
        chat = recipient(message.chat)
        text = render(message.text, message.markdown)
        entries = await self._menus.offer(chat, message.buttons) if message.buttons else []
        # Made first, as the person can answer before WeChat does.
        receipt = Receipt(message.id or uuid.uuid4().hex)
        if message.file:
            await self._send_file(chat, message.file)
        elif not self._verified:
            await self._passive.send(message, text, [as_link(entry) for entry in entries])
        elif entries:
            late = translatable(
                "If no answer comes within a minute of your tap, send me any message."
            )
            tail = await self._host.translate(chat, late)
            menu = {"head_content": f"{text}\n", "list": entries, "tail_content": f"\n{tail}"}
            await self._post(chat, "msgmenu", menu)
        else:
            await self._post(chat, "text", {"content": text})
        return receipt

    async def _post(self, chat: str, kind: str, content: Json) -> None:
        try:
            await _send(self._api, chat, kind, content)
        except Declined as error:
            if error.code != NOT_GRANTED:
                raise
            self._verified, self._note = False, _describe(self._api.account.id, verified=False)
            self._report()
            raise Held(_UNVERIFIED) from None

    async def _send_file(self, chat: str, file: File) -> None:
        if not self._verified:
            raise await self._refusal(
                chat, translatable("An unverified Official Account cannot send files.")
            )
        suffix = PurePath(file.name).suffix.lower()
        kind, limit = _SENDABLE.get(suffix, ("", 0))
        content = await content_of(file) if kind else b""
        if not 0 < len(content) <= limit:
            reason = translatable(
                "An Official Account can send only images (JPEG, PNG or GIF, up to 10 MB) "
                "and sound (MP3 or AMR, up to 2 MB)."
            )
            raise await self._refusal(chat, reason)
        await self._post(
            chat, kind, {"media_id": await self._api.upload(kind, kind + suffix, content)}
        )


def _account(settings: OfficialSettings) -> Account:
    secret = settings.secret.get_secret_value()
    body = {"grant_type": "client_credential", "appid": settings.app_id, "secret": secret}
    # Unlike `token`, this call leaves a running bot's token valid.
    return Account(
        "WeChat", "wechat_official", "app_id", settings.app_id, "stable_token", token_body=body
    )


def _granted(fields: Fields) -> Allowance:
    is_written = fields.get("MsgType") != "event" and not fields.get("bizmsgmenuid")
    sends, seconds = (5, 48 * 3600) if is_written else (3, 60)
    return Allowance(sends, time.time() + seconds)


async def _send(api: Api, chat: str, kind: str, content: Json) -> None:
    await api.call("message/custom/send", {"touser": chat, "msgtype": kind, kind: content})


async def _may_send(api: Api) -> bool:
    """Write to an id that cannot exist, and see which objection WeChat has."""
    try:
        await _send(api, "nobody", "text", {"content": "test"})
    except (Declined, Held) as error:
        return not isinstance(error, Declined) or error.code != NOT_GRANTED
    return True


def _describe(app_id: str, verified: bool) -> str:
    return app_id if verified else f"{app_id}. {_UNVERIFIED}"
