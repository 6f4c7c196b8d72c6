"""One person's schedules, as seen from one chat. Commands and tools both work through it."""

import re
from dataclasses import dataclass
from datetime import tzinfo
from typing import TYPE_CHECKING

from msgspec.structs import replace

from bot.chat.sessions import Address, Session
from bot.language import tr
from bot.schedule import firing, wording
from bot.schedule.book import Kind, Schedule, State
from bot.schedule.drafts import Drafter, Wish
from bot.schedule.errors import ScheduleError
from bot.schedule.rules import Once, Rule
from bot.schedule.workflows import visible
from bot.store.database import Transaction

if TYPE_CHECKING:
    from bot.app import App

MEMBER_QUOTA = 25
MOST_LISTED = 100
RUNS_SHOWN = 15


@dataclass
class Desk:
    """Changes go into `transaction`, and return what to tell the person."""

    app: "App"
    session: Session
    thread: str
    transaction: Transaction
    within: Address | None  # where others see the replies
    asked_at: float

    @property
    def zone(self) -> tzinfo:
        return self.app.zone_of(self.session.person)

    @property
    def drafter(self) -> Drafter:
        return Drafter(self.app, self.session, self.thread, self.asked_at)

    async def check_right(self) -> None:
        """Looking at, pausing and removing one's own need none."""
        if not await self.app.rights.allows(self.session.person, "schedule"):
            raise ScheduleError(
                tr("Only an admin can schedule, unless they open it with /allow schedule.")
            )

    async def current(self, kind: Kind | None = None) -> list[Schedule]:
        schedules = await visible(self.app, self.session.person, self.within)
        return [s for s in schedules if s.state is not State.DONE and kind in (None, s.plan.kind)]

    async def find(self, written: str | int) -> Schedule:
        number = re.fullmatch(r"[#＃]?(\d{1,15})", str(written).strip())
        for schedule in await visible(self.app, self.session.person, self.within):
            if number and schedule.id == int(number[1]):
                return schedule
        raise ScheduleError(tr("Give the number of a schedule of yours, as /schedule list shows."))

    async def find_goal(self, written: str | int) -> Schedule:
        for goal in await self.current(Kind.GOAL):
            if goal.id == int(written):
                return goal
        raise ScheduleError(tr("You have no such open goal here. /goal lists them."))

    async def listing(self) -> str:
        schedules = await self.current()
        if not schedules:
            await self.check_right()
            return tr("You have no schedules here.")
        lines = [wording.line(schedule, self.zone) for schedule in schedules[:MOST_LISTED]]
        if (more := len(schedules) - MOST_LISTED) > 0:
            lines.append(tr("… and {n} more", n=more))
        return "\n".join([*lines, tr("Times are in {zone}.", zone=self.zone)])

    def card(self, heading: str, schedule: Schedule) -> str:
        return wording.card(heading, schedule, self.zone)

    async def goals(self) -> list[str]:
        return [await self.app.scheduler.goals.shown(g) for g in await self.current(Kind.GOAL)]

    async def history(self, schedule: Schedule) -> str:
        runs = await self.app.scheduler.runs.newest(schedule, RUNS_SHOWN)
        unfinished = await self.app.scheduler.runs.open_of(schedule)
        if unfinished and unfinished not in runs:  # behind all the times that it made skip
            runs.append(unfinished)
        return wording.history(schedule, runs, self.zone)

    async def draft(self, wish: Wish, rule: Rule | None = None) -> Schedule:
        await self.check_right()
        await self._check_quota()
        return await self.drafter.new(wish, rule)

    def add(self, draft: Schedule) -> Schedule:
        self.transaction.then(self.app.scheduler.wake)
        return self.app.scheduler.book.add(self.transaction, draft)

    def added(self, schedule: Schedule) -> str:
        return self.card(tr("Scheduled as #{n}.", n=schedule.id), schedule)

    async def draft_edit(self, schedule: Schedule, wish: Wish) -> Schedule:
        await self.check_right()
        if wish == Wish():
            raise ScheduleError(tr("Say what to change, as in /schedule edit 1 daily 9am | TEXT"))
        if schedule.state is State.DONE and wish.when:
            await self._check_quota()
        return await self.drafter.edited(schedule, wish)

    async def edit(self, schedule: Schedule, wish: Wish) -> str:
        edited = await self.draft_edit(schedule, wish)
        self.app.scheduler.book.set_plan(self.transaction, edited)
        if edited.next_due != schedule.next_due:  # otherwise a firing meanwhile would be undone
            self.set_state(edited)
        return self.card(tr("#{n} is changed.", n=edited.id), edited)

    def pause(self, schedule: Schedule) -> str:
        if schedule.state is State.DONE:
            raise _finished(schedule)
        self.set_state(replace(schedule, state=State.PAUSED, next_due=None))
        return tr("Paused: {schedule}", schedule=wording.title(schedule))

    async def draft_resume(self, schedule: Schedule) -> Schedule:
        await self.check_right()
        if schedule.state is State.ACTIVE:
            raise ScheduleError(tr("#{n} is not paused.", n=schedule.id))
        rule = schedule.plan.rule
        if isinstance(rule, Once) and rule.at <= self.asked_at:
            raise _finished(schedule)
        if schedule.state is State.DONE:
            await self._check_quota()
        return self.drafter.started(schedule)

    async def resume(self, schedule: Schedule) -> str:
        resumed = await self.draft_resume(schedule)
        self.set_state(resumed)
        return self.card(tr("#{n} is on again.", n=resumed.id), resumed)

    async def run(self, schedule: Schedule) -> str:
        """Now, besides its own times."""
        await self.check_right()
        session = await self.app.sessions.by_id(schedule.session)
        if await self.app.scheduler.is_busy(schedule):
            raise ScheduleError(tr("The last run of #{n} is not over yet.", n=schedule.id))
        if channel := firing.missing_channel(self.app, schedule, session):
            raise ScheduleError(tr("The channel {name} is not running.", name=channel))
        await firing.start(self.app, self.transaction, schedule, session, None)
        return tr("Started: {schedule}", schedule=wording.title(schedule))

    async def remove(self, schedule: Schedule) -> str:
        await self.app.scheduler.remove(self.transaction, schedule)
        return tr("Removed: {schedule}", schedule=wording.title(schedule))

    def set_state(self, schedule: Schedule) -> None:
        book = self.app.scheduler.book
        book.set_state(self.transaction, schedule.id, schedule.state, schedule.next_due)
        self.transaction.then(self.app.scheduler.wake)

    async def _check_quota(self) -> None:
        person = self.session.person
        if person.is_admin:
            return
        schedules = await visible(self.app, person, None)
        if sum(schedule.state is not State.DONE for schedule in schedules) >= MEMBER_QUOTA:
            raise ScheduleError(
                tr("A member can have {n} schedules. Remove one first.", n=MEMBER_QUOTA)
            )


def _finished(schedule: Schedule) -> ScheduleError:
    return ScheduleError(
        tr(
            "The time of #{n} has passed. /schedule edit {n} WHEN gives it a new one.",
            n=schedule.id,
        )
    )
