import re

import pytest


@pytest.fixture(autouse=True)
async def started(room):
    await room.start()


async def link_command(person):
    offer = await person.asks("/link")
    assert "share one budget" in offer
    return re.search(r"/link \w{4}-\w{4}-\w{4}", offer)[0]


def owners(room):
    return [
        owner is not None
        for (owner,) in room.query("SELECT owner FROM person ORDER BY identity LIMIT 2")
    ]


async def test_linking_says_what_it_shares_and_waits_for_a_button(room):
    command = await link_command(room.ana)

    room.ben.says(command)
    prompt = await room.ben.is_asked("Is Ana (telegram:1) you?")
    assert "share one budget" in prompt.text
    assert owners(room) == [False, False]

    await room.ben.presses("Approve", prompt)
    await room.ana.hears("Linked with Ben")
    await room.ben.hears("Linked with Ana")
    assert owners(room) == [False, True]
    assert "Only an admin" in await room.ben.asks("/invite")
    assert "wrong, used" in await room.cleo.asks(command)

    await room.ana.asks("/link off")
    assert owners(room) == [False, False]


async def test_a_code_shown_in_a_group_is_burnt(room):
    command = await link_command(room.ben)

    assert "private chat" in await room.ben.in_group().asks(command)
    assert "wrong, used" in await room.cleo.asks(command)


async def test_a_link_code_lets_no_stranger_in(room):
    await room.start(access="invite")
    command = await link_command(room.ana)

    assert "wrong, used" in await room.ben.asks(command.removeprefix("/link "))
    assert "private" in await room.ben.asks(command)


async def test_linked_identities_share_one_budget(room):
    await room.start(limits__daily_tokens=4000)
    while "You said" in await room.ben.asks("hello " * 50):
        assert len(room.model.requests) < 20
    calls_so_far = len(room.model.requests)
    room.cleo.says(await link_command(room.ben))
    await room.cleo.presses("Approve", await room.cleo.is_asked())
    await room.cleo.hears("Linked")

    assert "You said" not in await room.cleo.asks("hello " * 1500)
    assert len(room.model.requests) == calls_so_far
