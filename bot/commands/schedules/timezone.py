"""/timezone."""

from zoneinfo import ZoneInfo

from bot.commands.schedules.reading import at_desk
from bot.language import tr
from bot.schedule import wording
from bot.schedule.book import State
from bot.schedule.desk import Desk
from bot.schedule.rules import Every, Once
from bot.schedule.workflows import visible
from bot.schedule.zones import find_zone


@at_desk
async def choose(desk: Desk, argument: str) -> str:
    app, person, now = desk.app, desk.session.person, desk.app.clock()
    if not argument:
        return tr(
            "Your time zone is {zone}, where it is {now}. Change it with /timezone Lisbon.",
            zone=desk.zone,
            now=wording.moment(now, desk.zone),
        )
    name = None if argument.lower() in ("default", "off") else find_zone(argument)
    zone = ZoneInfo(name) if name else app.settings.zone
    for identity in await app.people.identities(person):
        if linked := await app.people.by_id(identity):
            app.people.set_timezone(desk.transaction, linked, name)
    lines = [tr("Your time zone is now {zone}: {now}.", zone=zone, now=wording.moment(now, zone))]
    active = [s for s in await visible(app, person, None) if s.state is State.ACTIVE]
    for schedule in active:
        plan = schedule.plan
        is_overdue = (schedule.next_due or 0) <= now
        follows = plan.quiet or not isinstance(plan.rule, Once | Every)
        if follows and not is_overdue and (due := plan.after(now, zone)):
            app.scheduler.book.advance(desk.transaction, schedule, due)
    if active:
        desk.transaction.then(app.scheduler.wake)
        lines.append(
            tr(
                "Schedules that repeat at a time of day now follow this clock. One-off times and "
                "intervals keep their moment. /schedule list shows them."
            )
        )
    return "\n".join(lines)
