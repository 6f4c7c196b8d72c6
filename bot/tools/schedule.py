"""The `schedule` pack. It works through the same desk as the commands, and so by the same rules."""

import contextlib
import time
from collections.abc import AsyncIterator
from typing import Any, Literal

from sqlalchemy import bindparam, select

from bot.agent.journal import Asked, decode_entry
from bot.agent.turn import Turn
from bot.language import tr
from bot.schedule import wording
from bot.schedule.book import Kind
from bot.schedule.desk import Desk
from bot.schedule.drafts import Wish
from bot.schedule.errors import ScheduleError
from bot.store.statements import Statement
from bot.store.tables.conversations import JOURNAL
from bot.tools.tool import Pack, Question, Risk, ToolError, tool

_LAST_TWO = Statement(
    select(JOURNAL)
    .where(JOURNAL.c.conversation == bindparam("id"))
    .order_by(JOURNAL.c.sequence.desc())
    .limit(bindparam("two", 2))
)


@contextlib.asynccontextmanager
async def _desk(turn: Turn, *, in_runs_too: bool = False) -> AsyncIterator[Desk]:
    if turn.run and not in_runs_too:
        raise ToolError("A scheduled run cannot do this. It can pause a schedule, itself too.")
    within = None if turn.is_personal else turn.audience
    asked_at = turn.app.clock() - await _seconds_since_prompt(turn)
    try:
        yield Desk(
            turn.app, turn.session, turn.conversation.thread, turn.transaction, within, asked_at
        )
    except ScheduleError as error:
        raise ToolError(str(error)) from None


async def _seconds_since_prompt(turn: Turn) -> int:
    """However late the approval comes, "tomorrow" is the day that the prompt showed."""
    if turn.history.started:
        for row in await turn.app.database.fetch(_LAST_TWO(id=turn.conversation.id)):
            if isinstance(decode_entry(row["entry"]), Asked):
                return int(time.time() - row["at"])
    return 0


def _wish(kind: str = "", **written: str) -> Wish:
    stripped: dict[str, Any] = {name: value.strip() for name, value in written.items()}
    return Wish(kind=Kind(kind) if kind else None, **stripped)


async def _ask_to_add(turn: Turn, **wish: str) -> Question:
    async with _desk(turn) as desk:
        draft = await desk.draft(_wish(**wish))
        return Question(tr("Schedule this?"), wording.details(draft, desk.zone))


@tool(Risk.DANGEROUS, _ask_to_add)
async def add_schedule(
    turn: Turn,
    when: str,
    text: str,
    kind: Literal["reminder", "task", "goal"],
    persona: str = "",
    to: str = "",
    fallback: str = "",
    quiet: str = "",
) -> str:
    """Schedule a reminder (`text` is sent as written), a task (`text` is a self-contained
    instruction for you) or check-ins on a goal, once or recurring. `when` is in the person's time:
    "in 20 minutes", "2030-01-31 15:00", "weekdays 08:30", "every 2 hours", or five-field cron.
    If the person's words are ambiguous, ask them. `to` is another chat or person (admins only),
    `fallback` a linked channel for held messages, `quiet` like "22:00-08:00"."""
    wish = _wish(kind, when=when, text=text, persona=persona, to=to, fallback=fallback, quiet=quiet)
    async with _desk(turn) as desk:
        return desk.added(desk.add(await desk.draft(wish)))


async def _ask_to_edit(turn: Turn, number: int, **wish: str) -> Question:
    async with _desk(turn) as desk:
        draft = await desk.draft_edit(await desk.find(number), _wish(**wish))
        title = tr("Change schedule {n} to this?", n=number)
        return Question(title, wording.details(draft, desk.zone))


@tool(Risk.DANGEROUS, _ask_to_edit)
async def edit_schedule(
    turn: Turn,
    number: int,
    when: str = "",
    text: str = "",
    persona: str = "",
    to: str = "",
    fallback: str = "",
    quiet: str = "",
) -> str:
    """Change or move a schedule or reminder. What is left out stays; "none" clears an option."""
    wish = _wish(when=when, text=text, persona=persona, to=to, fallback=fallback, quiet=quiet)
    async with _desk(turn) as desk:
        return await desk.edit(await desk.find(number), wish)


async def _ask_to_control(turn: Turn, number: int, action: str) -> Question:
    titles = {
        "pause": tr("Pause schedule {n}?", n=number),
        "resume": tr("Resume schedule {n}?", n=number),
        "run": tr("Run schedule {n} now?", n=number),
        "remove": tr("Remove schedule {n}?", n=number),
    }
    async with _desk(turn, in_runs_too=action == "pause") as desk:
        schedule = await desk.find(number)
        if action == "resume":
            schedule = await desk.draft_resume(schedule)
        elif action == "run":
            await desk.check_right()
        return Question(titles[action], wording.details(schedule, desk.zone))


@tool(Risk.DANGEROUS, _ask_to_control)
async def control_schedule(
    turn: Turn, number: int, action: Literal["pause", "resume", "run", "remove"]
) -> str:
    """Pause, resume, run now, or remove (cancel, delete) a schedule or reminder."""
    async with _desk(turn, in_runs_too=action == "pause") as desk:
        schedule = await desk.find(number)
        if action == "pause":
            return desk.pause(schedule)
        actions = {"resume": desk.resume, "run": desk.run, "remove": desk.remove}
        return await actions[action](schedule)


@tool(Risk.HARMLESS)
async def list_schedules(turn: Turn, number: int = 0) -> str:
    """List the person's schedules and reminders. With a number, show that one and its history."""
    async with _desk(turn, in_runs_too=True) as desk:
        if not number:
            return await desk.listing()
        schedule = await desk.find(number)
        return wording.card(await desk.history(schedule), schedule, desk.zone)


@tool(Risk.HARMLESS)
async def list_goals(turn: Turn) -> str:
    """List the person's goals and their steps, the tasks to do. 3.1 is step 1 of goal 3."""
    async with _desk(turn, in_runs_too=True) as desk:
        shown = [await turn.app.scheduler.goals.shown(g) for g in await desk.current(Kind.GOAL)]
        return "\n\n".join(shown) or "There are no goals."


@tool(Risk.HARMLESS)
async def tick_goal_step(turn: Turn, goal: int, step: int, done: bool = True) -> str:
    """Mark a step of a goal as done, or as open again."""
    async with _desk(turn, in_runs_too=True) as desk:
        await desk.check_right()
        found = await desk.find_goal(goal)
        left = await turn.app.scheduler.goals.tick(turn.transaction, found, step, done)
        return f"Steps left: {left}"


PACK = Pack(
    "schedule",
    (add_schedule, edit_schedule, control_schedule, list_schedules, list_goals, tick_goal_step),
)
