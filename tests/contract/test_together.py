"""Every channel in one bot."""

import asyncio
import re

import pytest

from bot.cli.doctor import examine
from tests.contract.drivers import DRIVERS
from tests.room import PATIENCE


@pytest.fixture
async def people(bot):
    """One on each platform."""
    platforms = [await bot.add(name) for name in DRIVERS]
    await bot.start()
    people = {platform.name: await platform.joins("Mei") for platform in platforms}
    await bot.settled()
    return people


def states(down=""):
    return {name: "down" if name == down else "up" for name in [*DRIVERS, "terminal"]}


async def health_once(bot, down="", cause=""):
    async with asyncio.timeout(PATIENCE):
        while True:
            status, health = await bot.health()
            if health["channels"] == states(down) and cause in health["problems"].get(down, ""):
                return status
            await asyncio.sleep(0.01)


async def doctor(capsys):
    """The line for each channel that fails."""
    status = await examine()
    lines = re.findall(r"^(ok|FAIL) +(\w+) +(.*)", capsys.readouterr().out, re.MULTILINE)
    assert {name for _, name, _ in lines} >= DRIVERS.keys()
    failures = {name: detail for verdict, name, detail in lines if verdict == "FAIL"}
    assert status == bool(failures)
    return failures


async def only_one_is_down(broken, cause, people, bot):
    assert await health_once(bot, broken, cause) == 503
    for name, person in people.items():
        if name != broken:
            await person.asks("are you there?", "are you there?")
            shown = await person.asks("/status", "You:")
            assert dict(re.findall(r"^`?(\w+):`? (up|down)$", shown, re.M)) == states(down=broken)


@pytest.mark.parametrize("broken", DRIVERS)
async def test_a_platform_that_goes_down_stops_no_other(broken, people, bot, capsys):
    person = people[broken]
    person.platform.go_down()
    person.says("during the outage")

    await only_one_is_down(broken, "Cannot reach", people, bot)
    failures = await doctor(capsys)
    assert failures.keys() == {broken} and "Cannot reach" in failures[broken]

    person.platform.is_down = False
    await person.hears("during the outage")
    assert await health_once(bot) == 200
    assert not await doctor(capsys)


@pytest.mark.parametrize("broken", DRIVERS)
async def test_a_wrong_token_stops_no_other_channel(broken, people, bot):
    platform = people[broken].platform
    platform.revoke()
    await bot.start()

    await only_one_is_down(broken, platform.advice, people, bot)

    await platform.restore()
    assert await health_once(bot) == 200
    await people[broken].asks("back again", "back again")


@pytest.mark.parametrize("broken", DRIVERS)
async def test_the_doctor_names_a_wrong_token(broken, people, bot, capsys):
    platform = people[broken].platform
    platform.revoke()
    await bot.start()
    await health_once(bot, broken, platform.advice)

    async with asyncio.timeout(30):  # a lapsed login is reported a moment before it is stored
        while not (failures := await doctor(capsys)):
            await asyncio.sleep(0.05)

    assert failures.keys() == {broken} and platform.advice in failures[broken]


@pytest.mark.parametrize(("first", "second"), [("slack", "wechat"), ("wechat", "telegram")])
async def test_link_joins_two_channels(first, second, people, room):
    maker, other = people[first], people[second]
    offer = await maker.asks("/link", "share one budget")

    other.says("/" + re.search(r"link \w{4}-\w{4}-\w{4}", offer)[0])
    prompt = await other.is_asked(maker.identity)
    assert "share one budget" in prompt.text
    assert not room.query("SELECT 1 FROM person WHERE owner IS NOT NULL")
    other.presses("Approve", prompt)

    await maker.is_told(f"Linked with .*{other.identity}")
    await other.is_told(f"Linked with .*{maker.identity}")
    assert room.query("SELECT identity FROM person WHERE owner IS NOT NULL") == [(other.identity,)]
