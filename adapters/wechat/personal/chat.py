"""What the bot shows one person: messages, and the typing status."""

import asyncio
import contextlib
import logging
import secrets
import time

from adapters.wechat.personal import media, wire
from adapters.wechat.personal.account import Account
from adapters.wechat.personal.api import SCAN_AGAIN, Declined, Stale
from adapters.wechat.personal.formatting import render
from bot.channel import ChannelError, Held, Outgoing, Receipt, Refused, TryAgain

log = logging.getLogger(__name__)

UNCONFIRMED = "WeChat takes the replies without confirming them, so they may not be arriving"
_UNTIL_THEY_WRITE = "WeChat takes nothing more until the person writes."
_TRIES = 2  # more would prolong a throttle
_LONGEST_THROTTLE_MS = 2 * 3600 * 1000
_TYPING, _NOT_TYPING = 1, 2
_TYPING_SECONDS, _TICKET_SECONDS = 8, 20 * 3600


class Chat:
    def __init__(self, account: Account) -> None:
        self.account = account
        self._held_after: list[int] = []  # the times of messages whose allowance was of no use
        self._ticket, self._ticket_until = "", 0.0
        self._typing: asyncio.Task[None] | None = None

    async def send(self, message: Outgoing) -> Receipt:
        account = self.account
        if account.binding.stale:
            raise Held(SCAN_AGAIN)
        # A send without a context token may vanish without an error.
        if not account.progress.context or account.refusals >= _TRIES:
            raise Held(_UNTIL_THEY_WRITE)
        client_id = f"greenroom-{message.id or secrets.token_hex(8)}"
        try:
            message_id = await self._post(message, client_id)
        except Stale:
            await account.mark_stale()
            raise Held(SCAN_AGAIN) from None
        except Declined as refusal:
            raise self._after(refusal) from None
        account.refusals, self._held_after = 0, []
        shown = f"[{message.file.name}]" if message.file else message.text
        account.quotes.add([message_id or client_id], shown)
        self._note_confirmation(bool(message_id))
        if self._typing:
            self._stop_typing_in(0)
        return Receipt(message_id or client_id, confirmed=bool(message_id))

    async def typing(self) -> None:
        account = self.account
        if account.binding.stale or not account.progress.context:
            return
        if time.monotonic() >= self._ticket_until:
            request = {"ilink_user_id": account.user, "context_token": account.progress.context}
            config = await account.api.post("getconfig", request)
            self._ticket = str(config.get("typing_ticket", ""))
            self._ticket_until = time.monotonic() + _TICKET_SECONDS if self._ticket else 0
        if self._ticket:
            self._stop_typing_in(_TYPING_SECONDS)
            try:
                await self._show(_TYPING)
            except ChannelError:
                self._ticket_until = 0
                raise

    async def close(self) -> None:
        if self._typing:
            self._typing.cancel()
        await self.account.stop()

    async def _post(self, message: Outgoing, client_id: str) -> str:
        account = self.account
        if message.file:
            item = await media.upload(account.api, account.user, message.file)
        else:
            text = render(message.text, message.markdown)
            item = {"type": wire.Kind.TEXT, "text_item": {"text": text}}
        envelope = {
            "from_user_id": "",
            "to_user_id": account.user,
            "client_id": client_id,
            "message_type": wire.FROM_BOT,
            "message_state": wire.FINISHED,
            "context_token": account.progress.context,
            "item_list": [item],
        }
        answer = await account.api.post("sendmessage", {"msg": envelope})
        return str(answer.get("message_id") or "")

    def _after(self, refusal: Declined) -> ChannelError:
        account = self.account
        account.refusals += 1
        if account.refusals < _TRIES:
            return TryAgain(str(refusal), account.api.settings.retry_seconds)
        # The first hold may be a closed window. Fresh allowances that fail for longer than any
        # throttle lasts point to the message itself, which must not block the chat for good.
        held = self._held_after
        held.append(account.progress.written)
        if len(held) > 2 and held[-1] - held[1] > _LONGEST_THROTTLE_MS:
            account.refusals, self._held_after = 0, []
            return Refused(str(refusal))
        return Held(f"{refusal} {_UNTIL_THEY_WRITE}")

    def _note_confirmation(self, confirmed: bool) -> None:
        account = self.account
        if account.unconfirmed == confirmed:
            account.unconfirmed = not confirmed
            account.on_change()
            if not confirmed:
                log.warning("wechat:%s: %s", account.user, UNCONFIRMED)

    def _stop_typing_in(self, seconds: float) -> None:
        if self._typing:
            self._typing.cancel()
        self._typing = asyncio.create_task(self._stop_typing(seconds))

    async def _stop_typing(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
        with contextlib.suppress(ChannelError):
            await self._show(_NOT_TYPING)
        self._typing = None

    async def _show(self, status: int) -> None:
        user = self.account.user
        request = {"ilink_user_id": user, "typing_ticket": self._ticket, "status": status}
        await self.account.api.post("sendtyping", request)
