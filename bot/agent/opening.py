"""The message that begins a turn. It alone carries what changes, so the prefix stays cached."""

from collections.abc import Sequence
from itertools import takewhile

from bot.agent.entries import Brief, Said
from bot.agent.notes import note
from bot.agent.turn import Turn
from bot.chat.inbox import Item
from bot.models.exchange import Image, Message

QUOTE_CHARACTERS = 4000


async def for_one_persona(turn: Turn, items: list[Item]) -> tuple[list[Item], Brief | None]:
    """The first messages that go to the same persona: `@name` addresses one for a turn."""

    def addressee(item: Item) -> str:
        addressed = turn.app.casting.addressed(item.message.text)
        return addressed[0].id if addressed else ""

    persona = addressee(items[0])
    together = list(takewhile(lambda i: i.message.album or addressee(i) == persona, items))
    if not persona:
        return together, None
    may_switch = await turn.app.rights.allows(turn.session.person, "persona")
    return together, Brief(persona, as_guest=not may_switch)


async def open_turn(turn: Turn, items: Sequence[Item], brief: Brief | None = None) -> None:
    """Journal the items as one message, exactly as the model will get it."""
    turn.history.brief = brief or Brief()  # the notes depend on it
    notes = [f"{turn.now:%a %Y-%m-%d %H:%M %Z}"]
    images: tuple[Image, ...] = ()
    if any(item.message.attachments for item in items):
        from bot.media.intake import Intake

        intake = Intake(turn)
        await intake.take(items)
        items, images = intake.items, tuple(intake.images)
        notes += intake.notes
    words = "\n".join(line for item in items for line in _lines(item))
    for source in turn.app.hooks.notes:
        notes += await source(turn, words)
    heading = "".join(f"{note(each)}\n" for each in notes)
    turn.record(Said(Message("user", heading + words, images=images), brief, len(heading)))


def _lines(item: Item) -> list[str]:
    quote = item.message.quote[:QUOTE_CHARACTERS]
    return list(filter(None, [quote and note(f"Quoting: {quote}"), item.message.text]))
