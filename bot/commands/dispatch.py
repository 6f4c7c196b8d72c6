"""Reading a command, checking who may use it, and running it."""

import difflib
import re
from typing import TYPE_CHECKING

from bot.chat.sessions import Session
from bot.chat.visit import Visit
from bot.commands import (
    confirmations,
)
from bot.commands.context import Context, Refusal
from bot.commands.table import ADMINS, ALIASES, COMMANDS, FILES, PRIVATE, Command
from bot.language import tr
from bot.store.database import Transaction

if TYPE_CHECKING:
    from bot.app import App


# A path such as /etc/hosts is a message, not a command.
_COMMAND = re.compile(r"\s*/([A-Za-z][A-Za-z0-9_]{0,31})(?:\s+(.*))?", re.DOTALL)


def parse(text: str) -> tuple[str, str] | None:
    match = _COMMAND.fullmatch(text)
    return (match[1].lower(), (match[2] or "").strip()) if match else None


async def run(app: "App", visit: Visit, session: Session, name: str, argument: str) -> None:
    try:
        await _run(app, visit, session, name, argument, app.database.transaction())
    except Refusal as refusal:
        await visit.reply(str(refusal))


async def answer_confirmation(app: "App", visit: Visit, choice: str, key: str) -> None:
    """A press on the buttons of `Context.confirm`."""
    waiting = await confirmations.find(app.database, key)
    session = await app.sessions.find(visit.person, visit.item.address)
    if waiting is None:
        await visit.refuse_press(tr("This has expired, or has been answered already."))
    elif session is None or session.id != waiting.session:
        await visit.refuse_press(tr("This button is not for you."))
    elif choice == "yes":
        transaction = app.database.transaction()
        confirmations.spend(transaction, key)
        try:
            await _run(app, visit, session, waiting.command, waiting.argument, transaction)
        except Refusal as refusal:
            await visit.refuse_press(str(refusal))
    else:
        confirmations.spend(visit.transaction, key)
        await visit.settle_prompt("", tr("❌ Nothing was changed."))


async def _run(
    app: "App", visit: Visit, session: Session, name: str, argument: str, transaction: Transaction
) -> None:
    context = Context(visit.item, visit.person, app.outbox, transaction, app, session, argument)
    await _permitted(name, context).run(context)


def _permitted(name: str, context: Context) -> Command:
    command = COMMANDS.get(ALIASES.get(name, name))
    if command is None:
        (guess,) = difflib.get_close_matches(name, COMMANDS, n=1) or ["help"]
        raise Refusal(tr("There is no /{name}. Try /{guess}.", name=name, guess=guess))
    if ADMINS in command.rules and not context.person.is_admin:
        raise Refusal(tr("Only an admin can use /{name}.", name=name))
    if PRIVATE in command.rules and not context.session.private:
        raise Refusal(tr("Use /{name} in a private chat with me.", name=name))
    if context.item.message.attachments and FILES not in command.rules:
        raise Refusal(tr("/{name} takes no file, so I did nothing. Send them apart.", name=name))
    return command
