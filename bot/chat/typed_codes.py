"""Where a platform has no buttons, a word and a short code stand in for a press."""

import re
from collections.abc import Sequence

import msgspec
from sqlalchemy import bindparam, select

from bot.channel import Button, Press
from bot.chat import codes
from bot.chat.sessions import Address
from bot.language import tr
from bot.store.database import Database, Transaction
from bot.store.statements import Statement, insert_new
from bot.store.tables.messages import TYPED_CODE

LENGTH = 4

_VERBS = {
    "yes": ("APPROVE", "同意", "批准", "确认", "允许"),
    "no": ("DENY", "拒绝", "不同意", "取消"),
    "always": ("ALWAYS", "总是", "始终允许"),
}
# These also begin ordinary messages, such as "no 2 pm", so they count only with a real code.
_SMALL_WORDS = {"yes": ("YES", "Y", "OK", "是", "好", "好的"), "no": ("NO", "N", "否", "不")}
_MEANINGS = {w: meaning for t in (_VERBS, _SMALL_WORDS) for meaning in t for w in t[meaning]}
_CODE = re.compile(f"[A-Z0-9]{{{LENGTH}}}")

# A code is never reused in a chat, so a late answer cannot land on a newer prompt.
_ADD = Statement(insert_new(TYPED_CODE), must_match=True)
_FIND = Statement(
    select(TYPED_CODE.c.buttons).where(
        *(TYPED_CODE.c[name] == bindparam(name) for name in ("channel", "chat", "code"))
    )
)


class Unclear(Exception):
    """It was meant as an answer to a prompt. The text says how to give one."""


def offer(transaction: Transaction, to: Address, buttons: Sequence[Button]) -> str:
    """The lines to add to a prompt, or "" if none of its buttons can be typed."""
    typable = {button.meaning: button.data for button in buttons if button.meaning}
    if not typable:
        return ""
    code = codes.new(LENGTH)
    stored = msgspec.json.encode(typable).decode()
    transaction.add(_ADD(channel=to.channel, chat=to.chat, code=code, buttons=stored))
    return f"\n\n{_instructions(code, 'always' in typable)}"


async def as_press(database: Database, to: Address, text: str) -> Press | None:
    """None if the text is an ordinary message."""
    typed = codes.normalised(text)
    readings = ((typed[:-LENGTH], typed[-LENGTH:]), (typed[LENGTH:], typed[:LENGTH]))
    for word, code in readings:
        if not _CODE.fullmatch(code) or (word and word not in _MEANINGS):
            continue
        row = await database.fetch_one(_FIND(channel=to.channel, chat=to.chat, code=code))
        if row:
            buttons = msgspec.json.decode(row["buttons"])
            if data := buttons.get(_MEANINGS.get(word)):
                return Press(data)
            raise Unclear(_instructions(code, "always" in buttons))
        if any(word in verbs for verbs in _VERBS.values()) and not code.isalpha():
            raise Unclear(tr("No request here has the code {code}.", code=code))
    return None


def _instructions(code: str, can_allow: bool) -> str:
    text = tr("Reply “approve {code}” or “deny {code}”.", code=code)
    if can_allow:
        text += " " + tr("“always {code}” allows it for this session.", code=code)
    return text
