"""The one list of commands, from which /help and the platforms' menus are made."""

import difflib
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bot.channel import CommandHelp
from bot.chat.sessions import Session
from bot.chat.visit import Visit
from bot.commands import (
    admin,
    conversation,
    history,
    hosts,
    identity,
    models,
    personas,
    status,
    usage,
    users,
    wechat,
    workspace,
)
from bot.commands.context import Context, Refusal
from bot.language import tr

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


async def _help(context: Context) -> None:
    shown = [c for c in COMMANDS.values() if context.person.is_admin or not c.admin_only]
    lines = [f"/{command.usage} – {tr(command.summary)}" for command in shown]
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

ALIASES = {"sessions": "conversations"}
CONFIRM_SECONDS = 600

# A path such as /etc/hosts is a message, not a command.
_COMMAND = re.compile(r"\s*/([A-Za-z][A-Za-z0-9_]{0,31})(?:\s+(.*))?", re.DOTALL)


def menu() -> list[CommandHelp]:
    return [CommandHelp(c.name, c.summary, c.admin_only) for c in COMMANDS.values()]


def parse(text: str) -> tuple[str, str] | None:
    match = _COMMAND.fullmatch(text)
    return (match[1].lower(), (match[2] or "").strip()) if match else None


async def run(
    app: "App", visit: Visit, session: Session, name: str, argument: str, confirmed: bool = False
) -> None:
    transaction = app.database.transaction()
    context = Context(
        visit.item, visit.person, app.outbox, transaction, app, session, argument, confirmed
    )
    try:
        await _permitted(name, context).run(context)
    except Refusal as refusal:
        await visit.reply(str(refusal))


async def answer_confirmation(app: "App", visit: Visit, choice: str, subject: str) -> None:
    """A press on the buttons of `Context.confirm`. It can only do what the presser could type."""
    match = re.fullmatch(r"([a-z]+):([0-9]+):([0-9]+)", subject)
    if not match or int(match[2]) != visit.person.id:
        await visit.refuse_press(tr("This button is not for you."))
    elif time.time() - int(match[3]) > CONFIRM_SECONDS:
        await visit.refuse_press(tr("This request has expired. Please ask again."))
    elif choice == "yes":
        session = await app.sessions.open(visit.person, visit.item.address)
        await run(app, visit, session, match[1], "", confirmed=True)
    else:
        await visit.settle_prompt("", tr("❌ Nothing was changed."))


def _permitted(name: str, context: Context) -> Command:
    command = COMMANDS.get(ALIASES.get(name, name))
    if command is None:
        (guess,) = difflib.get_close_matches(name, COMMANDS, n=1) or ["help"]
        raise Refusal(tr("There is no /{name}. Try /{guess}.", name=name, guess=guess))
    if command.admin_only and not context.person.is_admin:
        raise Refusal(tr("Only an admin can use /{name}.", name=name))
    if command.private_only and not context.session.private:
        raise Refusal(tr("Use /{name} in a private chat with me.", name=name))
    return command
