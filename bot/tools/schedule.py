"""The `schedule` pack. It works through the same desk as the commands, and so by the same rules."""

from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Literal

from bot.agent.turn import Turn
from bot.language import tr
from bot.tools.tool import Pack, Question, Risk, tool

if TYPE_CHECKING:
    from bot.schedule.tool_desk import ToolDesk


def _desk(turn: Turn, *, in_runs_too: bool = False) -> AbstractAsyncContextManager["ToolDesk"]:
    from bot.schedule.tool_desk import desk_for

    return desk_for(turn, in_runs_too)


async def _ask_to_add(turn: Turn, **wish: str) -> Question:
    async with _desk(turn) as desk:
        draft = await desk.draft(desk.wish(**wish))
        return Question(tr("Schedule this?"), desk.details(draft))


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
    async with _desk(turn) as desk:
        wish = desk.wish(
            kind, when=when, text=text, persona=persona, to=to, fallback=fallback, quiet=quiet
        )
        return desk.added(desk.add(await desk.draft(wish)))


async def _ask_to_edit(turn: Turn, number: int, **wish: str) -> Question:
    async with _desk(turn) as desk:
        draft = await desk.draft_edit(await desk.find(number), desk.wish(**wish))
        title = tr("Change schedule {n} to this?", n=number)
        return Question(title, desk.details(draft))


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
    async with _desk(turn) as desk:
        wish = desk.wish(
            when=when, text=text, persona=persona, to=to, fallback=fallback, quiet=quiet
        )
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
        return Question(titles[action], desk.details(schedule))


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
        return desk.card(await desk.history(schedule), schedule)


@tool(Risk.HARMLESS)
async def list_goals(turn: Turn) -> str:
    """List the person's goals and their steps, the tasks to do. 3.1 is step 1 of goal 3."""
    async with _desk(turn, in_runs_too=True) as desk:
        return "\n\n".join(await desk.goals()) or "There are no goals."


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
