"""The one place where the parts are wired together."""

import contextlib
import time
from collections.abc import AsyncIterator, Callable, Collection
from datetime import tzinfo
from functools import cached_property, partial
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from aiohttp import ClientSession

from bot import http
from bot.agent.approvals import Approvals
from bot.agent.gate import Gate
from bot.agent.hosts import Hosts
from bot.agent.journal import Journal
from bot.agent.loop import Agent
from bot.agent.summaries import Summaries
from bot.budget.budget import Budget
from bot.budget.rules import Rules
from bot.chat import lore
from bot.chat.alerts import Alerts
from bot.chat.casting import Casting
from bot.chat.channels import HAS_STATE, Connection
from bot.chat.door import Door
from bot.chat.inbox import Inbox
from bot.chat.lanes import Lanes
from bot.chat.outbox import Outbox
from bot.chat.people import People, Person
from bot.chat.rights import Rights
from bot.chat.router import Router
from bot.chat.sessions import Sessions
from bot.commands import table
from bot.hooks import Hooks
from bot.media import copies
from bot.memory import hooks as memory_hooks
from bot.roles.link import Wiring
from bot.roles.roles import Roles
from bot.schedule.standby import Standby
from bot.secrets import Secrets
from bot.settings import Settings
from bot.settings.channels import installed_channels
from bot.settings.loading import channel_named
from bot.store.database import Database
from bot.store.lock import locked
from bot.tasks import Tasks
from bot.tools.registry import Registry
from bot.web.server import serving
from sandbox.manager import Sandboxes

if TYPE_CHECKING:
    from bot.memory.service import Memories
    from bot.schedule.scheduler import Scheduler

Clock = Callable[[], float]  # Unix seconds, as schedules and turns see them


class App:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        client: ClientSession,
        clock: Clock = time.time,
    ) -> None:
        folder, limits, zone = settings.data_dir, settings.limits, settings.zone
        self.secrets = secrets = Secrets(settings.secrets())
        self.settings = settings
        self.database = database
        self.http = client
        self.clock = clock
        self.notices: list[str] = []
        self.url = ""
        self.hooks = Hooks()
        self.tasks = tasks = Tasks()
        self.channels: dict[str, Connection] = {}
        self.people = People(database, settings.admins, settings.access == "open")
        self.sessions = sessions = Sessions(database, self.people)
        self.outbox = outbox = Outbox(
            database, tasks, sessions, self.channels, secrets, folder / "outbox"
        )
        self.rights = Rights(database)
        self.alerts = Alerts(self.people, outbox)
        self.casting = casting = Casting(folder / "personas", self.alerts)
        self.hooks.notes += [lore.notes, memory_hooks.notes]
        self.hooks.forgotten.append(partial(memory_hooks.forget, self))
        self.hooks.erased.append(lambda conversation: copies.erase(folder, conversation))
        sessions.on_chat_moved = casting.move_group
        self.door = Door(database, self.people, outbox, self.alerts)
        self.hosts = Hosts(database, sessions)
        self.sandboxes = Sandboxes(settings.sandbox, folder / "sandbox", self.hosts.may_reach)
        self.registry = Registry(self)
        self.approvals = approvals = Approvals(database, sessions, outbox, limits.approval_hours)
        self.budget = Budget(
            Rules(limits, settings.budgets, self.people, casting.caps_of), self.alerts, folder, zone
        )
        self.roles = Roles(settings, Wiring(client, folder, secrets), self.budget, self.alerts)
        self.agent = Agent(Gate(self.registry, approvals), limits.steps)
        self.journal = Journal(database)
        self.summaries = Summaries(self)
        self.lanes = Lanes(self)
        outbox.on_buttons_shown = self.lanes.wake_parked
        self.inbox = Inbox(database, Router(self).put)
        self.standby = Standby(self)

    @property
    def scheduler(self) -> "Scheduler":
        return self.standby.scheduler()

    @cached_property
    def memory(self) -> "Memories":
        from bot.memory.service import Memories

        return Memories(self)

    def zone_of(self, person: Person) -> tzinfo:
        return ZoneInfo(person.timezone) if person.timezone else self.settings.zone

    def add_channel(self, name: str) -> Connection:
        configured = channel_named(self.settings, name)
        assert configured
        connection = Connection(name, self, self.http, self.settings.data_dir, table.menu())
        connection.adapter = configured.adapter(configured.settings, connection)
        self.channels[name] = connection
        return connection

    def connect(self, name: str) -> Connection:
        """A channel that needs no settings, started now if it is not running."""
        if name not in self.channels:
            self.tasks.spawn(self.add_channel(name).start())
        return self.channels[name]

    async def logged_in_channels(self) -> list[str]:
        """Those that no setting names, but that somebody has logged in to."""
        return [
            name
            for name in installed_channels()
            if name not in self.settings.channels
            and await self.database.fetch(HAS_STATE(channel=name))
            and channel_named(self.settings, name)
        ]

    async def start(self) -> None:
        await self.roles.recover()
        await self.casting.recover()
        await self.standby.recover()
        claim = await self.door.claim_code() if self.channels.keys() != {"terminal"} else None
        await self.outbox.tidy_spool()
        for connection in self.channels.values():
            await connection.start()
        self.tasks.spawn(self.lanes.keep_expiring())
        self.tasks.spawn(self.standby.keep_firing())
        self.tasks.spawn(self.casting.check_files())
        self.notices += await self.roles.connect()
        sandbox = await self.registry.sandbox_status()
        self.tasks.spawn(self.sandboxes.clean_up())
        if not sandbox.backend:
            self.notices.append(f"Tools are off, as there is no sandbox. {sandbox.detail}")
        if claim:
            self.notices.append(f"To become the admin, send this code to the bot: {claim}")


@contextlib.asynccontextmanager
async def running(
    settings: Settings, only: Collection[str] | None = None, clock: Clock = time.time
) -> AsyncIterator[App]:
    """Run the service. With `only`, run just those channels, and no web server."""
    async with contextlib.AsyncExitStack() as stack:
        stack.enter_context(locked(settings.data_dir))
        database = Database(settings.database_url_or_default)
        stack.push_async_callback(database.close)
        client = await stack.enter_async_context(http.new_client())
        app = App(settings, database, client, clock)
        stack.callback(app.budget.close)
        for name in only or [*settings.channels, *await app.logged_in_channels()]:
            app.add_channel(name)
        stack.push_async_callback(app.sandboxes.close)
        stack.push_async_callback(app.tasks.close)
        if only is None:
            app.url = await stack.enter_async_context(serving(settings.web, app.channels, database))
        await app.start()
        yield app
