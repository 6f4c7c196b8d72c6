"""One sleeper, which wakes for the next due time and for the runs that are open."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from bot.agent.turn import Turn
from bot.chat.people import Person
from bot.schedule.book import Book, Schedule, State
from bot.schedule.firing import fire
from bot.schedule.goals import Goals
from bot.schedule.outcomes import settle
from bot.schedule.posts import unseen_posts
from bot.schedule.runs import Result, Runs
from bot.schedule.turns import RunTurns
from bot.schedule.workflows import briefing
from bot.store.database import Conflict, Transaction
from bot.tasks import backoff

if TYPE_CHECKING:
    from bot.app import App

log = logging.getLogger(__name__)

# Timers stand still while the host is suspended, and miss a change of its clock.
LONGEST_SLEEP = 30
FIRST_DELIVERY_CHECK = 0.05
AT_A_TIME = 100

T = TypeVar("T")


class Scheduler:
    def __init__(self, app: "App") -> None:
        self._app = app
        self.book = Book(app.database)
        self.runs = Runs(app.database)
        self.goals = Goals(app.database)
        self.turns = RunTurns(app)
        self._woken = asyncio.Event()
        app.hooks.notes.append(self._notes)
        app.hooks.banned.append(self._pause_all)
        app.hooks.forgotten.append(self._erase_all)
        app.outbox.on_chat_moved = self._follow

    def wake(self) -> None:
        self._woken.set()

    async def keep_firing(self) -> None:
        checks = backoff(FIRST_DELIVERY_CHECK, LONGEST_SLEEP)
        while True:
            if self._woken.is_set():
                self._woken.clear()
                checks = backoff(FIRST_DELIVERY_CHECK, LONGEST_SLEEP)
            # Runs that are over are closed first, or their schedules would skip.
            runs = await self.runs.all_open()
            await self._each(settle, runs)
            now = self._app.clock()
            await self._each(fire, await self.book.due(now))
            is_sending = any(run.state is not Result.RUNNING for run in runs)
            sleep = next(checks) if is_sending else LONGEST_SLEEP
            if soonest := await self.book.soonest_after(now):
                sleep = min(sleep, soonest - self._app.clock())
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(max(sleep, 0.001)):
                    await self._woken.wait()

    async def is_busy(self, schedule: Schedule) -> bool:
        """Without waiting for the sleeper to notice that a run is over."""
        if run := await self.runs.open_of(schedule):
            await self._each(settle, [run])
        return bool(await self.runs.open_of(schedule))

    async def remove(self, transaction: Transaction, schedule: Schedule) -> None:
        app = self._app
        if run := await self.runs.open_of(schedule):
            session = await app.sessions.by_id(schedule.session)
            await app.lanes.stop(session, run.id)
            await app.approvals.withdraw_all(transaction, session, run.id)
        self._erase(transaction, schedule)

    async def _each(self, step: Callable[["App", T], Awaitable[None]], items: Sequence[T]) -> None:
        """Side by side, so that their commits share a flush, in batches, so that chats go on."""

        async def attempt(item: T) -> None:
            try:
                await step(self._app, item)
            except Conflict:
                pass  # whoever got there first wakes the sleeper
            except Exception:
                log.exception("A schedule could not be handled")

        for start in range(0, len(items), AT_A_TIME):
            await asyncio.gather(*map(attempt, items[start : start + AT_A_TIME]))

    async def _notes(self, turn: Turn, _: str) -> list[str]:
        return await (briefing(turn) if turn.run else unseen_posts(turn))

    async def _pause_all(self, transaction: Transaction, person: Person) -> None:
        for schedule in await self.book.of([person.id]):
            if schedule.state is State.ACTIVE:
                self.book.set_state(transaction, schedule.id, State.PAUSED)

    async def _erase_all(self, transaction: Transaction, person: Person) -> None:
        for schedule in await self.book.of([person.id]):
            self._erase(transaction, schedule)

    def _erase(self, transaction: Transaction, schedule: Schedule) -> None:
        self.runs.erase(transaction, schedule.id)
        self.goals.erase(transaction, schedule.id)
        self.book.remove(transaction, schedule.id)

    def _follow(self, transaction: Transaction, channel: str, old: str, new: str) -> None:
        self.book.move_chat(transaction, channel, old, new)
        self.runs.move_chat(transaction, channel, old, new)
