"""Listing the personas, and choosing one for a session, a person, a group or everybody."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from bot.channel import Button
from bot.chat.casting import DEFAULT_SCOPE, group_scope, person_scope
from bot.chat.sessions import Address, Session
from bot.chat.visit import Visit
from bot.commands.context import Context, Refusal
from bot.commands.personas.naming import BUTTON_KIND, RESET, named, titled, token_for
from bot.language import tr
from personas.loader import Persona

if TYPE_CHECKING:
    from bot.app import App

MOST_BUTTONS = 100  # Telegram's limit

_FOR_SOMEBODY = re.compile(r"(.{1,80}?) (?:for (.+)|(\w+:\S+))", re.IGNORECASE)


async def greet(context: Context) -> None:
    persona = _as_shown(context.app, context, context.app.casting.persona_of(context.session))
    hint = tr("Write to me or send a file. /help lists the commands.")
    await context.reply(f"{persona.greeting}\n\n{hint}".strip())


async def show_all(context: Context) -> None:
    current = context.app.casting.persona_of(context.session)
    personas = [_as_shown(context.app, context, p) for p in context.app.casting.library.all()]
    lines = [
        f"{'▸' if persona.id == current.id else '·'} {persona.id} – "
        f"{persona.description or persona.name}"
        for persona in personas
    ]
    if await context.app.rights.allows(context.person, "persona"):
        hint = tr("Switch with /persona NAME, or ask one question with @NAME.")
        buttons = tuple(map(_button, personas[:MOST_BUTTONS]))
    else:
        hint, buttons = tr("An admin switches with /persona NAME."), ()
    await context.reply("\n".join([*lines, "", hint]), buttons=buttons)


async def show_current(context: Context) -> None:
    persona = _as_shown(context.app, context, context.app.casting.persona_of(context.session))
    parts = [" – ".join(filter(None, [titled(persona), persona.description]))]
    if await context.app.rights.allows(context.person, "persona"):
        parts.append(tr("/persona NAME switches, /persona reset takes that back, /personas lists."))
    if context.person.is_admin:
        parts.append(
            tr(
                "/persona NAME for PERSON – set somebody's persona\n"
                "/persona group NAME – set this group's\n"
                "/persona default NAME – set the default\n"
                "/persona new NAME PROMPT – make one\n"
                "/persona show NAME – see its file\n"
                "/persona edit NAME FIELD VALUE – change it\n"
                "/persona delete NAME – remove it\n"
                "/persona import – as the caption of a character card or a SOUL.md"
            )
        )
    await context.reply("\n\n".join(parts))


async def switch(context: Context) -> None:
    app, written = context.app, " ".join(context.argument.split())
    await _check_right(app, context)
    match = _FOR_SOMEBODY.fullmatch(written)
    if not match or app.casting.library.find(written):
        await _switch(app, context, context.session, _choice(context, written))
    elif context.person.is_admin:
        await _set_for(context, match[2] or match[3], _choice(context, match[1]))
    else:
        raise Refusal(tr("Only an admin can set another person's persona."))


async def press(app: "App", visit: Visit, token: str) -> None:
    """Whoever asked for the list, this switches the presser's own session."""
    await _check_right(app, visit)
    chosen = next((p for p in app.casting.library.all() if token_for(p.id) == token), None)
    if chosen is None:
        raise Refusal(tr("There is no such persona. /personas lists them."))
    session = await app.sessions.open(visit.person, visit.item.address)
    visit.acknowledge(titled(chosen), accepted=True)
    await _switch(app, visit, session, chosen)


async def set_default(context: Context, written: str) -> None:
    chosen = _choice(context, written)
    context.app.casting.choose(context.transaction, DEFAULT_SCOPE, _id(chosen))
    if chosen:
        text = tr("{name} now answers wherever no other persona is chosen.", name=chosen.name)
    else:
        text = tr("The default is the assistant again.")
    await context.reply(text)


async def set_group(context: Context, written: str) -> None:
    if context.session.private:
        raise Refusal(tr("Send that in the group."))
    app, here, chosen = context.app, context.session, _choice(context, written)
    app.casting.choose(context.transaction, group_scope(here.channel, here.chat), _id(chosen))
    for session in await app.sessions.in_chat(here.channel, here.chat):
        app.sessions.change(context.transaction, session, "persona", "")
    if chosen:
        text = tr("{name} now answers everybody in this group.", name=chosen.name)
    else:
        text = tr("This group has no persona of its own now.")
    await context.reply(text)


async def _set_for(context: Context, who: str, chosen: Persona | None) -> None:
    app, person = context.app, await context.person_named(who)
    if context.session.private:
        app.casting.choose(context.transaction, person_scope(person), _id(chosen))
        if session := await app.sessions.find(person, Address.of(person.identity)):
            app.sessions.change(context.transaction, session, "persona", "")
    else:
        session = await app.sessions.open(person, context.item.address)
        app.sessions.change(context.transaction, session, "persona", _id(chosen))
    if chosen is None:
        text = tr("{who} has the usual persona again.", who=person.name)
    elif context.session.private:
        text = tr("{name} now answers {who}.", name=chosen.name, who=person.name)
    else:
        text = tr("{name} now answers {who} in this group.", name=chosen.name, who=person.name)
    await context.reply(text)


async def _switch(app: "App", visit: Visit, session: Session, chosen: Persona | None) -> None:
    app.sessions.change(visit.transaction, session, "persona", _id(chosen))
    persona = _as_shown(app, visit, chosen or app.casting.inherited_by(session))
    if session.private:
        switched = tr("You are now talking to {name}.", name=persona.name)
    else:
        switched = tr(
            "{name} now answers {who} in this group.", name=persona.name, who=visit.person.name
        )
    await visit.reply(f"{switched}\n\n{persona.greeting}".strip())


def _as_shown(app: "App", visit: Visit, persona: Persona) -> Persona:
    """Shipped words are translated. An admin's own stay as they were written."""
    if shipped := app.casting.library.shipped(persona.id):
        if persona.description == shipped.description:
            persona = replace(persona, description=tr(shipped.description))
        if persona.greeting == shipped.greeting:
            persona = replace(persona, greeting=tr(shipped.greeting))
    return persona.speaking_to(visit.person.name)


async def _check_right(app: "App", visit: Visit) -> None:
    if not await app.rights.allows(visit.person, "persona"):
        raise Refusal(tr("Only an admin can switch the persona."))


def _choice(context: Context, written: str) -> Persona | None:
    """None takes an earlier choice back."""
    if not written:
        raise Refusal(tr("Name a persona. /personas lists them."))
    return None if written.lower() == RESET else named(context.app.casting.library, written)


def _id(chosen: Persona | None) -> str:
    return chosen.id if chosen else ""


def _button(persona: Persona) -> Button:
    return Button(titled(persona), f"{BUTTON_KIND}:use:{token_for(persona.id)}")
