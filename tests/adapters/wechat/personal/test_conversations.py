"""Through the real bot. Ana is its admin on Telegram, and Mei writes from WeChat."""

import asyncio
import re

import pytest

from tests.fakes.model import call, pause, say
from tests.room import eventually


@pytest.fixture(autouse=True)
def configured(room, ilink):
    room.configure(access="invite", **{f"wechat__{k}": v for k, v in ilink.settings.items()})


async def logged_in(room, ilink, name="mei", **settings):
    if not room.app:
        await room.start(**settings)
    person = ilink.person(name)
    person.will_scan()
    await room.ana.asks("/wechat login", f"connected for {person.identity}")
    person.says("/language en")
    await person.hears()
    return person


async def next_code(room, ilink):
    sent = await room.ana.hears(method="send")
    while sent.method == "sendMessage":
        sent = await room.ana.hears(method="send")
    assert list(room.telegram.files.values())[-1].startswith(b"\x89PNG")
    return list(ilink.codes.values())[-1].url


async def test_an_admin_logs_somebody_in_while_using_other_commands(room, ilink):
    await room.start()
    mei = ilink.person("mei")
    assert "each person scans for themselves" in await room.ana.asks("/wechat login", "Scan")
    ilink.expire(await next_code(room, ilink))
    code = await next_code(room, ilink)
    await room.ana.asks("/wechat code 1", "not asking")
    await room.ana.asks("/status", "wechat: up")

    mei.scans(code, digits="4821")
    await room.ana.hears("/wechat code DIGITS")
    await room.ana.asks("/wechat code 1111", "were wrong")
    await room.ana.asks("/wechat code ４８ ２１", "confirm on the phone")
    mei.confirms(code)
    await room.ana.hears(f"{mei.identity} (member)")

    room.model.will(say("你好"))
    mei.says("在吗")
    await mei.hears("你好")
    await room.ana.asks("/wechat status", f"{mei.identity}: connected")


async def test_a_login_can_be_cancelled_or_begun_anew(room, ilink):
    await room.start()
    await room.ana.asks("/wechat login", "Scan")
    await room.ana.asks("/wechat login", "cancelled")
    await room.ana.hears("Scan")
    await room.ana.asks("/wechat cancel", "cancelled")
    await room.ana.asks("/wechat cancel", "no WeChat login")


async def test_who_may_log_in_and_with_what_role(room, ilink):
    await room.start(access="open", admins="telegram:1,wechat:boss@im.wechat")
    await room.ben.asks("/wechat login", "Only an admin")
    await room.ana.in_group().asks("/wechat@rig_bot login", "private chat")
    await room.ana.asks("/wechat login admin", "at the terminal")
    assert not ilink.codes

    boss = await logged_in(room, ilink, "boss")
    boss.says("/wechat login")
    await boss.hears("another channel")


async def test_a_new_scan_keeps_the_history_the_rank_and_a_ban(room, ilink):
    mei = await logged_in(room, ilink)
    room.model.will(say("Noted."), say("Tofu."))
    mei.says("my cat is Tofu")
    await mei.hears("Noted.")
    room.ana.says(f"/promote {mei.identity}")
    mei.binds_elsewhere()
    await room.ana.hears("scan again")

    await logged_in(room, ilink)
    assert "(admin)" in room.ana.transcript[-1]
    mei.says("my cat?")
    await mei.hears("Tofu.")
    assert "my cat is Tofu" in room.seen_by_model("user")[0]

    eve = await logged_in(room, ilink, "eve")
    room.ana.says(f"/ban {eve.identity}")
    eve.will_scan()
    await room.ana.asks("/wechat login", "banned and stays so")


async def test_a_member_sees_and_ends_only_their_own_login(room, ilink):
    mei, wen = await logged_in(room, ilink), await logged_in(room, ilink, "wen")
    mei.says("/wechat status")
    assert wen.id not in (await mei.hears("connected")).text
    mei.says(f"/wechat logout {wen.id}")
    assert wen.id not in (await mei.hears("Say which")).text
    await room.ana.asks("/wechat logout", "Say which")

    mei.says("/wechat logout")
    await mei.hears("logged out")
    await room.settled()
    await room.ana.asks("/wechat logout wen", f"{wen.identity} is logged out")
    await room.ana.asks("/wechat", "No WeChat account")


