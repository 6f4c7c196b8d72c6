"""Making, showing, changing and deleting personas. Only the data folder is ever written to."""

import contextlib
import re
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from bot.channel import Button
from bot.chat.markup import fenced
from bot.chat.visit import Visit
from bot.commands.context import Context, Refusal
from bot.commands.personas.naming import (
    BUTTON_KIND,
    first_word,
    is_free,
    named,
    refuse_if_broken,
    token_for,
)
from bot.language import tr
from bot.roles.settings import MEDIA_ROLES
from bot.tools.registry import PACKS
from personas import saving
from personas.catalogue import Library
from personas.loader import FIELDS, FILE, LISTS, Persona, PersonaError

if TYPE_CHECKING:
    from bot.app import App

_EDITABLE = (*FIELDS, "prompt")


async def create(context: Context, written: str) -> None:
    library = context.app.casting.library
    name, prompt = first_word(written)
    name = name.rstrip(":：,，")
    if not prompt:
        raise Refusal(tr("Give a name and a prompt, as /persona new Pirate You are a pirate."))
    if not is_free(library, name):
        raise Refusal(tr("That name is taken, or has no letters. Choose another."))
    new = saving.id_for(name)
    text = saving.as_file({"name": name, "tools": (), "prompt": prompt})
    with explaining_failure():
        saving.create(library.folder / new, {FILE: text.encode()})
    await context.reply(f"{tr('Made {name}.', name=name)} {next_steps(new)}")


async def show(context: Context, written: str) -> None:
    library = context.app.casting.library
    if not context.session.private:
        raise Refusal(tr("Use /{name} in a private chat with me.", name="persona show"))
    if fault := library.fault(written):
        raise Refusal(str(fault))
    persona = (
        named(library, written) if written else context.app.casting.persona_of(context.session)
    )
    parts = [fenced(saving.as_file(saving.fields_of(persona)).strip())]
    if persona.tools is None:
        parts.append(tr("It may use every tool."))
    if persona.lorebook:
        parts.append(tr("Entries in its lorebook: {n}", n=len(persona.lorebook)))
    await context.reply("\n".join(parts), markdown=True)


async def edit(context: Context, written: str) -> None:
    library = context.app.casting.library
    name, rest = first_word(written)
    field, value = first_word(rest)
    field = field.lower().rstrip(":")
    if field not in _EDITABLE or not value:
        usage = tr(
            "Write /persona edit NAME FIELD VALUE, with none as the value to empty a field. "
            "The fields are {fields}.",
            fields=", ".join(_EDITABLE),
        )
        raise Refusal(usage)
    persona = named(library, name)
    refuse_if_broken(library, persona.id)  # saving would wipe out what somebody is writing
    fields = saving.fields_of(persona) | {field: _value(context, persona, field, value)}
    with explaining_failure():
        saving.save(library.folder / persona.id, saving.as_file(fields))
    await context.reply(tr("Changed the {field} of {id}.", field=field, id=persona.id))


async def ask_to_delete(context: Context, written: str) -> None:
    library = context.app.casting.library
    doomed = written if library.fault(written) else named(library, written).id
    if doomed not in library.own_ids():
        raise Refusal(tr("{id} comes with the bot, and cannot be deleted.", id=doomed))
    if library.shipped(doomed):
        question = tr("Delete your version of {id}, and go back to the shipped one?", id=doomed)
    else:
        question = tr("Delete {id}? Whoever talks to it gets their usual persona.", id=doomed)
    token = _version(library, doomed)
    buttons = (
        Button(tr("Approve"), f"{BUTTON_KIND}:delete:{token}", "yes"),
        Button(tr("Deny"), f"{BUTTON_KIND}:keep:{token}", "no"),
    )
    await context.reply(question, buttons=buttons)


async def answer_deletion(app: "App", visit: Visit, token: str, *, approved: bool) -> None:
    library = app.casting.library
    if not visit.person.is_admin:
        raise Refusal(tr("Only an admin can use /{name}.", name="persona delete"))
    doomed = next((own for own in library.own_ids() if _version(library, own) == token), None)
    if not approved:
        outcome = tr("❌ Nothing was changed.")
    elif doomed is None:
        outcome = tr("That persona has changed or gone since I asked.")
    else:
        with explaining_failure():
            saving.discard(library.folder / doomed)
        outcome = tr("✅ Deleted {id}", id=doomed)
    await visit.settle_prompt("", outcome)


def next_steps(persona_id: str) -> str:
    return tr(
        "It has no tools.\n/persona {id} switches to it.\n/persona edit {id} tools PACKS grants "
        "some of: {packs}.",
        id=persona_id,
        packs=", ".join(pack.name for pack in PACKS),
    )


@contextlib.contextmanager
def explaining_failure() -> Iterator[None]:
    try:
        yield
    except PersonaError as error:
        raise Refusal(tr("Nothing was saved: {reason}.", reason=error.problem)) from None
    except OSError as error:
        raise Refusal(tr("Nothing was saved: {reason}.", reason=error.strerror)) from None


def _value(context: Context, persona: Persona, field: str, written: str) -> object:
    """None leaves the field out of the file."""
    if written.lower() in ("none", "[]"):
        return () if field == "tools" else "" if field == "prompt" else None
    if field == "tools" and written.lower() == "all":
        return None
    items: tuple[str, ...] = (written,)
    if field in LISTS:
        separator = r"[,，、\n]" if field == "aliases" else r"[,，、\s]"
        parts = map(str.strip, re.split(separator, written.strip("[]")))
        items = tuple(dict.fromkeys(filter(None, parts)))
    if field == "tools":
        return _among([pack.name for pack in PACKS], items)
    if field == "role":
        return _among(_text_roles(context), items)[0]
    if field in ("name", "aliases"):
        for other in filter(None, map(context.app.casting.library.find, items)):
            if other.id != persona.id:
                raise Refusal(tr("{id} already answers to that name.", id=other.id))
    return items if field in LISTS else written


def _text_roles(context: Context) -> list[str]:
    return [role for role in context.app.roles.chains.roles if role not in MEDIA_ROLES]


def _among(known: Collection[str], items: Collection[str]) -> tuple[str, ...]:
    chosen = tuple(item.lower() for item in items)
    if not set(chosen) <= set(known):
        raise Refusal(tr("Choose from: {names}.", names=", ".join(known)))
    return chosen


def _version(library: Library, persona_id: str) -> str:
    """So that an old button cannot delete what was written after it."""
    return token_for(ascii((persona_id, library.version(persona_id))))
