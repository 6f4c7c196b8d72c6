import asyncio

import pytest

from bot.app import running
from bot.channel import Incoming
from bot.settings import load_settings
from tests.fakes.model import call, pause, say
from tests.room import eventually


@pytest.fixture(autouse=True)
async def everybody_has_written(room):
    await room.start()
    for person in (room.ana, room.ben, room.cleo):
        await person.asks("/start")


@pytest.mark.parametrize(
    "command", ["users", "promote Ben", "demote Ana", "ban Cleo", "allow persona", "broadcast hi"]
)
async def test_members_cannot(room, command):
    assert "Only an admin" in await room.ben.asks(f"/{command}")


async def test_roles_change_by_name_or_identity_and_the_last_admin_stays(room):
    assert "Name one person" in await room.ana.asks("/promote Dora")
    assert "send /promote telegram:2" in await room.ana.asks("/promote ben")
    await room.ana.asks("/promote telegram:2", expecting="now an admin")
    assert "telegram:2 · Ben · admin" in await room.ben.asks("/users")
    assert "The settings make Ana" in await room.ben.asks("/ban telegram:1")
    await room.settled()
    await room.start(admins="")

    assert "last admin" in await room.ben.asks("/demote Ben")
    assert "last admin" in await room.ben.asks("/ban Ben")


async def test_two_admins_cannot_remove_each_other(room):
    await room.ana.asks("/promote telegram:2")
    await room.ana.asks("/promote telegram:3")
    await room.settled()
    await room.start(admins="")

    room.ben.says("/demote Cleo")
    room.cleo.says("/demote Ben")
    await room.settled()

    assert len(room.query("SELECT 1 FROM person WHERE role = 'admin'")) == 1


async def test_a_ban_ends_turns_and_prompts_until_it_is_lifted(room, any_backend):
    await room.start()
    room.model.will(call("delete_file", path="a"), pause(asyncio.Event(), say("never")))
    in_group = room.ben.in_group()
    in_group.says("delete it")
    prompt = await in_group.is_asked()
    room.ben.says("think")
    await eventually(lambda: room.model.in_flight)
    code = (await room.ana.asks("/invite")).split()[-1]

    await room.ana.asks("/ban Ben", expecting="banned")

    await in_group.hears("Withdrawn")
    await eventually(lambda: not room.model.in_flight)
    assert "withdrawn" in await room.ana.presses("Approve", prompt)
    room.ben.says(code)
    room.ben.says("hello?")
    await room.settled()
    assert len(room.model.requests) == 2
    await room.ana.asks("/unban ben", expecting="Ben is now a member")
    assert "You said" in await room.ben.asks("hello")


async def test_a_broadcast_reaches_members_as_plain_text(room):
    await room.ana.asks("/ban Cleo")

    assert "Recipients: 1" in await room.ana.asks("/broadcast Dinner at *seven*")

    assert (await room.ben.hears()).text == "📣 Ana: Dinner at *seven*"
    await room.settled()
    assert len(room.cleo.transcript) == 1


async def test_allow_opens_and_closes_a_right(room):
    assert "/persona: for admins only" in await room.ana.asks("/allow")
    await room.ana.asks("/allow persona")
    assert "now talking to" in await room.ben.asks("/persona teacher")

    await room.ana.asks("/allow persona off")
    assert "admin" in await room.ben.asks("/persona programmer")


async def test_a_stranger_is_not_found_by_a_name_they_chose(room):
    await room.start(access="invite")
    assert "Name one person" in await room.ana.asks("/unban Ben")


async def test_a_ban_works_while_that_persons_channel_is_off(room, any_backend):
    await room.start()
    room.model.will(call("delete_file", path="a"))
    room.ben.says("delete it")
    await room.ben.is_asked()
    await room.settled()
    await room.stop()

    async with running(load_settings(), only=["terminal"]) as app:
        order = Incoming("key", "operator", "operator", "/ban telegram:2")
        await app.channels["terminal"].accept([order])
        await eventually(lambda: room.query("SELECT 1 FROM approval WHERE outcome = 'withdrawn'"))

    assert room.query("SELECT identity FROM person WHERE role = 'banned'") == [("telegram:2",)]
