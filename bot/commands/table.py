"""The one list of commands, from which /help and the platforms' menus are made."""

import difflib
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bot.channel import CommandHelp
from bot.chat.sessions import Session
from bot.chat.visit import Visit
from bot.commands import (
    admin,
    confirmations,
    conversation,
    history,
    hosts,
    identity,
    memory,
    models,
    personas,
    schedules,
    status,
    usage,
    users,
    wechat,
    workspace,
)
from bot.commands.context import Context, Refusal
from bot.language import tr, translations
from bot.store.database import Transaction

if TYPE_CHECKING:
    from bot.app import App


@dataclass(frozen=True)
class Command:
    usage: str
    summary: str
    run: Callable[[Context], Awaitable[None]]
    admin_only: bool = False
    private_only: bool = False

    @property
    def name(self) -> str:
        return self.usage.split()[0]


def _usage(command: Command) -> str:
    """Words in capitals stand for what the person fills in, so they are translated."""
    return re.sub("[A-Z]+", lambda word: tr(word[0]), command.usage)


async def _help(context: Context) -> None:
    shown = [c for c in COMMANDS.values() if context.person.is_admin or not c.admin_only]
    lines = [f"/{_usage(command)} – {tr(command.summary)}" for command in shown]
    await context.reply("\n".join([tr("Write to me, send a file, or use a command:"), *lines]))


COMMANDS = {
    command.name: command
    for command in (
        Command("start", "Say hello", personas.greet),
        Command("help", "List the commands", _help),
        Command("new", "Start a new conversation; your files stay", conversation.start_over),
        Command("conversations", "List this chat's conversations", history.show_all),
        Command("switch NUMBER", "Go back to one of them", history.switch),
        Command("rename TITLE", "Name this conversation", history.rename),
        Command("export", "Get this conversation as a file", history.export, private_only=True),
        Command("clear", "Erase this conversation", history.clear),
        Command(
            "forgetme", "Erase all that I keep about you", history.forget_me, private_only=True
        ),
        Command("memory", "List, edit or forget what I remember", memory.manage, private_only=True),
        Command("knowledge", "Search the team's documents; admins add them", memory.knowledge),
        Command("stop", "Stop what I am doing", conversation.stop),
        Command("retry", "Try my last failed answer again", models.retry),
        Command("usage [today]", "Show the tokens and money spent", usage.show),
        Command("status", "Show the persona, model, sandbox and channels", status.show),
        Command("mode [safe|default|yolo]", "Show or set when I ask first", conversation.mode),
        Command("sh COMMAND", "Run a command in your sandbox", workspace.shell),
        Command("save", "As a file's caption: store it without asking the model", workspace.save),
        Command("files [FOLDER]", "List your files", workspace.list_files),
        Command("get PATH", "Get one of your files", workspace.get),
        Command("undo", "Take back the last turn's changes to your files", workspace.undo),
        Command("hosts", "List or revoke the hosts that your sandbox may reach", hosts.manage),
        Command("schedule", "Add, list or change reminders and timed tasks", schedules.manage),
        Command("remind WHEN | TEXT", "Set a reminder", schedules.remind),
        Command("brief [WHEN|off]", "Get your brief, now or every day", schedules.brief),
        Command("goal [TEXT]", "Set a goal, with a plan and check-ins", schedules.manage_goals),
        Command("nudge [WHEN|off]", "Let me help you keep in touch", schedules.nudge),
        Command("heartbeat [INTERVAL|off]", "Let me work on your goals", schedules.heartbeat),
        Command("timezone [CITY]", "Show or set your time zone", schedules.choose_zone),
        Command("personas", "List the personas", personas.show_all),
        Command("persona [NAME]", "Show, switch or manage the persona", personas.manage),
        Command(
            "language [en|zh]", "Choose the language of my own messages", identity.choose_language
        ),
        Command("link [CODE|off]", "Join your accounts on different apps", identity.link),
        Command("wechat [login|logout]", "Show or connect WeChat", wechat.run, private_only=True),
        Command("invite", "Make a code that lets one person in", admin.invite, True, True),
        Command("users [TEXT]", "List or search the people", users.show_all, True, True),
        Command("promote PERSON", "Make somebody an admin", users.promote, True),
        Command("demote PERSON", "Make an admin a member", users.demote, True),
        Command("ban PERSON", "Shut somebody out", users.ban, True),
        Command("unban PERSON", "Let somebody in", users.unban, True),
        Command("allow [persona|schedule] [off]", "Open a right to members", users.allow, True),
        Command("broadcast TEXT", "Write to everybody", users.broadcast, True),
        Command("model [ROLE] [NAME]", "Show the model; admins can switch it", models.model),
        Command("models [PROVIDER] [TEXT]", "List a provider's models", models.models, True),
        Command("provider [NAME]", "List the providers, or switch", models.provider, True),
        Command("config", "Show the settings, with secrets hidden", admin.config, True, True),
    )
}

ALIASES = {"schedules": "schedule", "goals": "goal", "sessions": "conversations"}
TAKE_FILES = {"knowledge", "persona", "save", "sh"}

# A path such as /etc/hosts is a message, not a command.
_COMMAND = re.compile(r"\s*/([A-Za-z][A-Za-z0-9_]{0,31})(?:\s+(.*))?", re.DOTALL)


def menu() -> list[CommandHelp]:
    return [
        CommandHelp(c.name, c.summary, c.admin_only, translations(c.summary))
        for c in COMMANDS.values()
    ]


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
    if context.item.message.attachments and name not in TAKE_FILES:
        raise Refusal(tr("/{name} takes no file, so I did nothing. Send them apart.", name=name))
    command = COMMANDS.get(ALIASES.get(name, name))
    if command is None:
        (guess,) = difflib.get_close_matches(name, COMMANDS, n=1) or ["help"]
        raise Refusal(tr("There is no /{name}. Try /{guess}.", name=name, guess=guess))
    if command.admin_only and not context.person.is_admin:
        raise Refusal(tr("Only an admin can use /{name}.", name=name))
    if command.private_only and not context.session.private:
        raise Refusal(tr("Use /{name} in a private chat with me.", name=name))
    return command
