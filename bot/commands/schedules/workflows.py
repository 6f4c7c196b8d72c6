"""/brief, /heartbeat and /nudge."""

from bot.commands.schedules.reading import at_desk, read_wish
from bot.language import tr
from bot.schedule.book import Kind, Schedule, State
from bot.schedule.desk import Desk
from bot.schedule.drafts import NONE, Wish
from bot.schedule.errors import ScheduleError
from bot.schedule.rules import Once
from bot.schedule.workflows import open_goals


@at_desk
async def brief(desk: Desk, argument: str) -> str:
    if argument.lower() not in ("", "now"):
        return await _set(desk, Kind.BRIEF, read_wish(argument))
    if standing := await _standing(desk, Kind.BRIEF, Wish()):
        return await desk.run(standing)
    desk.add(await desk.draft(Wish(tr("now"), kind=Kind.BRIEF), Once(desk.app.clock())))
    return tr("Here it comes. To get one every morning: /brief weekdays 8:00")


@at_desk
async def heartbeat(desk: Desk, argument: str) -> str:
    if not argument:
        usage = tr(
            "/heartbeat 30m lets me work on your open goals unprompted. I write only when I have "
            "something to say. You can add | quiet: 22:00-08:00. /heartbeat off ends it."
        )
        return await _status(desk, Kind.HEARTBEAT, usage)
    reply = await _set(desk, Kind.HEARTBEAT, read_wish(argument))
    if argument.lower() not in NONE and not await open_goals(desk.app, await desk.current()):
        reply += "\n" + tr("It rests, and costs nothing, until you set a /goal.")
    return reply


@at_desk
async def nudge(desk: Desk, argument: str) -> str:
    if not argument:
        usage = tr(
            "/nudge 3 days: I write first when you have been quiet that long.\n"
            "/nudge Sundays 6pm | Mum: I remind you to get in touch, with an opening line.\n"
            "/nudge off and /nudge off | Mum end them."
        )
        return await _status(desk, Kind.NUDGE, usage)
    return await _set(desk, Kind.NUDGE, read_wish(argument))


async def _status(desk: Desk, kind: Kind, usage: str) -> str:
    schedules = await desk.current(kind)
    if not schedules:
        await desk.check_right()
    return "\n\n".join([*(desk.card(f"#{s.id}", s) for s in schedules), usage])


async def _standing(desk: Desk, kind: Kind, wish: Wish) -> Schedule | None:
    """A session has one of each kind for a chat, and one nudge for each person."""
    chat = (await desk.drafter.target(wish.to or "here"))[:2]
    for schedule in await desk.current(kind):
        is_same = kind is not Kind.NUDGE or schedule.plan.text.casefold() == wish.text.casefold()
        is_here = schedule.session == desk.session.id and schedule.address[:2] == chat
        if is_same and is_here and schedule.plan.repeats:
            return schedule
    return None


async def _set(desk: Desk, kind: Kind, wish: Wish) -> str:
    wish.kind, standing = kind, await _standing(desk, kind, wish)
    if wish.when.lower() in NONE:
        if standing is None:
            raise ScheduleError(tr("That is off already."))
        return await desk.remove(standing)
    if standing:
        if standing.state is State.PAUSED:
            standing = await desk.draft_resume(standing)
            desk.set_state(standing)
        return await desk.edit(standing, wish)
    return desk.added(desk.add(await desk.draft(wish)))
