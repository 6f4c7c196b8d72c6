"""Where a platform has no buttons, a word and a short code stand in for a press."""

import re
from collections.abc import Iterator, Sequence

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
_OTHER_WORDS = {
    "yes": "YES Y OK OKAY ALLOW ACCEPT CONFIRM APPROVED"
    " 是 是的 好 好的 行 可以 确定 確定 確認 允許",
    "no": "NO N REJECT CANCEL DECLINE DENIED 否 不 不要 不行 不可以 不允许 不批准 不允許 拒絕",
    "always": "ALWAYSALLOW ALWAYSAPPROVE ALLOWFORTHISSESSION 总是允许 本会话内都允许 始終允許",
    "": "PLEASE THANKS THANKYOU 请 請 吧 谢谢 謝謝",
}
_MEANINGS = {verb: meaning for meaning, verbs in _VERBS.items() for verb in verbs} | {
    word: meaning for meaning, words in _OTHER_WORDS.items() for word in words.split()
}
_WORD = re.compile("|".join(sorted(_MEANINGS, key=len, reverse=True)))
_CODES = re.compile(f"(?=([A-Z0-9]{{{LENGTH}}}))")  # they may overlap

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
    mistyped = ""
    for code, words in _readings(codes.normalised(text)):
        row = await database.fetch_one(_FIND(channel=to.channel, chat=to.chat, code=code))
        if row:
            buttons = msgspec.json.decode(row["buttons"])
            meanings = {_MEANINGS[word] for word in words} - {""}
            if len(meanings) == 1 and (data := buttons.get(meanings.pop())):
                return Press(data)
            raise Unclear(_instructions(code, "always" in buttons))
        if len(words) == 1 and any(words[0] in verbs for verbs in _VERBS.values()):
            mistyped = code
    if mistyped:
        raise Unclear(tr("No request here has the code {code}.", code=mistyped))
    return None


def _readings(typed: str) -> Iterator[tuple[str, list[str]]]:
    """Each way to take it as a code with only known words around it."""
    for found in _CODES.finditer(typed):
        if not found[1].isalpha():
            before, after = typed[: found.start(1)], typed[found.end(1) :]
            words = _WORD.findall(before) + _WORD.findall(after)
            if "".join(words) == before + after:
                yield found[1], words


def _instructions(code: str, can_allow: bool) -> str:
    text = tr("Reply “approve {code}” or “deny {code}”.", code=code)
    if can_allow:
        text += " " + tr("“always {code}” allows it for this session.", code=code)
    return text
