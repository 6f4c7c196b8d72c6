"""/goal: a plan, its steps and its check-ins."""

import re

from msgspec.structs import replace

from bot.commands.schedules.reading import at_desk, read_wish
from bot.language import tr
from bot.schedule import firing
from bot.schedule.book import Kind, State
from bot.schedule.desk import Desk
from bot.schedule.errors import ScheduleError

# Anything else is a new goal, such as "drop 5 kg".
_TICK = r"(?i)(done|undo) #?(\d{1,15})\.(\d{1,3})"
_END = r"(?i)(done|drop) #?(\d{1,15})"
_STEP = r"(?is)step #?(\d{1,15})\s+(.+)"
_SLIP = r"(?i)(?:done|undo|drop|step|delete|remove|cancel|show)?[\s\d#.,]+"


@at_desk
async def manage(desk: Desk, argument: str) -> str:
    goals = desk.app.scheduler.goals
    if argument.lower() in ("", "list", "help", "done", "undo", "drop", "step", "off"):
        shown = await desk.goals()
        if not shown:
            await desk.check_right()
        return "\n\n".join([*shown, _usage()])
    if match := re.fullmatch(_TICK, argument):
        goal, is_done = await desk.find_goal(match[2]), match[1].lower() == "done"
        left = await goals.tick(desk.transaction, goal, int(match[3]), is_done)
        return tr("Steps left: {n}", n=left) if left else tr("🎉 That was the last step.")
    if match := re.fullmatch(_END, argument):
        goal = await desk.find_goal(match[2])
        if match[1].lower() == "drop":
            return await desk.remove(goal)
        desk.set_state(replace(goal, state=State.DONE, next_due=None))
        return tr("🎉 Reached: {goal}", goal=goal.plan.text)
    if match := re.fullmatch(_STEP, argument):
        goal = await desk.find_goal(match[1])
        step = await goals.add_step(desk.transaction, goal, match[2])
        return tr("Added as step {goal}.{step}.", goal=goal.id, step=step)
    if re.fullmatch(_SLIP, argument):
        raise ScheduleError(_usage())
    return await _set(desk, argument)


async def _set(desk: Desk, argument: str) -> str:
    wish = read_wish(argument)
    wish.kind, wish.text, wish.when = Kind.GOAL, wish.when, wish.text or tr("Mondays 09:00")
    goal = desk.add(await desk.draft(wish))
    await firing.start(desk.app, desk.transaction, goal, desk.session, None)
    return f"{desk.added(goal)}\n{tr('I am making a plan for it.')}"


def _usage() -> str:
    return tr(
        "/goal run 10 km by June: I make a plan, and check in on Mondays.\n"
        "/goal TEXT | WHEN chooses other check-ins, such as daily 8pm.\n"
        "/goal done 3.1 ticks off a step, and /goal undo 3.1 opens it again.\n"
        "/goal step 3 TEXT adds one. /goal done 3 and /goal drop 3 end the goal."
    )
