"""Where memory joins a turn and /forgetme. Until something is stored, nothing more is imported."""

from typing import TYPE_CHECKING

from sqlalchemy import bindparam, select

from bot.agent.turn import Turn
from bot.chat.people import Person
from bot.store.database import Transaction
from bot.store.statements import Statement
from bot.store.tables.memory import SHELF, TEAM

if TYPE_CHECKING:
    from bot.app import App

_EXISTING = Statement(select(SHELF.c.id).where(SHELF.c.id.in_([bindparam("one"), TEAM])))


def may_use(turn: Turn, pack: str) -> bool:
    packs = turn.persona.tools
    return packs is None or pack in packs


async def notes(turn: Turn, words: str) -> list[str]:
    app = turn.app
    ids = await app.people.identities(turn.session.person)
    existing = {row["id"] for id_ in ids for row in await app.database.fetch(_EXISTING(one=id_))}
    personal = bool(existing - {TEAM}) and turn.is_personal and may_use(turn, "memory")
    team = TEAM in existing and may_use(turn, "knowledge")
    if not (personal or team):
        return []
    from bot.memory.recall import recall

    return await recall(turn, words, personal=personal, team=team)


async def forget(app: "App", transaction: Transaction, person: Person) -> None:
    await (await app.memory.of(person)).clear(transaction)
