"""What each kind of run is asked to do, what it is told, and when it has nothing to do."""

from typing import TYPE_CHECKING

from sqlalchemy import bindparam, select

from bot.agent.turn import Turn
from bot.chat.people import Person
from bot.chat.sessions import Address, Session
from bot.language import LANGUAGES
from bot.memory.hooks import may_use
from bot.schedule import wording
from bot.schedule.book import Kind, Schedule, State
from bot.schedule.cron import DAY
from bot.schedule.runs import Result
from bot.store.statements import Statement
from bot.store.tables.conversations import CONVERSATION, JOURNAL

if TYPE_CHECKING:
    from bot.app import App

SILENCE = "NOTHING_TO_SAY"
EARLIER_RUNS = 3
MOST_LISTED = 30
LAST_MESSAGES = 6
EXCERPT = 1000
NEWEST_MEMORIES = 20
MEMORY_EXCERPT = 300

_INSTRUCTIONS = {
    Kind.TASK: "Do the task below now. If it only names something for the person to do, remind "
    "them of it in a line.",
    Kind.BRIEF: "Write the person's brief for today as one numbered list, most pressing first, so "
    "that they can ask about an item by number. Draw on their goals, what is scheduled and what "
    "you remember of them; search your memory if you can. Invent nothing. If there is little, be "
    "brief.",
    Kind.GOAL: "Check in on the goal below: note the progress, name the next open step, suggest "
    "one small way into it, and ask how it is going. Stay under 80 words.",
    Kind.NUDGE: "Help the person keep in touch, in two or three warm sentences without guilt. If "
    "somebody is named below, remind them to get in touch and offer an opening line from what you "
    "remember. Otherwise they have been quiet for a while: write first, and pick up something "
    "that they last talked about.",
    Kind.HEARTBEAT: "This is time to think unprompted. Take the most useful open step that you "
    "can advance by yourself, and work on it. Tick off only what you have finished (find_tools: "
    "goals). Write only if you have a result, or need a decision that you have not yet asked for. "
    f"Otherwise reply {SILENCE}, followed by a line for your next turn on where things stand.",
}
_PLANNING = (
    "Make a plan for the goal below: three to eight concrete steps, in order, as one numbered list "
    "with one line each. The app stores those lines as the goal's steps, so number nothing else."
)
_DEFAULT_TASKS = {
    # These words also steer what is recalled from memory.
    Kind.BRIEF: "My brief: plans, appointments, deadlines, birthdays and priorities.",
    Kind.NUDGE: "Check on me: my plans, worries and interests.",
    Kind.HEARTBEAT: "Work on my open goals.",
}

_LAST_ENTRY = (
    select(JOURNAL.c.at)
    .where(JOURNAL.c.conversation == CONVERSATION.c.id)
    .order_by(JOURNAL.c.sequence.desc())
    .limit(bindparam("one", 1))
    .scalar_subquery()
)
_LAST_TALKS = Statement(
    select(_LAST_ENTRY, CONVERSATION.c.id).where(
        CONVERSATION.c.session == bindparam("session"), CONVERSATION.c.title.is_not(None)
    )
)


def task(schedule: Schedule) -> str:
    kind, text = schedule.plan.kind, schedule.plan.text
    if kind is Kind.BRIEF:
        return f"{_DEFAULT_TASKS[kind]} {text}".strip()
    return text or _DEFAULT_TASKS[kind]


def silent_note(schedule: Schedule, answer: str) -> str | None:
    """None if the answer is for the chat."""
    if schedule.plan.kind is Kind.HEARTBEAT and SILENCE in answer:
        return answer.replace(SILENCE, "").strip(" \n*`:.,-")
    return None


async def visible(app: "App", person: Person, within: Address | None) -> list[Schedule]:
    """The person's schedules. Where others can see, only those that belong to that chat."""
    if within is None:
        return await app.scheduler.book.of(await app.people.identities(person))
    schedules = await app.scheduler.book.of([person.id])
    return [s for s in schedules if s.address[:2] == within[:2] and not s.plan.elsewhere]


async def open_goals(app: "App", schedules: list[Schedule]) -> list[Schedule]:
    goals = (s for s in schedules if s.plan.kind is Kind.GOAL and s.state is State.ACTIVE)
    return [goal for goal in goals if await app.scheduler.goals.is_open(goal)]


def is_personal(schedule: Schedule, session: Session) -> bool:
    return session.private and schedule.address[:3] == Address.of(session.person.identity)[:3]


