"""The Slack channel."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from functools import partial

import msgspec
from aiohttp import ClientSession
from pydantic import BaseModel

from adapters.slack import files
from adapters.slack.api import OPEN_SOCKET, Api, BadToken, Json, MissingScope
from adapters.slack.backfill import Backfill
from adapters.slack.directory import Directory
from adapters.slack.formatting import MAX_TEXT, render
from adapters.slack.health import Health
from adapters.slack.listeners import build_app
from adapters.slack.reading import COMMAND_PREFIX, Reader
from adapters.slack.receivers import Endpoint, Socket
from adapters.slack.sending import PREVIEW_SECONDS, Writer
from adapters.slack.settings import SlackSettings
from adapters.slack.threads import Threads
from bot.channel import (
    Attachment,
    Channel,
    ChannelError,
    Host,
    Incoming,
    Limits,
    Outgoing,
    Rate,
    Receipt,
    Refused,
)
from bot.channel.network import Reconnection

ESSENTIAL_SCOPES = {"chat:write", "im:history"}
SCOPES = ESSENTIAL_SCOPES | {
    *("app_mentions:read", "chat:write.customize", "commands", "users:read"),
    *("channels:history", "groups:history", "mpim:history", "files:read", "files:write"),
    *("channels:read", "groups:read", "im:read", "im:write", "mpim:read"),
}
_PER_CHAT = Rate(3, 3)  # one a second, with the short bursts that Slack allows
_STEADY_SECONDS = 60
_RIVAL_ADVICE = "Another program may be using this app token, and would take some of the messages."


class SlackChannel(Channel):
    Settings = SlackSettings
    command_prefix = COMMAND_PREFIX

    def __init__(self, settings: BaseModel, host: Host) -> None:
        assert isinstance(settings, SlackSettings)
        self.limits = _limits(settings.sends_per_second)
        self._settings = settings
        self._host = host
        self._api = Api(settings, host.http)
        self._directory = Directory(self._api)
        self._writer = Writer(self._api, self._directory, paced=bool(settings.sends_per_second))
        self._endpoint = Endpoint(host) if settings.signing_secret else None
        self._health = Health(host)
        self._first_start = time.time_ns() // 1000

    @classmethod
    async def check(cls, settings: BaseModel, http: ClientSession) -> str:
        assert isinstance(settings, SlackSettings)
        api = Api(settings, http)
        try:
            me, scopes = await api.identify()
            if settings.app_token:
                await api.call(OPEN_SOCKET)  # the address takes no events until it is opened
        except BadToken as error:
            raise Refused(str(error)) from None
        if scopes and ESSENTIAL_SCOPES - scopes:
            raise _lacking(scopes)
        return _describe(me, scopes)

    async def run(self) -> None:
        me, scopes = await self._api.identify()
        self._health.set_note("app", _describe(me, scopes))
        api, host, user = self._api, self._host, me["user_id"]
        threads = await Threads.load(host)
        reader = Reader(user, self._settings.command, api, self._directory, threads, host)
        backfill = Backfill(user, api, reader, threads, host)
        await backfill.load(self._first_start)
        secret = self._settings.signing_secret
        app = build_app(reader, secret.get_secret_value() if secret else "")

        def connected(sockets: int) -> None:
            self._health.set_note("rival", _RIVAL_ADVICE if sockets > 1 else "")
            self._health.set_problem("receiving", None)
            backfill.due.set()

        if self._endpoint:
            self._endpoint.app = app
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(backfill.run(partial(self._health.set_note, "backfill")))
                if self._settings.app_token:
                    tasks.create_task(self._stay_connected(Socket(api, app, tasks), connected))
                else:
                    connected(0)
        finally:
            self._health.stopped()

    async def _stay_connected(self, socket: Socket, connected: Callable[[int], None]) -> None:
        reconnection = Reconnection()
        while True:
            began, failure = time.monotonic(), None
            try:
                await socket.receive(connected)
            except ChannelError as error:
                self._health.set_problem("receiving", str(failure := error))
            if time.monotonic() - began > _STEADY_SECONDS:
                reconnection.reset()
            else:
                await reconnection.pause(failure)

    async def send(self, message: Outgoing) -> Receipt:
        try:
            receipt = await self._writer.send(message)
        except BadToken as error:
            self._health.set_problem("sending", str(error))
            raise
        self._health.set_problem("sending", None)
        return receipt

    def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        return files.download(self._api, attachment.ref)

    async def acknowledge(self, press: Incoming, text: str, *, accepted: bool) -> None:
        if not accepted:  # otherwise the prompt itself changes
            await self._writer.whisper(press.chat, press.thread, press.sender, text)

    def fits(self, text: str, markdown: bool) -> bool:
        if len(text) > MAX_TEXT or not render(text, markdown).fits:
            return False
        # The source goes out if Slack refuses the blocks, and many links make it much larger.
        return text.count("://") < 10 or render(text, False).fits

    async def typing(self, chat: str, thread: str) -> None:
        if thread:  # Slack has no status for a bot outside threads
            channel = await self._directory.channel_of(chat)
            status = {"channel_id": channel, "thread_ts": thread, "status": "…"}
            await self._api.write("assistant.threads.setStatus", status)

    async def preview(self, message: Outgoing, *, private: bool) -> str:
        if self._settings.streaming == "off" or not self.fits(message.text, message.markdown):
            return message.replaces
        return await self._writer.preview(message)


def _lacking(scopes: set[str]) -> MissingScope:
    return MissingScope(", ".join(sorted(SCOPES - scopes)))


def _describe(me: Json, scopes: set[str]) -> str:
    name = f"@{me.get('user', me['user_id'])} in {me.get('team', 'Slack')}."
    return f"{name} {_lacking(scopes)}" if scopes and SCOPES - scopes else name


def _limits(sends_per_second: int) -> Limits:
    unpaced = Limits(
        max_text=MAX_TEXT,
        max_file_out=files.MAX_FILE,
        max_file_in=files.MAX_FILE,
        preview_interval=PREVIEW_SECONDS,
    )
    if not sends_per_second:
        return unpaced
    return msgspec.structs.replace(
        unpaced,
        overall=(Rate(sends_per_second, 1),),
        per_private_chat=(_PER_CHAT,),
        per_group=(_PER_CHAT,),
    )
