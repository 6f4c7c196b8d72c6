import time

import pytest

from bot.channel import Held, Outgoing
from tests.fakes.host import until
from tests.fakes.ilink import item


async def test_with_no_account_the_channel_is_healthy_and_says_so(bot, host, ilink):
    await host.healthy()
    assert "no account yet" in host.reports[-1][1]
    assert not ilink.calls


async def test_a_message_brings_its_allowance(ana, host):
    sent = ana.says("磁盘还有多少？")

    message = await host.next_message()
    assert (message.text, message.sender, message.chat) == ("磁盘还有多少？", ana.id, ana.id)
    assert message.key == f"{ana.id}:{sent['message_id']}"
    assert (message.language, message.private, message.allowance.sends) == ("zh", True, 9)
    assert message.allowance.until == pytest.approx(sent["create_time_ms"] / 1000 + 86400)
    assert ana.token in host.hidden


async def test_only_the_bound_person_is_heard_and_never_in_a_group(ana, host):
    ana.says("an intruder", from_user_id="eve@im.wechat")
    ana.says("an echo", message_type=2)
    ana.says("in a group", group_id="g1")
    ana.says("me")
    assert (await host.next_message()).text == "me"


async def test_the_cursor_moves_only_with_a_commit(ana, host):
    host.accept_error = OSError("the disk is full")
    ana.says("keep this")
    assert "cannot be stored" in await host.next_problem()
    assert ana.fetched == 1

    host.accept_error = None
    assert (await host.next_message()).text == "keep this"
    await until(lambda: ana.fetched == 2)
    await host.healthy()


async def test_a_restart_keeps_the_login_the_cursor_and_the_context(ana, bot, host, ilink):
    await bot.stop()
    assert ilink.calls["notifystop"] == 1
    await bot.start()
    await bot.channel.send(Outgoing(ana.id, "a reminder"))
    ana.says("after")

    assert (await host.next_message()).text == "after"
    assert ana.transcript == ["a reminder"]


@pytest.mark.parametrize("changes", [{}, {"message_id": 7}, {"message_id": None}])
async def test_a_repeat_is_dropped_whatever_its_id_even_after_a_restart(ana, bot, host, changes):
    first = ana.says("delete it")
    await host.next_message()
    await bot.start()
    ana.redeliver(first, **changes)
    ana.says("next")
    assert (await host.next_message()).text == "next"


async def test_a_late_repeat_has_the_same_key_with_or_without_an_id(ana, host):
    firsts = [
        ana.says("a"),
        ana.says("b", message_id=None),
        ana.writes(item("text", text="c") | {"msg_id": "v1:5"}, message_id=None),
    ]
    for number in range(20):
        ana.says(f"{number}")
    for message in firsts:
        ana.redeliver(message)

    keys = [(await host.next_message()).key for _ in range(26)]
    assert keys[-3:] == keys[:3] and len(set(keys)) == 23


async def test_the_same_words_twice_are_two_messages(ana, host):
    ana.says("approve")
    ana.says("approve")
    assert (await host.next_message()).key != (await host.next_message()).key


async def test_an_odd_message_spoils_no_other(ana, host):
    ana.redeliver({"from_user_id": ["?"]})
    ana.writes({"type": 99, "text_item": "?"})
    ana.says("half a pair \ud83d", group_id=None, message_id="12")

    assert "cannot read" in (await host.next_message()).text
    assert (await host.next_message()).text == "half a pair ?"


async def test_quotes_come_whole_or_by_id_on_any_item(ana, bot, host):
    hers = ana.says("my question")
    await host.next_message()
    receipt = await bot.channel.send(Outgoing(ana.id, "41 GB"))
    await bot.start()

    ana.says("old phone", quote={"title": "x", "message_item": item("text", text="in full")})
    ana.says("new phone", quote={"svr_id": int(receipt.message_id)})
    by_id = {"ref_msg": {"message_item": {"msg_id": str(hers["message_id"])}}}
    ana.writes(item("voice", text="spoken words") | by_id)
    ana.says("long ago", quote={"svr_id": "1"})

    heard = [await host.next_message() for _ in range(4)]
    assert [message.quote for message in heard[:3]] == ["in full", "41 GB", "my question"]
    assert (heard[2].text, heard[2].attachments) == ("spoken words", ())
    assert "no longer" in heard[3].quote


async def test_quotes_are_private_bounded_and_can_be_erased(ana, bot, host):
    ben = await bot.bind("ben")
    secrets = [ana.says(f"secret {number}") for number in range(250)]
    await until(lambda: len(host.accepted) == 251)
    ben.says("what was that?", quote={"svr_id": secrets[-1]["message_id"]})
    await until(lambda: len(host.accepted) == 252)

    assert "secret" not in host.accepted[-1].quote
    assert sum("secret" in value for value in host.state.values()) == 200
    await bot.channel.forget(ana.id)
    assert not any("secret" in value for value in host.state.values())


async def test_a_stale_login_stops_alone_alerts_once_and_a_new_scan_mends_it(ana, bot, host, ilink):
    ben = await bot.bind("ben")
    ana.binds_elsewhere()
    assert "scan again" in await host.next_problem()
    await until(lambda: any('"stale":true' in value for value in host.state.values()))
    await bot.start()

    with pytest.raises(Held):
        await bot.channel.send(Outgoing(ana.id, "anybody there?"))
    ben.says("still here")
    assert (await host.next_message()).sender == ben.id
    assert len(host.alerts) == 1 and ana.id in host.alerts[0]
    assert (await bot.channel.accounts.status())[ben.id] is None
    assert ana.id in await host.next_problem()

    await bot.bind("ana")
    ana.says("back")
    assert (await host.next_message()).sender == ana.id
    await host.healthy()
    assert not ilink.refused


async def test_a_stalled_poll_is_noticed_and_replaced(ana, bot, host, ilink):
    await bot.stop()
    ilink.poll_seconds = 0.01
    ilink.stall(times=2)
    await bot.start(poll_seconds=0.05, timeout=0.2)
    ana.says("are you there?")

    assert (await host.next_message()).text == "are you there?"
    assert any("no answer in time" in (problem or "") for problem, _ in host.reports)
    await host.healthy()


async def test_polling_outlasts_errors(ana, bot, host, ilink):
    await bot.stop()
    ilink.answer("getupdates", status=502)
    ilink.drop("getupdates")
    ilink.answer("getupdates", ["not iLink"])
    ana.says("through", create_time_ms=int(time.time() * 1000) + 5)
    await bot.start()

    assert (await host.next_message()).text == "through"
    assert any("HTTP 502" in (problem or "") for problem, _ in host.reports)
    await host.healthy()


async def test_logout_stops_the_poll_and_leaves_nothing(ana, bot, host):
    await bot.channel.send(Outgoing(ana.id, "hi"))
    await bot.channel.accounts.logout(ana.id)
    assert host.state == {}
    assert await bot.channel.accounts.status() == {}
    with pytest.raises(Held):
        await bot.channel.send(Outgoing(ana.id, "gone?"))
