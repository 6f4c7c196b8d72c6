"""Commands that ask before they act. Each question is a row, which either answer spends."""

import secrets
import time
from typing import NamedTuple

from sqlalchemy import bindparam, delete, select

from bot.channel import Button
from bot.language import tr
from bot.store.database import Database, Transaction
from bot.store.statements import Statement, insert_new
from bot.store.tables.conversations import CONFIRMATION

BUTTON_KIND = "sure"
SECONDS_VALID = 600

_IS_IT = CONFIRMATION.c.id == bindparam("id")
_ADD = Statement(insert_new(CONFIRMATION))
_FIND = Statement(select(CONFIRMATION).where(_IS_IT, CONFIRMATION.c.expires_at > bindparam("now")))
_SPEND = Statement(delete(CONFIRMATION).where(_IS_IT), must_match=True)
_SWEEP = Statement(delete(CONFIRMATION).where(CONFIRMATION.c.expires_at <= bindparam("now")))


class Confirmation(NamedTuple):
    session: int
    command: str
    argument: str


def offer(transaction: Transaction, confirmation: Confirmation) -> tuple[Button, ...]:
    key, now = secrets.token_urlsafe(12), time.time()
    transaction.add(_SWEEP(now=now))
    transaction.add(_ADD(id=key, expires_at=now + SECONDS_VALID, **confirmation._asdict()))
    return (
        Button(tr("Approve"), f"{BUTTON_KIND}:yes:{key}", "yes"),
        Button(tr("Deny"), f"{BUTTON_KIND}:no:{key}", "no"),
    )


async def find(database: Database, key: str) -> Confirmation | None:
    row = await database.fetch_one(_FIND(id=key, now=time.time()))
    return Confirmation(row["session"], row["command"], row["argument"]) if row else None


def spend(transaction: Transaction, key: str) -> None:
    transaction.add(_SPEND(id=key))
