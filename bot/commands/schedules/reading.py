"""What these commands share: `WHEN | WHAT | option: value`, and a desk to work at."""

import functools
import re
from collections.abc import Awaitable, Callable

from bot.commands.context import Context, Refusal
from bot.language import tr
from bot.schedule.book import Kind
from bot.schedule.desk import Desk
from bot.schedule.drafts import Wish
from bot.schedule.errors import ScheduleError

_OPTION = r"(?i)[|｜]\s*(to|as|persona|fallback|quiet|kind)\s*[:：=]([^|｜\n]+)$"


def at_desk(handle: Callable[[Desk, str], Awaitable[str]]) -> Callable[[Context], Awaitable[None]]:
    """`handle` takes the command's argument and returns the reply."""

    @functools.wraps(handle)
    async def command(context: Context) -> None:
        app, session, here = context.app, context.session, context.item.address
        within = None if session.private else here
        desk = Desk(app, session, here.thread, context.transaction, within, app.clock())
        try:
            reply = await handle(desk, context.argument)
        except ScheduleError as error:
            raise Refusal(str(error)) from None
        await context.reply(reply)

    return command


def read_wish(written: str) -> Wish:
    """WHAT may hold bars of its own, as a shell command does."""
    wish = Wish()
    while option := re.search(_OPTION, written):
        name, value = option[1].lower(), option[2].strip()
        written = written[: option.start()].rstrip()
        if name != "kind":
            setattr(wish, "persona" if name == "as" else name, value)
        elif value.lower() in (Kind.REMINDER, Kind.TASK):
            wish.kind = Kind(value.lower())
        else:
            raise ScheduleError(tr("The kind is reminder or task."))
    wish.when, wish.text, *_ = (
        part.strip() for part in [*re.split("[|｜]", written, maxsplit=1), ""]
    )
    return wish


def first_word(written: str) -> tuple[str, str]:
    word = re.match(r"\s*([^\s|｜]*)", written)
    assert word
    return word[1].lower(), written[word.end() :].strip()