async def test_typed_codes_answer_prompts_once_each_across_a_restart(room, ilink, any_backend):
    mei = await logged_in(room, ilink)
    mei.sends("my_notes.txt", b"precious")
    await mei.hears()
    codes = []
    for word, outcome in (("拒绝 ", "Denied"), (" ａｐｐｒｏｖｅ", "Approved")):
        room.model.will(call("delete_file", path="my_notes.txt"), say("Finished."))
        mei.says("delete my notes")
        prompt = await mei.hears("```\nmy_notes.txt\n```")
        codes.append(re.search(r"approve (\w{4})", prompt.text)[1])
        await room.settled()
        await room.start()
        assert list(room.data_dir.glob("sandbox/*/workspace/my_notes.txt"))

        mei.redeliver(mei.says(word + codes[-1].lower()), message_id=len(codes))
        await eventually(lambda: "Finished." in mei.transcript[-1])
        assert "".join(mei.transcript).count(outcome) == 1

    assert codes[0] != codes[1] and not ilink.refused
    assert not list(room.data_dir.glob("sandbox/*/workspace/my_notes.txt"))


async def test_many_tool_calls_leave_room_for_the_answer(room, ilink, any_backend):
    mei = await logged_in(room, ilink)
    room.model.will(*(call("shell", command=f"echo {n}") for n in range(12)), say("All done."))
    mei.says("work hard")
    await mei.hears("All done.")
    assert not ilink.refused


async def test_stop_does_not_wait_for_the_turn(room, ilink):
    mei = await logged_in(room, ilink)
    room.model.will(pause(asyncio.Event(), say("Never.")))
    mei.says("think")
    await eventually(lambda: mei.typing)
    mei.says("/stop")
    await mei.hears("Stopped")


async def test_held_replies_arrive_merged_after_a_restart(room, ilink):
    mei = await logged_in(room, ilink)
    await room.settled()
    mei.window_closes()
    room.ana.says("/broadcast first news")
    room.ana.says("/broadcast second news")
    await eventually(lambda: room.app.outbox.held("wechat") == 2)
    await room.ana.asks("/status", "2 held")

    await room.start()
    await eventually(lambda: room.app.outbox.held("wechat") == 2)
    assert len(ilink.refused) == 4
    mei.says("anything new?")
    assert "second news" in (await mei.hears("first news")).text
    await room.settled()
    assert "".join(mei.transcript).count("first news") == 1


async def test_a_long_answer_keeps_within_every_limit(room, ilink):
    ilink.throttle = True
    mei = await logged_in(room, ilink, wechat__sends_per_second=1.9, wechat__sends_per_message=3)
    lines = [f"print('第 {n} 行 a_b')" for n in range(330)]
    room.model.will(say("```python\n" + "\n".join(lines) + "\n```"), say("That is all."))
    mei.says("write it")
    await mei.hears("There is more")
    mei.says("go on")
    await mei.hears("That is all.")

    assert re.findall("print.*", "\n".join(mei.transcript)) == lines
    assert all(text.count("```") in (0, 2) for text in mei.transcript)
    assert not ilink.refused


async def test_a_very_long_answer_comes_as_a_file(room, ilink):
    mei = await logged_in(room, ilink)
    answer = "很长的回答。" * 10_000
    room.model.will(say(answer))

    mei.says("write it")

    file = await mei.gets_file()
    assert (file.name, file.content) == ("reply.txt", answer.encode())


async def test_clear_erases_the_copies_kept_for_quotes(room, ilink):
    mei = await logged_in(room, ilink)
    mei.says("my-secret")
    await mei.hears("my-secret")
    mei.says("/clear")
    mei.says(re.search(r"approve \w+", (await mei.hears("Erase")).text)[0])
    await mei.hears("is erased")

    assert not room.query("SELECT 1 FROM channel_state WHERE value LIKE '%my-secret%'")
