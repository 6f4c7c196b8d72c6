"""One-time codes that let a stranger in, make the first admin, or link two identities."""

import hashlib
import re
import time
from typing import NamedTuple

from sqlalchemy import bindparam, delete, select

from bot.chat import codes
from bot.chat.people import Role
from bot.store.database import Database, Transaction
from bot.store.statements import Statement, insert_new
from bot.store.tables.people import INVITE

DAYS_VALID = 7
LENGTH = 12

_CODE = re.compile(f"(?=.*[0-9])[{codes.ALPHABET}]{{{LENGTH}}}")

_IS_IT = INVITE.c.digest == bindparam("digest")
_ADD = Statement(insert_new(INVITE))
_FIND = Statement(select(INVITE).where(_IS_IT, INVITE.c.expires_at > bindparam("now")))
_SPEND = Statement(delete(INVITE).where(_IS_IT), must_match=True)


class Invite(NamedTuple):
    role: Role
    owner: int | None = None  # a code from /link names its maker, and lets nobody in


def as_code(text: str) -> str | None:
    """The code in `text`, or None if it is not shaped like one."""
    code = codes.normalised(text)
    return code if _CODE.fullmatch(code) else None


def create(transaction: Transaction, invite: Invite, seconds: float = DAYS_VALID * 86400) -> str:
    code = codes.new(LENGTH)
    expires_at = time.time() + seconds
    transaction.add(_ADD(digest=_digest(code), expires_at=expires_at, **invite._asdict()))
    return f"{code[:4]}-{code[4:8]}-{code[8:]}"


async def find(database: Database, code: str) -> Invite | None:
    row = await database.fetch_one(_FIND(digest=_digest(code), now=time.time()))
    return Invite(Role(row["role"]), row["owner"]) if row else None


def spend(transaction: Transaction, code: str) -> None:
    """The commit raises Conflict if somebody else was quicker."""
    transaction.add(_SPEND(digest=_digest(code)))


def _digest(code: str) -> str:
    return hashlib.sha256(code.encode()).hexdigest()
