"""Answers to a prompt, as people type them."""

import re

import pytest

from bot.channel import Button
from bot.chat import typed_codes
from bot.chat.sessions import Address

CHAT = Address.of("wechat:mei")
ANSWERS = {
    "yes": [
        *("approve #", "/approve #", "#，同意。", "allow #", "Confirm: #", "approved #", "okay #"),
        *("yes, approve #", "approve # please", "可以 #", "确定#", "好的，同意 # 谢谢", "確認 #"),
    ],
    "no": ["deny #", "reject #", "cancel #", "no thanks #", "不同意 #", "不允许 #", "拒絕 #"],
    "always": ["always #", "always allow #", "allow for this session #", "本会话内都允许 #"],
}


@pytest.fixture
async def read(room):
    """Reads a text in which # stands for the code of a prompt."""
    await room.start()
    database = room.app.database
    transaction = database.transaction()
    offered = typed_codes.offer(transaction, CHAT, [Button(m, m, m) for m in ANSWERS])
    await transaction.commit()
    code = re.search(r"approve (\w+)", offered)[1].lower()

    async def read(text):
        press = await typed_codes.as_press(database, CHAT, text.replace("#", code))
        return press and press.data

    return read


async def test_the_usual_ways_to_answer(read):
    for meaning, texts in ANSWERS.items():
        assert {text: await read(text) for text in texts} == dict.fromkeys(texts, meaning)


async def test_a_doubtful_answer_is_asked_for_again(read):
    for text in ("#", "# please", "yes no #", "不确定 #", "好不好 #", "approve # deny"):
        with pytest.raises(typed_codes.Unclear, match="Reply"):
            await read(text)
    with pytest.raises(typed_codes.Unclear, match="has the code 1001"):
        await read("approve 1001")


async def test_other_words_are_an_ordinary_message(read):
    for text in ("don't approve #", "可以吗 #", "what is #", "yes", "cancel 10am", "approve this"):
        assert await read(text) is None, text
