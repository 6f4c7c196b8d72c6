"""Closing runs. How one ended is read from the inbox and the outbox, so a crash changes nothing."""

from typing import TYPE_CHECKING

from bot.chat.people import Person
from bot.chat.sessions import Address, Session
from bot.language import speaking, tr
from bot.schedule import wording
from bot.schedule.book import Kind, Schedule, State
from bot.schedule.firing import post
from bot.schedule.runs import Result, Run
from bot.store.database import Transaction

if TYPE_CHECKING:
    from bot.app import App

FAILURES_TO_PAUSE = 3


async def settle(app: "App", run: Run) -> None:
    runs, was = app.scheduler.runs, run.state
    is_sending = was in (Result.SENDING, Result.HELD)
    unsent, refusal = await runs.delivery(run) if is_sending else (0, None)
    if unsent and (was is Result.HELD or not app.outbox.is_held(run.channel, run.chat)):
        return
    schedule = await app.scheduler.book.get(run.schedule)
    if schedule is None:
        return
    if was is Result.RUNNING and await runs.is_under_way(run):
        app.scheduler.turns.watch(schedule, run.id)
        return
    session, transaction = await app.sessions.by_id(schedule.session), app.database.transaction()
    with speaking(session.person.language):
        if unsent and not await _fall_back(app, transaction, run, schedule, session):
            return
        if was is Result.RUNNING:
            run.state = Result.FAILED
            run.detail = tr(
                "It ended without an answer, as when a request is not approved in time."
            )
        elif refusal is not None:
            run.state, run.output = Result.FAILED, None
            run.detail = tr("The chat refused the message: {reason}", reason=refusal)
        elif is_sending and not unsent:
            run.state = Result.SENT
        if run.state is Result.FAILED:
            report = _count_failure(app, transaction, run, schedule)
            await _tell(app, transaction, schedule, report, run if refusal is not None else None)
        elif schedule.failures and run.state is not Result.STOPPED:
            app.scheduler.book.set_failures(transaction, schedule.id, 0)
    if run.state is not Result.HELD:
        run.closed_at = app.clock()
    runs.save(transaction, run, was)
    await transaction.commit()


async def home_on(app: "App", person: Person, channel: str) -> Address | None:
    """The private chat of the person's linked identity there."""
    return next((home for home in await _homes(app, person) if home.channel == channel), None)


async def _homes(app: "App", person: Person) -> list[Address]:
    others = [await app.people.by_id(each) for each in await app.people.identities(person)]
    homes = (Address.of(one.identity) for one in (person, *others) if one and one.is_admitted)
    return [home for home in homes if home.channel in app.channels]


async def _fall_back(
    app: "App", transaction: Transaction, run: Run, schedule: Schedule, session: Session
) -> bool:
    home = await home_on(app, session.person, schedule.plan.fallback)
    if not (home and run.output and run.first_row and run.last_row):
        return False
    markdown = schedule.plan.kind is not Kind.REMINDER
    if (held := Address(run.channel, run.chat)) in await _homes(app, session.person):
        app.outbox.take_back(transaction, held, range(run.first_row, run.last_row + 1))
        post(app, transaction, run, home, run.output, markdown=markdown)
        run.state = Result.REROUTED
    else:  # it is for somebody else, who should still get it
        heading = tr("Schedule #{n} has to wait until its chat writes to me:", n=schedule.id)
        app.outbox.post(transaction, home, f"{heading}\n\n{run.output}", markdown=markdown)
        run.state = Result.HELD
    return True


def _count_failure(app: "App", transaction: Transaction, run: Run, schedule: Schedule) -> str:
    failures, number = schedule.failures + 1, schedule.id
    lines = [tr("⚠️ This failed: {schedule}", schedule=wording.title(schedule)), run.detail]
    if schedule.state is State.ACTIVE and failures >= FAILURES_TO_PAUSE:
        app.scheduler.book.set_state(transaction, number, State.PAUSED)
        paused = tr("After {n} failures in a row, I have paused it.", n=failures)
        lines.append(f"{paused} {tr('/schedule resume {n} starts it again.', n=number)}")
    else:
        app.scheduler.book.set_failures(transaction, number, failures)
        lines.append(tr("/schedule run {n} tries again.", n=number))
    return "\n".join(lines)


async def _tell(
    app: "App", transaction: Transaction, schedule: Schedule, text: str, refused: Run | None
) -> None:
    """Where it was made, unless that is the chat that refuses, or a group that it has left."""
    session = await app.sessions.by_id(schedule.session)
    if not session.person.is_admitted:
        return
    made_in = Address(session.channel, session.chat, session.private)
    homes = await _homes(app, session.person)
    for to in homes if schedule.plan.elsewhere and not session.private else (made_in, *homes):
        if to.channel in app.channels and not (
            refused and to[:2] == (refused.channel, refused.chat)
        ):
            app.outbox.post(transaction, to, text)
            return
