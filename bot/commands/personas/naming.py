"""How a command or a button names a persona."""

import difflib
import hashlib

from bot.commands.context import Refusal
from bot.language import tr
from personas.catalogue import Library
from personas.loader import Persona
from personas.saving import id_for

BUTTON_KIND = "persona"
RESET = "reset"
RESERVED = ("default", "group", "new", "show", "edit", "delete", "import", RESET)


def first_word(text: str) -> tuple[str, str]:
    word, rest, *_ = *text.split(maxsplit=1), "", ""
    return word, rest


def token_for(text: str) -> str:
    """An id can be longer than the 64 bytes of a button."""
    return hashlib.blake2s(text.encode(), digest_size=10).hexdigest()


def titled(persona: Persona) -> str:
    is_emoji = len(persona.avatar) <= 11 and not persona.avatar.isascii()
    return f"{persona.avatar} {persona.name}" if is_emoji else persona.name


def named(library: Library, written: str) -> Persona:
    wanted = written.removeprefix("@")
    if persona := library.find(wanted):
        return persona
    refuse_if_broken(library, wanted)
    ids = {name.casefold(): persona.id for name, persona in library.names()}
    if close := difflib.get_close_matches(wanted[:64].casefold(), ids, n=1, cutoff=0.7):
        raise Refusal(tr("There is no such persona. Did you mean {id}?", id=ids[close[0]]))
    raise Refusal(tr("There is no such persona. /personas lists them."))


def refuse_if_broken(library: Library, persona_id: str) -> None:
    if library.fault(persona_id):
        raise Refusal(
            tr(
                "The file of {id} is broken. An admin can see why with /persona show {id}.",
                id=persona_id,
            )
        )


def is_free(library: Library, name: str) -> bool:
    """Whether a new persona can have this name, and the id that is made from it."""
    new = id_for(name)
    taken = library.find(name) or library.find(new) or library.fault(new)
    return bool(new) and new not in RESERVED and not taken
