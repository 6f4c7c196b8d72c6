"""One running adapter: what the bot hands it, and what the bot knows of its health."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from aiohttp import ClientSession, web
from sqlalchemy import bindparam, delete, literal_column, select

from bot.channel import Channel, ChannelError, CommandHelp, Incoming
from bot.language import speaking, tr
from bot.store.statements import Bound, Statement, insert_new
from bot.store.tables.messages import CHANNEL_STATE
from bot.tasks import backoff

if TYPE_CHECKING:
    from bot.app import App

log = logging.getLogger(__name__)

STEADY_SECONDS = 60

_KEY = CHANNEL_STATE.c.key
_OF_CHANNEL = CHANNEL_STATE.c.channel == bindparam("channel")
_STORE = Statement(insert_new(CHANNEL_STATE))
_FORGET = Statement(delete(CHANNEL_STATE).where(_OF_CHANNEL, bindparam("key") == _KEY))
_STORED = Statement(
    select(CHANNEL_STATE).where(_OF_CHANNEL, _KEY.between(bindparam("first"), bindparam("last")))
)
HAS_STATE = Statement(select(_KEY).where(_OF_CHANNEL).limit(literal_column("1")))


def stored_under(channel: str, prefix: str) -> Bound:
    return _STORED(channel=channel, first=prefix, last=prefix + "\U0010ffff")


@dataclass
class Connection:
    """Implements `bot.channel.Host`."""

    name: str
    app: "App"
    http: ClientSession
    data_dir: Path
    commands: Sequence[CommandHelp]
    adapter: Channel = field(init=False)
    problem: str | None = "connecting"
    note: str = ""
    routes: list[web.RouteDef] = field(default_factory=list)
    _recovered: asyncio.Event = field(default_factory=asyncio.Event)

    async def accept(
        self, messages: Sequence[Incoming], state: Mapping[str, str | None] | None = None
    ) -> None:
        await self._recovered.wait()
        transaction = self.app.database.transaction()
        self.app.inbox.accept(transaction, self.name, messages)
        for key, value in (state or {}).items():
            transaction.add(_FORGET(channel=self.name, key=key))
            if value is not None:
                transaction.add(_STORE(channel=self.name, key=key, value=value))
        await transaction.commit()

    async def stored(self, prefix: str) -> dict[str, str]:
        rows = await self.app.database.fetch(stored_under(self.name, prefix))
        return {row["key"]: row["value"] for row in rows}

    async def alert(self, text: str) -> None:
        await self.app.alerts.tell_admins(text)

    async def translate(self, sender: str, text: str) -> str:
        with speaking(await self.app.people.language_of(f"{self.name}:{sender}")):
            return tr(text)

    def hide(self, secret: str) -> None:
        self.app.secrets.add(secret)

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
        self.app.outbox.release(self.name, chat)

    async def move_chat(self, old: str, new: str) -> None:
        await self.app.outbox.move_chat(self.name, old, new)

    async def start(self) -> None:
        """What a crash left is picked up before anything new is taken, which keeps the order."""
        await self.app.outbox.recover(self.name)
        await self.app.inbox.recover(self.name)
        self._recovered.set()
        self.app.tasks.spawn(self._keep_running())

    async def _keep_running(self) -> None:
        waits = backoff()
        while True:
            began = time.monotonic()
            try:
                await self.adapter.run()
            except ChannelError as error:
                self.report(str(error))
            except Exception:
                log.exception("%s stopped, and will be started again", self.name)
                self.report("stopped by an error; see the log")
            if time.monotonic() - began > STEADY_SECONDS:
                waits = backoff()
            await asyncio.sleep(next(waits))
