"""Seeded conversations against the rule for scarce sends."""

import random

import pytest

from bot.channel import Button, File, Outgoing
from bot.chat.allowance import choose, more_is_waiting
from bot.chat.letter import Letter


def fits(text, markdown):
    return len(text) <= 200


def letter(number, minor=False, size=1, **fields):
    text = "" if "file" in fields else f"<{number}>" + "x" * size
    return Letter(number, Outgoing("chat", text, **fields), None, minor, "en")


def drain(queue, left):
    sent, last_major = [], 0
    while queue and (chosen := choose(queue, left - len(sent), last_major, fits)):
        for one in chosen[0]:
            queue.remove(one)
            last_major = last_major if one.minor else one.id
        sent.append(chosen[1])
    return sent


def test_what_waited_arrives_as_one_message():
    (message,) = drain([letter(1, minor=True), letter(2), letter(3)], left=9)
    assert message.text == "<1>x\n\n<2>x\n\n<3>x"


def test_the_last_sends_wait_for_an_answer():
    assert drain([letter(1, minor=True)], left=2) == []


def test_a_prompt_overtakes_files_and_says_that_more_waits():
    queue = [letter(n, minor=True, file=File("a", "a")) for n in (1, 2)]
    queue.append(letter(3, buttons=(Button("Approve", "yes"),)))

    (message,) = drain(queue, left=1)

    assert message.buttons
    assert message.text.endswith(more_is_waiting())
    assert len(queue) == 2


def test_plain_text_stays_plain_when_merged_into_markdown():
    queue = [letter(1, markdown=True), Letter(2, Outgoing("chat", "a_*b*"), None, False, "en")]
    assert drain(queue, left=1)[0].text.endswith(r"a\_\*b\*")


@pytest.mark.parametrize("seed", range(30))
def test_everything_arrives_once_and_within_the_allowance(seed):
    chance = random.Random(seed)
    queue = [letter(n, chance.random() < 0.5, chance.randrange(130)) for n in range(1, 25)]
    majors = [one.id for one in queue if not one.minor]
    received = ""
    for _ in range(40):
        left = chance.randrange(1, 6)
        sent = drain(queue, left)
        assert len(sent) <= left
        assert all(fits(message.text, False) for message in sent)
        received += "".join(message.text for message in sent)

    assert [received.count(f"<{n}>") for n in range(1, 25)] == [1] * 24
    assert sorted(majors, key=lambda n: received.index(f"<{n}>")) == majors
