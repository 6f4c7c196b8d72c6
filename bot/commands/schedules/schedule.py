"""/schedule and /remind."""

import re

from bot.commands.schedules.reading import at_desk, first_word, read_wish
from bot.language import tr
from bot.schedule.book import Kind
from bot.schedule.desk import Desk
from bot.schedule.drafts import CHANNELS_WITH_TOPICS, Wish
from bot.schedule.errors import ScheduleError

_ALIASES = {"delete": "remove", "rm": "remove", "cancel": "remove", "ls": "list", "new": "add"}
_WITHOUT_A_BAR = r"(?is)(?!to )(.+?)(?: to (?!\d)| that |(?=提醒))(.+)"
_REMINDING = r"(?i)remind(?:er)?\b|提醒"
_LEAD_IN = (
    r"(?i)(?:remind(?:er)? ?(?=[:：])|remind (?:me|us)\b(?: (?:to|that|about)\b)?"
    r"|提醒(?:我们|我|(?=[:：])))[:：,，\s]*"
)


@at_desk
async def manage(desk: Desk, argument: str) -> str:
    action, rest = first_word(argument)
    match _ALIASES.get(action, action):
        case "add":
            return await _add(desk, read_wish(rest))
        case "list":
            return await desk.listing()
        case "show":
            schedule = await desk.find(rest)
            return desk.card(f"#{schedule.id}", schedule)
        case "edit":
            number, changes = first_word(rest)
            return await desk.edit(await desk.find(number), _read_text(desk, read_wish(changes)))
        case "pause":
            return desk.pause(await desk.find(rest))
        case "resume":
            return await desk.resume(await desk.find(rest))
        case "run":
            return await desk.run(await desk.find(rest))
        case "remove":
            return await desk.remove(await desk.find(rest))
        case "history":
            return await desk.history(await desk.find(rest))
        case _ if re.search("[|｜]", argument):
            return await _add(desk, read_wish(argument))
    await desk.check_right()
    return _usage(desk)


@at_desk
async def remind(desk: Desk, argument: str) -> str:
    wish = read_wish(re.sub(r"(?i)^(me\s+|我)", "", argument))
    # As it is said: "in 20 minutes to take the pizza out", "明天下午3点提醒我开会".
    if not wish.text and (said := re.fullmatch(_WITHOUT_A_BAR, wish.when)):
        wish.when, wish.text = said.groups()
    wish.kind = Kind.REMINDER
    return await _add(desk, wish)


async def _add(desk: Desk, wish: Wish) -> str:
    await desk.check_right()
    if not (wish.when and wish.text):
        raise ScheduleError(
            tr("Put a bar between when and what: /schedule add in 20 minutes | remind me to go")
        )
    return desk.added(desk.add(await desk.draft(_read_text(desk, wish))))


def _read_text(desk: Desk, wish: Wish) -> Wish:
    """How WHAT begins can make it a reminder, or name a persona."""
    if wish.kind is not Kind.TASK and re.match(_REMINDING, wish.text):
        lead_in = re.match(_LEAD_IN, wish.text)
        wish.kind, wish.text = Kind.REMINDER, wish.text[lead_in.end() if lead_in else 0 :]
    elif wish.kind is not Kind.REMINDER and (named := desk.app.casting.addressed(wish.text)):
        wish.persona, wish.text = named[0].id, named[1]
    return wish


def _usage(desk: Desk) -> str:
    session = desk.session
    topic = f"/{desk.thread}" if desk.thread and session.channel in CHANNELS_WITH_TOPICS else ""
    return tr(
        "/schedule add WHEN | WHAT\n"
        "  in 20 minutes | remind me to take the pizza out\n"
        "  weekdays 8:30 | summarise notes.md\n"
        "What begins with “remind” is sent as written. Anything else is a task for the model.\n"
        "You can add: | as: PERSONA | to: CHAT | fallback: CHANNEL | quiet: 22:00-08:00\n"
        "/schedule list\n"
        "/schedule edit NUMBER WHEN | WHAT\n"
        "/schedule show, pause, resume, run, remove or history NUMBER\n"
        "This chat is {chat}. Your /timezone is {zone}.",
        chat=f"{session.channel}:{session.chat}{topic}",
        zone=desk.zone,
    )
