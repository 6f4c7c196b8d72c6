"""People's names and private chats, each looked up once."""

import asyncio
import math
import time
from typing import NamedTuple

from adapters.slack.api import Api, Rejected
from bot.channel import ChannelError

LOOKUP_SECONDS = 1  # an event has to be acknowledged within 3
_RETRY_SECONDS = 60


class Profile(NamedTuple):
    name: str = ""
    language: str = ""
    good_until: float = math.inf


class Directory:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._profiles: dict[str, Profile] = {}
        self.private_chats: dict[str, str] = {}  # by user

    async def profile(self, user: str) -> Profile:
        """Empty if Slack does not answer promptly."""
        profile = self._profiles.get(user)
        if profile is None or profile.good_until < time.monotonic():
            profile = self._profiles[user] = await self._fetch(user)
        return profile

    async def _fetch(self, user: str) -> Profile:
        try:
            async with asyncio.timeout(LOOKUP_SECONDS):
                answer = await self._api.call("users.info", user=user, include_locale="true")
        except (ChannelError, TimeoutError):
            return Profile(good_until=time.monotonic() + _RETRY_SECONDS)
        info = answer.get("user", {})
        name = info.get("profile", {}).get("display_name") or info.get("real_name")
        return Profile(name or info.get("name", ""), info.get("locale", "").lower())

    async def channel_of(self, chat: str) -> str:
        """The bot knows a private chat by its person's id. Most of Slack's methods do not."""
        if not chat.startswith(("U", "W")):
            return chat
        if chat not in self.private_chats:
            try:
                opened = await self._api.call("conversations.open", users=chat)
            except Rejected:
                return chat  # which is enough to post a text
            self.private_chats[chat] = opened["channel"]["id"]
        return self.private_chats[chat]

    async def is_member(self, channel: str) -> bool:
        try:
            info = (await self._api.call("conversations.info", channel=channel)).get("channel", {})
        except Rejected:
            return False
        return bool(info.get("is_member") or info.get("is_im"))