async def has_work(app: "App", schedule: Schedule, session: Session) -> bool:
    plan = schedule.plan
    if plan.kind is Kind.GOAL:
        return await app.scheduler.goals.is_open(schedule)
    if plan.kind is Kind.HEARTBEAT:
        within = None if is_personal(schedule, session) else schedule.address
        return bool(await open_goals(app, await visible(app, session.person, within)))
    if plan.kind is Kind.NUDGE and not plan.text:
        return await _has_gone_quiet(app, schedule, session)
    return True


async def briefing(turn: Turn) -> list[str]:
    """The notes that go with a run's task."""
    app, person = turn.app, turn.session.person
    schedule = await app.scheduler.book.get(turn.run.schedule) if turn.run else None
    if schedule is None:
        return []
    kind, goals = schedule.plan.kind, app.scheduler.goals
    readers = person.name if turn.is_personal else "a chat that others read"
    is_unplanned = kind is Kind.GOAL and not await goals.steps(schedule)
    notes = [
        f"{person.name}'s schedule #{schedule.id} started this turn; nobody has just written. "
        f"Only your final reply and the files that you send are posted, to {readers}. Write in "
        f"the language of the person's own words, or else in {LANGUAGES[person.language]}.",
        _PLANNING if is_unplanned else _INSTRUCTIONS[kind],
    ]
    if not turn.is_personal:
        notes.append("The workspace is private: send or quote only what the task asks for.")
    if kind is Kind.GOAL:
        notes.append(await goals.shown(schedule))
    if kind in (Kind.BRIEF, Kind.HEARTBEAT):
        schedules = await visible(app, person, None if turn.is_personal else turn.audience)
        shown = [await goals.shown(g) for g in (await open_goals(app, schedules))[:MOST_LISTED]]
        notes += shown or ["There are no open goals."]
        notes.append(_agenda(turn, [s for s in schedules if s.id != schedule.id]))
    is_checking_in = kind is Kind.NUDGE and not schedule.plan.text
    if (kind is Kind.BRIEF or is_checking_in) and turn.is_personal and may_use(turn, "memory"):
        notes += await _newest_memories(turn)
    if is_checking_in and turn.is_personal:
        notes += await _last_words(app, turn.session)
    for run in await app.scheduler.runs.newest(schedule, EARLIER_RUNS + 1):
        said = run.output or (run.state is Result.SILENT and run.detail)
        if said and kind is not Kind.TASK and (run.channel, run.chat) == turn.audience[:2]:
            when = wording.moment(run.at, app.zone_of(person))
            notes.append(f"You wrote on {when}; do not just repeat it: {said[:EXCERPT]}")
    return notes


def _agenda(turn: Turn, schedules: list[Schedule]) -> str:
    zone, until = turn.app.zone_of(turn.session.person), turn.app.clock() + DAY
    coming = sorted(
        (s.next_due, s.plan.text[:EXCERPT])
        for s in schedules
        if s.next_due and s.next_due <= until and s.plan.text
    )
    lines = [f"{wording.moment(due, zone)} {text}" for due, text in coming[:MOST_LISTED]]
    return "\n".join(["Scheduled in the next 24 hours:", *(lines or ["nothing"])])


async def _newest_memories(turn: Turn) -> list[str]:
    """Recall goes by a message's words, and these runs have none of the person's own."""
    app, person = turn.app, turn.session.person
    mine, zone = await app.memory.of(person), app.zone_of(person)
    newest = await mine.shelves.newest(mine.ids, NEWEST_MEMORIES)
    return [f"Memory {memory.line(zone)[:MEMORY_EXCERPT]}" for memory in newest]


async def _last_talk(app: "App", session: Session) -> tuple[float, int]:
    """When the session last had a conversation, and which. (0, 0) if it never has."""
    rows = await app.database.fetch(_LAST_TALKS(session=session.id))
    return max(((at, conversation) for at, conversation in rows if at), default=(0, 0))


async def _has_gone_quiet(app: "App", schedule: Schedule, session: Session) -> bool:
    """For a whole period, and the last nudge was answered."""
    talked, _ = await _last_talk(app, session)
    due = schedule.next_due or 0
    period = (schedule.plan.after(due, app.zone_of(session.person)) or due) - due
    earlier = await app.scheduler.runs.newest(schedule, 1)
    is_unanswered = any(run.output and run.at > talked for run in earlier)
    return talked <= app.clock() - period and not is_unanswered


async def _last_words(app: "App", session: Session) -> list[str]:
    _, conversation = await _last_talk(app, session)
    if not conversation:
        return []
    history = await app.journal.load(conversation)
    spoken = [message for message in history.messages if message.role != "tool" and message.text]
    lines = (f"{message.role}: {message.text[-EXCERPT:]}" for message in spoken[-LAST_MESSAGES:])
    return ["\n".join(["How your last conversation ended:", *lines])]
