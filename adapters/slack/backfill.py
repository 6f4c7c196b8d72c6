"""Reading from history what no event brought. Slack gives up on an event after five minutes.

Only a whole pass over history moves the cursor, so no live event can move it past a gap.
"""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable

from adapters.slack.api import Api, Json, MissingScope, Rejected
from adapters.slack.reading import Reader
from adapters.slack.threads import Threads
from adapters.slack.wire import position, timestamp
from bot.channel import ChannelError, Host

log = logging.getLogger(__name__)

# A socket can stay open and hear nothing, and a web server cannot tell that its proxy is down.
_PASS_SECONDS = 15 * 60
_RETRY_SECONDS = 30
_CLOCK_TOLERANCE = 5 * 60 * 10**6
_KINDS = "im,mpim,private_channel,public_channel"


class Backfill:
    def __init__(self, me: str, api: Api, reader: Reader, threads: Threads, host: Host) -> None:
        self._key = f"cursor:{me}"
        self._api = api
        self._reader = reader
        self._threads = threads
        self._host = host
        self._cursor = 0
        self.due = asyncio.Event()

    async def load(self, first_start: int) -> None:
        if stored := (await self._host.stored(self._key)).get(self._key):
            self._cursor = int(stored)
        else:
            self._cursor = first_start
            await self._host.accept([], {self._key: str(first_start)})

    async def run(self, advise: Callable[[str], None]) -> None:
        pause = _PASS_SECONDS
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await self.due.wait()
            self.due.clear()
            try:
                await self._read_all()
            except ChannelError as error:
                advise(f"Missed messages cannot be fetched for now. {error}")
                pause = _PASS_SECONDS if isinstance(error, Rejected) else _RETRY_SECONDS
            else:
                advise("")
                pause = _PASS_SECONDS

    async def _read_all(self) -> None:
        cursor = max(self._cursor, time.time_ns() // 1000 - _CLOCK_TOLERANCE)
        followed = self._threads.by_channel()
        pages = self._api.pages("users.conversations", "channels", types=_KINDS, exclude_archived=1)
        unread = None
        for channel in [channel["id"] async for page in pages for channel in page]:
            try:
                for message in await self._missed(channel, followed.get(channel, set())):
                    await self._reader.message(channel, message)
            except MissingScope as error:
                unread = error
            except Rejected as error:  # the bot has just been removed, for example
                log.info("The history of %s was not read. %s", channel, error)
        if unread:
            raise unread
        await self._host.accept([], {self._key: str(cursor), **self._threads.expire(cursor)})
        self._cursor = cursor

    async def _missed(self, channel: str, followed: set[str]) -> list[Json]:
        # History leaves replies out. Its newest page is read whole, to see which threads grew.
        seen: list[Json] = []
        async for page in self._api.pages("conversations.history", "messages", channel=channel):
            seen += page
            if not page or not self._is_new(page[-1]["ts"]):
                break
        grown = {
            message["ts"] for message in seen if self._is_new(message.get("latest_reply", "0"))
        }
        for thread in grown | (followed - {message["ts"] for message in seen}):
            seen += await self._replies(channel, thread)
        missed = {message["ts"]: message for message in seen if self._is_new(message["ts"])}
        return [missed[ts] for ts in sorted(missed, key=position)]

    async def _replies(self, channel: str, thread: str) -> list[Json]:
        form = {"channel": channel, "ts": thread, "oldest": timestamp(self._cursor)}
        try:
            pages = self._api.pages("conversations.replies", "messages", **form)
            return [message async for page in pages for message in page]
        except Rejected as error:
            if error.code != "thread_not_found":
                raise
            return []

    def _is_new(self, ts: str) -> bool:
        return position(ts) > self._cursor
