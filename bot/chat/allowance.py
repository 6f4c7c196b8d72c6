"""Chats that take only a few sends for each message of their person's.

What waits is merged, and the last sends are kept for a prompt or an answer.
"""

import time
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace
from sqlalchemy import bindparam, exists, select, update

from bot.channel import Allowance, Outgoing
from bot.chat.letter import Letter
from bot.chat.markup import literal
from bot.language import speaking, tr
from bot.store.database import Database, Transaction
from bot.store.statements import Statement, insert_new
from bot.store.tables.messages import ALLOWANCE, INBOX

RESERVED = 2

Fits = Callable[[str, bool], bool]

_OF_CHAT = (ALLOWANCE.c.channel == bindparam("channel")) & (ALLOWANCE.c.chat == bindparam("chat"))
_ADD = Statement(insert_new(ALLOWANCE))
_LEFT = Statement(select(ALLOWANCE.c.sends).where(_OF_CHAT, ALLOWANCE.c.until > bindparam("now")))
_SPEND = Statement(update(ALLOWANCE).where(_OF_CHAT).values(sends=ALLOWANCE.c.sends - 1))
_GRANT = Statement(
    update(ALLOWANCE)
    .where(_OF_CHAT, exists().where(INBOX.c.id == bindparam("item")))
    .values(sends=bindparam("sends"), until=bindparam("until"))
)


def grant(transaction: Transaction, channel: str, chat: str, item: int, new: Allowance) -> None:
    """A redelivery adds no inbox row `item`, and so grants nothing."""
    transaction.add(_ADD(channel=channel, chat=chat, sends=0, until=0))
    transaction.add(_GRANT(channel=channel, chat=chat, item=item, sends=new.sends, until=new.until))


def spend(transaction: Transaction, channel: str, chat: str) -> None:
    transaction.add(_SPEND(channel=channel, chat=chat))


async def sends_left(database: Database, channel: str, chat: str) -> int:
    row = await database.fetch_one(_LEFT(channel=channel, chat=chat, now=time.time()))
    return row["sends"] if row else 0


def more_is_waiting() -> str:
    return "\n\n" + tr("(There is more. Send me any message to get it.)")


def choose(
    queue: Sequence[Letter], left: int, last_major: int, fits: Fits
) -> tuple[list[Letter], Outgoing] | None:
    """The letters to send next and their one message, or None if all must wait.

    `last_major` is the newest prompt or answer that was sent: what it overtook may now follow.
    """
    bundles = list(_bundles(queue, fits))
    majors = [bundle for bundle in bundles if not all(letter.minor for letter in bundle)]
    if left < 1 or (left <= RESERVED and not majors and queue[0].id > last_major):
        return None
    room_for_all = left > RESERVED or len(bundles) <= left
    bundle = bundles[0] if room_for_all or not majors else majors[0]
    message = _merged(bundle)
    if left == 1 and len(bundles) > 1 and not message.file:
        with speaking(bundle[0].language):
            text = message.text + more_is_waiting()
        message = replace(message, text=text) if fits(text, message.markdown) else message
    return bundle, message


def _bundles(queue: Sequence[Letter], fits: Fits) -> Iterator[list[Letter]]:
    bundle: list[Letter] = []
    for letter in queue:
        if bundle and not _can_join(bundle, letter, fits):
            yield bundle
            bundle = []
        bundle.append(letter)
    yield bundle


def _can_join(bundle: list[Letter], letter: Letter, fits: Fits) -> bool:
    last = bundle[-1].message
    if last.buttons or last.file or letter.message.file:
        return False
    merged = _merged([*bundle, letter])
    with speaking(bundle[0].language):
        return fits(merged.text + more_is_waiting(), merged.markdown)


def _merged(bundle: list[Letter]) -> Outgoing:
    messages = [letter.message for letter in bundle]
    markdown = any(message.markdown for message in messages)
    texts = (m.text if m.markdown == markdown else literal(m.text) for m in messages)
    answers = tuple(key for message in messages for key in message.answers)
    return replace(messages[-1], text="\n\n".join(texts), markdown=markdown, answers=answers)
