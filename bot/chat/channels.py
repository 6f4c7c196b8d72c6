"""One running adapter: what the bot hands it, and what the bot knows of its health."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from aiohttp import ClientSession, web

from bot.channel import Channel, ChannelError, CommandHelp, Incoming
from bot.language import tr
from bot.tasks import backoff

if TYPE_CHECKING:
    from bot.chat.inbox import Inbox
    from bot.chat.outbox import Outbox

log = logging.getLogger(__name__)

STEADY_SECONDS = 60


@dataclass
class Connection:
    """Implements `bot.channel.Host`."""

    name: str
    http: ClientSession
    data_dir: Path
    commands: Sequence[CommandHelp]
    inbox: "Inbox"
    outbox: "Outbox"
    adapter: Channel = field(init=False)
    problem: str | None = field(default_factory=lambda: tr("connecting"))
    note: str = ""
    routes: list[web.RouteDef] = field(default_factory=list)

    async def accept(self, messages: Sequence[Incoming]) -> None:
        await self.inbox.accept(self.name, messages)

    def route(
        self, method: str, path: str, handler: Callable[[web.Request], Awaitable[web.Response]]
    ) -> None:
        self.routes.append(web.route(method, path, handler))

    def report(self, problem: str | None, note: str = "") -> None:
        if problem != self.problem:
            level = logging.WARNING if problem else logging.INFO
            log.log(level, "%s: %s", self.name, problem or f"connected. {note}")
        self.problem, self.note = problem, note

    def release(self, chat: str) -> None:
        self.outbox.release(self.name, chat)

    async def move_chat(self, old: str, new: str) -> None:
        await self.outbox.move_chat(self.name, old, new)

    async def keep_running(self) -> None:
        waits = backoff()
        while True:
            began = time.monotonic()
            try:
                await self.adapter.run()
            except ChannelError as error:
                self.report(str(error))
            except Exception:
                log.exception("%s stopped, and will be started again", self.name)
                self.report(tr("stopped by an error; see the log"))
            if time.monotonic() - began > STEADY_SECONDS:
                waits = backoff()
            await asyncio.sleep(next(waits))
