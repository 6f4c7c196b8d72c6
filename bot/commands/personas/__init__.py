"""Who answers: /start, /personas, /persona, and their buttons."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from bot.chat.visit import Visit
from bot.commands.context import Context, Refusal
from bot.commands.personas import choosing, editing, importing
from bot.commands.personas.choosing import greet, show_all
from bot.commands.personas.naming import BUTTON_KIND, first_word
from bot.language import tr

if TYPE_CHECKING:
    from bot.app import App

__all__ = ["BUTTON_KIND", "greet", "manage", "press", "show_all"]

_FOR_ADMINS: dict[str, Callable[[Context, str], Awaitable[None]]] = {
    "default": choosing.set_default,
    "group": choosing.set_group,
    "new": editing.create,
    "show": editing.show,
    "edit": editing.edit,
    "delete": editing.ask_to_delete,
    "import": importing.start,
}


async def manage(context: Context) -> None:
    verb, rest = first_word(context.argument)
    if not verb:
        await choosing.show_current(context)
    elif verb.lower() not in _FOR_ADMINS:
        await choosing.switch(context)
    elif context.person.is_admin:
        await _FOR_ADMINS[verb.lower()](context, rest)
    else:
        raise Refusal(tr("Only an admin can use /{name}.", name=f"persona {verb.lower()}"))


async def press(app: "App", visit: Visit, choice: str, token: str) -> None:
    """It can only do what the presser could type."""
    try:
        if choice == "use":
            await choosing.press(app, visit, token)
        elif choice in ("delete", "keep"):
            await editing.answer_deletion(app, visit, token, approved=choice == "delete")
        else:
            raise Refusal(tr("This button is not valid."))
    except Refusal as refusal:
        await visit.refuse_press(str(refusal))
