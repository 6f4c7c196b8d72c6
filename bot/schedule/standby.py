"""All of scheduling that is loaded while there are no schedules."""

import asyncio
from typing import TYPE_CHECKING

from sqlalchemy import func, select

from bot.chat.people import Person
from bot.store.database import Transaction
from bot.store.statements import Statement
from bot.store.tables.schedules import SCHEDULE

if TYPE_CHECKING:
    from bot.app import App
    from bot.schedule.scheduler import Scheduler

_LAST_NUMBER = Statement(select(func.max(SCHEDULE.c.id)))


class Standby:
    def __init__(self, app: "App") -> None:
        self._app = app
        self._scheduler: Scheduler | None = None
        self._needed = asyncio.Event()
        app.hooks.forgotten.append(self._forget_zone)
        app.outbox.on_chat_moved = lambda *_: None

    async def recover(self) -> None:
        """Before the first message."""
        ((last_number,),) = await self._app.database.fetch(_LAST_NUMBER())
        if last_number:
            self.scheduler().book.last_number = last_number

    def scheduler(self) -> "Scheduler":
        if self._scheduler is None:
            from bot.schedule.scheduler import Scheduler

            self._scheduler = Scheduler(self._app)
            self._needed.set()
        return self._scheduler

    async def keep_firing(self) -> None:
        """Once the channels have picked up what a crash left."""
        await self._needed.wait()
        await self.scheduler().keep_firing()

    def heard_from(self, person: Person) -> None:
        if self._scheduler:
            self._scheduler.turns.interrupt(person)

    async def _forget_zone(self, transaction: Transaction, person: Person) -> None:
        self._app.people.set_timezone(transaction, person, None)
