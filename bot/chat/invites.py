"""One-time codes that let a stranger in."""

import hashlib
import re
import secrets
import time
import unicodedata

from sqlalchemy import bindparam, delete, select

from bot.chat.people import Role
from bot.store.database import Database, Transaction
from bot.store.statements import Statement, insert_new
from bot.store.tables.people import INVITE

DAYS_VALID = 7
# Without look-alikes. Twelve of them are 59 bits.
_ALPHABET = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"
# Every code has a digit, which tells it from a twelve-letter word.
_CODE = re.compile(f"(?=.*[0-9])[{_ALPHABET}]{{12}}")

_IS_IT = INVITE.c.digest == bindparam("digest")
_ADD = Statement(insert_new(INVITE))
_FIND = Statement(select(INVITE.c.role).where(_IS_IT, INVITE.c.expires_at > bindparam("now")))
_SPEND = Statement(delete(INVITE).where(_IS_IT), must_match=True)
_DROP_CLAIMS = Statement(delete(INVITE).where(INVITE.c.role == "admin"))


def as_code(text: str) -> str | None:
    """The code in `text`, however it was typed, or None if it is not shaped like one."""
    if len(text) > 40:
        return None
    code = re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text)).upper()
    return code if _CODE.fullmatch(code) else None


def create(transaction: Transaction, role: Role) -> str:
    code = ""
    while not as_code(code):
        code = "".join(secrets.choice(_ALPHABET) for _ in range(12))
    expires_at = time.time() + DAYS_VALID * 86400
    transaction.add(_ADD(digest=_digest(code), role=role, expires_at=expires_at))
    return f"{code[:4]}-{code[4:8]}-{code[8:]}"


async def spend(database: Database, transaction: Transaction, code: str) -> Role | None:
    """The role that the code gives. The commit raises Conflict if somebody else was quicker."""
    row = await database.fetch_one(_FIND(digest=_digest(code), now=time.time()))
    if row is None:
        return None
    transaction.add(_SPEND(digest=_digest(code)))
    if row["role"] == Role.ADMIN:
        drop_claims(transaction)
    return Role(row["role"])


def drop_claims(transaction: Transaction) -> None:
    """Once there is an admin, no code from an earlier start may make another."""
    transaction.add(_DROP_CLAIMS())


def _digest(code: str) -> str:
    return hashlib.sha256(code.encode()).hexdigest()
