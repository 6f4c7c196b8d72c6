"""The one place where the parts are wired together."""

import contextlib
from collections.abc import AsyncIterator, Collection

from aiohttp import ClientSession

from bot import http
from bot.agent.approvals import Approvals
from bot.agent.budget import Budget
from bot.agent.gate import Gate
from bot.agent.journal import Journal
from bot.agent.loop import Agent
from bot.agent.model import Model, NoModel
from bot.chat.channels import Connection
from bot.chat.door import Door
from bot.chat.inbox import Inbox
from bot.chat.lanes import Lanes
from bot.chat.outbox import Outbox
from bot.chat.people import People
from bot.chat.router import Router
from bot.chat.sessions import Sessions
from bot.commands import table
from bot.errors import StartupError
from bot.models.discovery import HOW_TO_CONNECT
from bot.models.exchange import ModelError
from bot.secrets import Secrets
from bot.settings import Settings
from bot.store.database import Database
from bot.store.lock import locked
from bot.tasks import Tasks
from bot.tools.registry import Registry
from bot.web.server import serving
from personas.loader import PersonaError, load_library
from sandbox.manager import Sandboxes


class App:
    def __init__(
        self, settings: Settings, database: Database, client: ClientSession, names: Collection[str]
    ) -> None:
        folder, limits, zone = settings.data_dir, settings.limits, settings.zone
        secrets = Secrets(settings.secrets())
        try:
            personas = load_library(folder / "personas")
        except PersonaError as error:
            raise StartupError(str(error)) from error
        self.settings = settings
        self.database = database
        self.notices: list[str] = []
        self.url = ""
        self.tasks = tasks = Tasks()
        self.channels: dict[str, Connection] = {}
        self.people = People(database, settings.admins, settings.access == "open")
        self.sessions = sessions = Sessions(database, self.people)
        self.outbox = outbox = Outbox(
            database, tasks, sessions, self.channels, secrets, folder / "outbox"
        )
        self.door = Door(database, self.people, outbox)
        self.sandboxes = Sandboxes(settings.sandbox, folder / "sandbox")
        self.registry = Registry(self.sandboxes)
        self.approvals = approvals = Approvals(database, sessions, outbox, limits.approval_hours)
        self.budget = Budget(database, limits.daily_tokens, zone)
        model = Model(settings.model, client, self.budget, secrets)
        self.agent = Agent(model, Gate(self.registry, approvals), personas, limits.steps)
        self.lanes = Lanes(
            self.agent, Journal(database), approvals, outbox, self.sandboxes, tasks, zone
        )
        outbox.on_buttons_shown = self.lanes.wake_parked
        self.inbox = Inbox(database, Router(self).put)
        for name in names:
            connection = Connection(name, client, folder, table.menu(), self.inbox, outbox)
            configured = settings.channels[name]
            connection.adapter = configured.adapter(configured.settings, connection)
            self.channels[name] = connection

    async def start(self) -> None:
        """Pick up what a crash left before taking anything new, so that order is kept."""
        claim = await self.door.claim_code() if self.channels.keys() != {"terminal"} else None
        await self.outbox.recover(self.channels)
        await self.inbox.recover(self.channels)
        self.tasks.spawn(self.lanes.keep_expiring())
        for connection in self.channels.values():
            self.tasks.spawn(connection.keep_running())
        try:
            await self.agent.model.connect()
        except (NoModel, ModelError) as error:
            self.notices.append(str(error) or HOW_TO_CONNECT)
        sandbox = await self.registry.sandbox_status()
        if not sandbox.backend:
            self.notices.append(f"Tools are off, as there is no sandbox. {sandbox.detail}")
        if claim:
            self.notices.append(f"To become the admin, send this code to the bot: {claim}")


@contextlib.asynccontextmanager
async def running(settings: Settings, only: Collection[str] | None = None) -> AsyncIterator[App]:
    """Run the service. With `only`, run just those channels, and no web server."""
    async with contextlib.AsyncExitStack() as stack:
        stack.enter_context(locked(settings.data_dir))
        database = Database(settings.database_url_or_default)
        stack.push_async_callback(database.close)
        client = await stack.enter_async_context(http.new_client())
        app = App(settings, database, client, only or settings.channels)
        stack.push_async_callback(app.sandboxes.close)
        stack.push_async_callback(app.tasks.close)
        if only is None:
            app.url = await stack.enter_async_context(serving(settings.web, app.channels, database))
        await app.start()
        yield app
