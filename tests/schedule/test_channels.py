"""Schedules on WeChat, which holds messages, and on Slack, where replies open threads."""

import re

import pytest

from tests.fakes.host import until
from tests.fakes.ilink import FakeIlink
from tests.fakes.model import say
from tests.fakes.slack import GENERAL, FakeSlack
from tests.memory.talk import stored_bytes
from tests.room import eventually


@pytest.fixture
async def mei(room, clock):
    """Somebody on WeChat."""
    ilink = FakeIlink()
    await ilink.start()
    await room.start(**{f"wechat__{name}": value for name, value in ilink.settings.items()})
    mei = ilink.person("mei")
    mei.will_scan()
    await room.ana.asks("/wechat login", f"connected for {mei.identity}")
    mei.says("/language en")
    await mei.hears()
    yield mei
    await room.stop()
    await ilink.stop()


async def link_to_ana(room, mei):
    mei.says(re.search(r"/link \S{14}", await room.ana.asks("/link", "/link"))[0])
    code = re.search(r"(?i)(approve|yes) \w{4}\b", (await mei.hears("you?")).text)[0]
    mei.says(code)
    await room.ana.hears("Linked with")


async def test_forgetme_erases_what_is_held_for_a_linked_account(room, clock, mei):
    await link_to_ana(room, mei)
    await room.ana.asks("/allow schedule")
    mei.says("/remind daily 9am | zq4711x")
    await mei.hears("zq4711x")
    await room.settled()
    mei.window_closes()
    await clock.strikes("2030-01-07 09:00")
    await eventually(lambda: room.app.outbox.held("wechat"))

    room.ana.says("/forgetme")
    await room.ana.presses("Approve", await room.ana.is_asked("cannot be undone"))

    await room.ana.hears("all erased")
    assert b"zq4711x" not in stored_bytes(room)


async def test_a_held_message_goes_to_the_fallback_instead(room, clock, mei):
    await link_to_ana(room, mei)
    await room.ana.asks("/allow schedule")
    mei.says("/remind daily 9am | pills | fallback: telegram")
    await mei.hears("Fallback: telegram")
    await room.settled()
    mei.window_closes()

    await clock.strikes("2030-01-07 09:00")

    await room.ana.hears("⏰ pills")
    assert await clock.runs_ended(1) == ["rerouted"]
    assert "⏰ pills" in await room.ana.asks("which ones?")
    mei.says("/schedule history 1")
    await mei.hears("sent on telegram instead")
    assert not any("⏰" in text for text in mei.transcript)


async def test_what_is_held_for_another_person_still_reaches_them_and_never_piles_up(
    room, clock, mei
):
    await room.ana.asks(f"/remind daily 9am | pills | to: {mei.identity} | fallback: telegram")
    await room.settled()
    mei.window_closes()

    await clock.strikes("2030-01-07 09:00")
    await room.ana.hears("has to wait")
    await clock.strikes("2030-01-08 09:00", waiting=True)
    mei.says("/help")

    await mei.hears("⏰ pills")
    await room.settled()
    room.app.scheduler.wake()
    assert await clock.runs_ended(2) == ["sent", "skipped"]


async def test_on_slack_a_reply_under_an_old_post_is_about_that_post(room, clock):
    slack = FakeSlack(rate_limits=False)
    await slack.start()
    ana, ben = slack.person("Ana"), slack.person("Ben")
    await room.start(
        admins="slack:UANA",
        slack__bot_token=slack.bot_token,
        slack__app_token=slack.app_token,
        slack__api_url=slack.api_url,
        slack__sends_per_second=0,
        slack__streaming="off",
    )

    async def posted(fragment):
        return await until(lambda: next((p for p in slack.messages() if fragment in p.text), None))

    try:
        await until(lambda: slack.events.connected)
        ana.mentions("/schedule add daily 8am | list the news")
        await posted("Scheduled")
        room.model.will(say("Old news"), say("Fresh news"), say("In detail."))
        await clock.strikes("2030-01-07 08:00")
        old = await posted("Old news")
        await clock.strikes("2030-01-27 08:00")
        await posted("Fresh news")

        ben.mentions("expand that", GENERAL, old.ts)

        assert (await posted("In detail.")).thread == old.ts
        (asked,) = room.seen_by_model("user")
        assert "instructions:\nOld news" in asked and "Fresh news" not in asked
    finally:
        await room.stop()
        await slack.stop()
