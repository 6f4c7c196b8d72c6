"""Buttons, as lines of a message that can be tapped. A tap brings back only a short number."""

import hmac
import time
from collections.abc import Sequence
from html import escape
from urllib.parse import quote

from bot.channel import Button, Host, Press

KEPT_SECONDS = 30 * 86400

Entry = dict[str, str]


class Menus:
    def __init__(self, host: Host, secret: str) -> None:
        self._host = host
        self._secret = secret.encode()

    async def offer(self, chat: str, buttons: Sequence[Button]) -> list[Entry]:
        """Their numbers are stored before anyone can see them, and mean nothing in other chats."""
        now, prefix = int(time.time()), _prefix(chat)
        stored = await self._host.stored(prefix)
        state: dict[str, str | None] = {
            key: None for key, value in stored.items() if int(value.partition(" ")[0]) < now
        }
        entries = []
        for button in buttons:
            # The same on every try to send, and nobody can work it out.
            digest = hmac.digest(self._secret, f"{chat} {button.data}".encode(), "sha256")
            number = str(10**8 + int.from_bytes(digest) % (9 * 10**8))
            state[prefix + number] = f"{now + KEPT_SECONDS} {button.data}"
            entries.append({"id": number, "content": button.label})
        await self._host.accept([], state)
        return entries

    async def press(self, chat: str, number: str) -> Press:
        """An unknown number is a press that means nothing, never words for the model."""
        key = _prefix(chat) + number
        return Press((await self._host.stored(key)).get(key, "").partition(" ")[2])


def as_link(entry: Entry) -> str:
    """The form that also works in a passive reply."""
    query = f"msgmenucontent={quote(entry['content'], safe='')}&msgmenuid={entry['id']}"
    return f'<a href="weixin://bizmsgmenu?{query}">{escape(entry["content"], quote=False)}</a>'


def _prefix(chat: str) -> str:
    return f"menu:{chat}:"
