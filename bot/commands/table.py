"""The one list of commands, from which /help and the platforms' menus are made."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Flag, auto

from bot.channel import CommandHelp, translatable
from bot.commands import (
    admin,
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
from bot.commands.context import Context
from bot.language import tr, translations


class Rule(Flag):
    NONE = 0
    ADMINS = auto()
    PRIVATE = auto()  # it shows personal data or a secret, so a group gets a refusal
    FILES = auto()  # it can be a file's caption


ADMINS, PRIVATE, FILES = Rule.ADMINS, Rule.PRIVATE, Rule.FILES


@dataclass(frozen=True)
class Command:
    usage: str
    summary: str
    run: Callable[[Context], Awaitable[None]]
    rules: Rule = Rule.NONE

    @property
    def name(self) -> str:
        return self.usage.split()[0]


def _usage(command: Command) -> str:
    """Words in capitals stand for what the person fills in, so they are translated."""
    return re.sub("[A-Z]+", lambda word: tr(word[0]), command.usage)


async def _help(context: Context) -> None:
    parts = [tr("Write to me, send a file, or use a command:")]
    for title, commands in GROUPS.items():
        shown = [c for c in commands if context.person.is_admin or ADMINS not in c.rules]
        if lines := [f"/{_usage(command)} – {tr(command.summary)}" for command in shown]:
            parts.append("\n".join([tr(title), *lines]))
    await context.reply("\n\n".join(parts))


GROUPS = {
    translatable("Conversation"): (
        Command("start", "Say hello", personas.greet),
        Command("help", "List the commands", _help),
        Command("stop", "Stop what I am doing", conversation.stop),
        Command("retry", "Try my last failed answer again", models.retry),
        Command("new", "Start a new conversation; your files stay", conversation.start_over),
        Command("conversations", "List this chat's conversations", history.show_all),
        Command("switch NUMBER", "Go back to one of them", history.switch),
        Command("rename TITLE", "Name this conversation", history.rename),
        Command("export", "Get this conversation as a file", history.export, PRIVATE),
        Command("clear", "Erase this conversation", history.clear),
    ),
    translatable("Files"): (
        Command("files [FOLDER]", "List your files", workspace.list_files),
        Command("get PATH", "Get one of your files", workspace.get),
        Command(
            "save", "As a file's caption: store it without asking the model", workspace.save, FILES
        ),
        Command("sh COMMAND", "Run a command in your sandbox", workspace.shell, FILES),
        Command("undo", "Take back the last turn's changes to your files", workspace.undo),
        Command("hosts", "List or revoke the hosts that your sandbox may reach", hosts.manage),
    ),
    translatable("Personas and memory"): (
        Command("personas", "List the personas", personas.show_all),
        Command("persona [NAME]", "Show, switch or manage the persona", personas.manage, FILES),
        Command("memory", "List, edit or forget what I remember", memory.manage, PRIVATE),
        Command(
            "knowledge", "Search the team's documents; admins add them", memory.knowledge, FILES
        ),
    ),
    translatable("Schedules"): (
        Command("remind WHEN | TEXT", "Set a reminder", schedules.remind),
        Command("schedule", "Add, list or change reminders and timed tasks", schedules.manage),
        Command("brief [WHEN|off]", "Get your brief, now or every day", schedules.brief),
        Command("goal [TEXT]", "Set a goal, with a plan and check-ins", schedules.manage_goals),
        Command("nudge [WHEN|off]", "Let me help you keep in touch", schedules.nudge),
        Command("heartbeat [INTERVAL|off]", "Let me work on your goals", schedules.heartbeat),
        Command("timezone [CITY]", "Show or set your time zone", schedules.choose_zone),
    ),
    translatable("You"): (
        Command("status", "Show the persona, model, sandbox and channels", status.show),
        Command("usage [today]", "Show the tokens and money spent", usage.show),
        Command("mode [safe|default|yolo]", "Show or set when I ask first", conversation.mode),
        Command("model [ROLE] [NAME]", "Show the model; admins can switch it", models.model),
        Command(
            "language [en|zh]", "Choose the language of my own messages", identity.choose_language
        ),
        Command("link [CODE|off]", "Join your accounts on different apps", identity.link),
        Command("wechat [login|logout]", "Show or connect WeChat", wechat.run, PRIVATE),
        Command("forgetme", "Erase all that I keep about you", history.forget_me, PRIVATE),
    ),
    translatable("Admin"): (
        Command("invite", "Make a code that lets one person in", admin.invite, ADMINS | PRIVATE),
        Command("users [TEXT]", "List or search the people", users.show_all, ADMINS | PRIVATE),
        Command("promote PERSON", "Make somebody an admin", users.promote, ADMINS),
        Command("demote PERSON", "Make an admin a member", users.demote, ADMINS),
        Command("ban PERSON", "Shut somebody out", users.ban, ADMINS),
        Command("unban PERSON", "Let somebody in", users.unban, ADMINS),
        Command("allow [persona|schedule] [off]", "Open a right to members", users.allow, ADMINS),
        Command("broadcast TEXT", "Write to everybody", users.broadcast, ADMINS),
        Command("models [PROVIDER] [TEXT]", "List a provider's models", models.models, ADMINS),
        Command("provider [NAME]", "List the providers, or switch", models.provider, ADMINS),
        Command("config", "Show the settings, with secrets hidden", admin.config, ADMINS | PRIVATE),
    ),
}
COMMANDS = {command.name: command for group in GROUPS.values() for command in group}
ALIASES = {"schedules": "schedule", "goals": "goal", "sessions": "conversations"}


def menu() -> list[CommandHelp]:
    return [
        CommandHelp(c.name, c.summary, ADMINS in c.rules, translations(c.summary))
        for c in COMMANDS.values()
    ]
