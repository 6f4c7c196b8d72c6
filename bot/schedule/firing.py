"""A due time fires exactly once: one commit advances the schedule and adds its work."""

from typing import TYPE_CHECKING, Any

from bot.chat.sessions import Address, Conversation, Session
from bot.language import speaking, tr
from bot.schedule import wording
from bot.schedule.book import Kind, Schedule
from bot.schedule.runs import Result, Run
from bot.schedule.workflows import has_work, is_personal
from bot.store.database import Transaction
from bot.store.ids import new_id

if TYPE_CHECKING:
    from bot.app import App

LATE_SECONDS = 300


async def fire(app: "App", number: int) -> None:
    scheduler, now = app.scheduler, app.clock()
    schedule = await scheduler.book.get(number)
    if not (schedule and schedule.next_due and schedule.next_due <= now):
        return
    session, plan = await app.sessions.by_id(schedule.session), schedule.plan
    is_busy = bool(await scheduler.runs.open_of(schedule))
    if missing_channel(app, schedule, session) or (is_busy and not plan.repeats):
        return  # it stays due
    zone, transaction = app.zone_of(session.person), app.database.transaction()
    # Counting from now is what leaves out the times that an outage missed.
    following = plan.after(now, zone)
    if plan.kind is Kind.GOAL and not await scheduler.goals.is_open(schedule):
        following = None
    scheduler.book.advance(transaction, schedule, following)
    is_quiet = plan.quiet and plan.quiet.until(now, zone)
    is_wanted = not is_quiet and not await scheduler.runs.has_fired(schedule)
    if is_wanted and await has_work(app, schedule, session):
        if is_busy:
            skipped = _new_run(schedule, schedule.next_due, now)
            skipped.state, skipped.closed_at = Result.SKIPPED, now
            scheduler.runs.add(transaction, skipped)
        else:
            with speaking(session.person.language):
                await start(app, transaction, schedule, session, schedule.next_due)
    await transaction.commit()


async def start(
    app: "App", transaction: Transaction, schedule: Schedule, session: Session, due: float | None
) -> None:
    run = _new_run(schedule, due, app.clock())
    if lost := await lost_right(app, schedule, session):
        run.state, run.detail = Result.FAILED, lost
    elif schedule.plan.kind is Kind.REMINDER:
        text = f"⏰ {schedule.plan.text}"
        if schedule.plan.elsewhere and not is_personal(schedule, session):
            text += f"\n— {session.person.name}"
        if due and run.at - due > LATE_SECONDS:
            when = wording.moment(due, app.zone_of(session.person))
            text += "\n" + tr("(This was due {when}.)", when=when)
        post(app, transaction, run, schedule.address, text)
    else:
        thread = "" if schedule.plan.elsewhere else schedule.plan.thread
        conversation = Conversation(run.id, session, thread)
        app.sessions.add(transaction, conversation)
        app.inbox.add_run(transaction, conversation)
    app.scheduler.runs.add(transaction, run)
    transaction.then(app.scheduler.wake)


def post(
    app: "App", transaction: Transaction, run: Run, to: Address, text: str, **fields: Any
) -> None:
    """Ids only grow, so the two that the run keeps enclose exactly these rows."""
    run.state, run.channel, run.chat = Result.SENDING, to.channel, to.chat
    run.output = app.secrets.hide(text)
    run.first_row = new_id()
    run.last_row = app.outbox.post(transaction, to, text, **fields)


def missing_channel(app: "App", schedule: Schedule, session: Session) -> str:
    """One that it needs and that is not running. A turn may have to ask its creator."""
    is_turn = schedule.plan.kind is not Kind.REMINDER
    needed = (schedule.channel, session.channel if is_turn else schedule.channel)
    return next((channel for channel in needed if channel not in app.channels), "")


async def lost_right(app: "App", schedule: Schedule, session: Session) -> str:
    if not await app.rights.allows(session.person, "schedule"):
        return tr("Scheduling is for admins only now.")
    if schedule.plan.elsewhere and not session.person.is_admin:
        return tr("Only an admin can post to another chat.")
    return ""


def _new_run(schedule: Schedule, due: float | None, now: float) -> Run:
    return Run(new_id(), schedule.id, due, now, schedule.channel, schedule.chat)
