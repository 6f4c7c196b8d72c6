"""How a turn that a schedule started begins and ends. In between, it is like any other."""

from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from bot.agent.entries import Brief, ScheduledRun
from bot.agent.opening import open_turn
from bot.agent.turn import Turn
from bot.chat.inbox import Item
from bot.chat.people import Person
from bot.language import tr
from bot.schedule import workflows
from bot.schedule.book import Kind, Schedule
from bot.schedule.firing import lost_right, post
from bot.schedule.runs import Result, Run

if TYPE_CHECKING:
    from bot.app import App

NOTE_CHARACTERS = 500


class RunTurns:
    def __init__(self, app: "App") -> None:
        self._app = app
        self._heartbeats: dict[int, set[int]] = {}  # by person, the runs that may be under way

    async def begin(self, turn: Turn, item: Item) -> None:
        """The lane's order."""
        found = await self._find(turn)
        if found is None:
            await turn.rest()
            return
        run, schedule = found
        person, to = turn.session.person, schedule.address
        self.watch(schedule, run.id)
        is_shared = not workflows.is_personal(schedule, turn.session)
        as_guest = not await self._app.rights.allows(person, "persona")
        brief = Brief(schedule.plan.persona, as_guest, ScheduledRun(schedule.id, to, is_shared))
        task = replace(item.message, text=workflows.task(schedule))
        await open_turn(turn, [Item(item.id, item.channel, task)], brief)

    async def end(self, turn: Turn, answer: str, failure: str, **fields: Any) -> None:
        """Adds to the turn's last commit. With neither an answer nor a failure, it was stopped."""
        app, found = self._app, await self._find(turn)
        if found is None:
            return
        (run, schedule), to = found, turn.audience
        self._heartbeats.get(schedule.person, set()).discard(run.id)
        if answer:
            failure = await self.obstacle(turn)
        if failure:
            run.state, run.detail = Result.FAILED, app.secrets.hide(failure)
        elif not answer:
            run.state = Result.STOPPED
        elif (note := workflows.silent_note(schedule, answer)) is not None:
            run.state, run.detail = Result.SILENT, note[:NOTE_CHARACTERS]
            run.channel, run.chat = to[:2]
        else:
            is_goal = schedule.plan.kind is Kind.GOAL
            if is_goal and await app.scheduler.goals.adopt_plan(turn.transaction, schedule, answer):
                answer += "\n\n" + tr("Tick off a step with `/goal done {n}.1`", n=schedule.id)
            post(app, turn.transaction, run, to, answer, markdown=True, **fields)
        app.scheduler.runs.save(turn.transaction, run, Result.RUNNING)
        turn.transaction.then(app.scheduler.wake)

    async def obstacle(self, turn: Turn) -> str:
        """Why the run may not post to its audience now, if so."""
        found, channel = await self._find(turn), turn.audience.channel
        if channel not in self._app.channels:
            return tr("The channel {name} is not running.", name=channel)
        if found is None:
            return tr("Stopped.")
        return await lost_right(self._app, found[1], turn.session)

    def watch(self, schedule: Schedule, run_id: int) -> None:
        if schedule.plan.kind is Kind.HEARTBEAT:
            self._heartbeats.setdefault(schedule.person, set()).add(run_id)

    def interrupt(self, person: Person) -> None:
        """They have written, so their heartbeats make way."""
        for run_id in self._heartbeats.pop(person.id, ()):
            self._app.tasks.spawn(self._stop(run_id))

    async def _stop(self, run_id: int) -> None:
        conversation = await self._app.sessions.conversation(run_id)
        await self._app.lanes.stop(conversation.session, run_id)

    async def _find(self, turn: Turn) -> tuple[Run, Schedule] | None:
        """Unless the schedule has been removed."""
        run = await self._app.scheduler.runs.get(turn.conversation.id)
        if run is None or run.state is not Result.RUNNING:
            return None
        schedule = await self._app.scheduler.book.get(run.schedule)
        return (run, schedule) if schedule else None
