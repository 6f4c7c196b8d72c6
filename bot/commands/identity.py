"""One person on several channels, in their own language: /link and /language."""

from typing import TYPE_CHECKING

from bot import language
from bot.chat import invites
from bot.chat.people import Person, Role
from bot.commands.context import Context, Refusal
from bot.language import LANGUAGES, tr

if TYPE_CHECKING:
    from bot.app import App

MINUTES_VALID = 10

_LANGUAGE_NAMES = {
    **dict.fromkeys(("english", "英文", "英语"), "en"),
    **dict.fromkeys(("chinese", "cn", "中文", "简体中文"), "zh"),
}


async def choose_language(context: Context) -> None:
    wanted = context.argument.lower()
    chosen = _LANGUAGE_NAMES.get(wanted, wanted.replace("_", "-").partition("-")[0])
    if chosen not in LANGUAGES:
        choices = (f"/language {tag} – {name}" for tag, name in LANGUAGES.items())
        raise Refusal("\n".join([tr("Choose the language of my own messages:"), *choices]))
    context.app.people.set_language(context.transaction, context.person, chosen)
    with language.speaking(chosen):
        await context.reply(tr("My own messages are now in English."))


async def link(context: Context) -> None:
    code = invites.as_code(context.argument)
    if context.confirmed:
        await _join(context, await context.person_named(context.argument))
    elif not context.session.private:
        if code and await _maker_of(context.app, code):
            invites.spend(context.transaction, code)  # the whole group has seen it
        await context.reply(tr("Use /link in a private chat with me, with a fresh code."))
    elif not context.argument:
        await _make_code(context)
    elif context.argument.lower() == "off":
        await context.app.people.unlink(context.transaction, context.person)
        await context.reply(tr("This identity now shares nothing with any other."))
    else:
        await _confirm(context, code)


async def _join(context: Context, maker: Person) -> None:
    await context.app.people.link(context.transaction, context.person, maker)
    with language.speaking(maker.language):
        context.outbox.post_to(context.transaction, maker.identity, _linked(context.person))
    await context.settle_prompt("", _linked(maker))


async def _make_code(context: Context) -> None:
    invite = invites.Invite(Role.STRANGER, context.person.id)
    code = invites.create(context.transaction, invite, MINUTES_VALID * 60)
    how = tr(
        "Within {minutes} minutes, send me this from your other account, and give it to nobody "
        "else:\n\n/link {code}",
        minutes=MINUTES_VALID,
        code=code,
    )
    await context.reply(f"{_what_is_shared()}\n\n{how}")


async def _confirm(context: Context, code: str | None) -> None:
    if not context.app.door.may_guess(context.person):
        raise Refusal(tr("Too many wrong codes. Try again in an hour."))
    maker = code and await _maker_of(context.app, code)
    if not (code and maker):
        raise Refusal(tr("That code is wrong, used or too old."))
    if maker.account == context.person.account:
        raise Refusal(tr("Send that code from your other account."))
    question = tr(
        "Is {name} ({identity}) you? Link only your own accounts.",
        name=maker.name,
        identity=maker.identity,
    )
    invites.spend(context.transaction, code)
    await context.confirm("link", f"{question}\n\n{_what_is_shared()}", maker.identity)


async def _maker_of(app: "App", code: str) -> Person | None:
    invite = await invites.find(app.database, code)
    return await app.people.by_id(invite.owner) if invite and invite.owner else None


def _what_is_shared() -> str:
    return tr(
        "Linked accounts share one budget, and what I remember about you. Files, conversations "
        "and admin rights stay apart. /link off ends it."
    )


def _linked(other: Person) -> str:
    return tr("✅ Linked with {name} ({identity})", name=other.name, identity=other.identity)
