import re

from tests.room import Chatter


def code_in(text):
    return re.search(r"\w{4}-\w{4}-\w{4}", text)[0]


async def test_a_stranger_gets_one_notice_and_reaches_no_model(room):
    await room.start(access="")
    for text in ("hello", "/help", "anyone?"):
        room.ben.says(text)
    room.ben.sends("a.txt", b"x")
    await room.settled()

    (notice,) = room.ben.transcript
    assert "private" in notice
    assert len(room.ana.transcript) == 1
    assert room.model.requests == []
    assert room.query("SELECT * FROM session") == []


async def test_an_admin_lets_a_stranger_in_with_a_button(room):
    await room.start(access="invite")
    room.ben.says("hello")
    request = await room.ana.is_asked("Ben (telegram:2)")

    assert "not a member" in await room.ben.presses("Approve", request)
    await room.ana.presses("Approve", request)

    await room.ben.hears("Welcome")
    assert "You said" in await room.ben.asks("hello")
    assert await room.ana.presses("Deny", request) == "This has been answered already."


async def test_a_member_cannot_let_others_in_and_a_refused_stranger_stays_out(room):
    await room.start(access="invite")
    await room.cleo.asks(code_in(await room.ana.asks("/invite")), expecting="Welcome")
    room.ben.says("hello")
    request = await room.ana.is_asked("Ben")

    assert await room.cleo.presses("Approve", request) == "Only an admin can answer this."
    await room.ana.presses("Deny", request)
    room.ben.says("please")
    await room.settled()

    assert len(room.ben.transcript) == 1
    assert room.model.requests == []


async def test_an_invitation_works_once_however_it_is_typed(room):
    await room.start(access="invite")
    code = code_in(await room.ana.asks("/invite"))
    full_width = "".join(chr(ord(c) + 0xFEE0) for c in code.lower())

    assert "Welcome" in await room.ben.asks(f"/start  {full_width} ")
    assert "wrong, used or too old" in await room.cleo.asks(code)
    assert "Only an admin" in await room.ben.asks("/invite")


async def test_guessing_is_throttled(room):
    await room.start(access="invite")
    code = code_in(await room.ana.asks("/invite"))
    for digit in "23456":
        assert "wrong" in await room.ben.asks(f"AAAA-AAAA-AAA{digit}")

    assert "Too many" in await room.ben.asks(code)
    assert "Welcome" in await room.cleo.asks(code)


async def test_the_first_admin_claims_the_bot_with_the_printed_code(room):
    await room.start(access="invite", admins="")
    earlier = code_in(room.app.notices[-1])
    await room.start()

    assert "now the admin" in await room.ben.asks(code_in(room.app.notices[-1]))
    assert "wrong" in await room.cleo.asks(earlier)
    await room.settled()
    await room.start()
    assert not any("admin" in notice for notice in room.app.notices)
    assert code_in(await room.ben.asks("/invite"))


async def test_what_a_setting_granted_ends_with_it(room):
    await room.start()
    await room.ana.asks("hello")
    await room.ben.asks("hello")
    await room.settled()

    await room.start(access="invite", admins="telegram:3")

    assert "private" in await room.ana.asks("/config")
    assert "private" in await room.ben.asks("hello")


async def test_a_crowd_of_strangers_does_not_flood_the_admins(room):
    await room.start(access="invite")
    for user in range(100, 160):
        Chatter(room, "Eve\n\n✅ Let in", user).says("hi")
    await room.settled()

    assert len(room.ana.transcript) == 30
    assert "\n" not in room.ana.transcript[0]
    assert "write again in an hour" in await room.ben.asks("hello")
    await room.start()
    room.ben.says("hello again")
    await room.ana.is_asked("Ben")


async def test_a_member_who_floods_waits_and_delays_nobody(room):
    await room.start(limits__messages_per_minute=2)
    await room.ben.asks("one")
    await room.ben.asks("two")

    assert "I will answer in" in await room.ben.asks("three")
    room.ben.says("four")
    assert "Too many" in await room.ben.asks("/help")
    assert "You said" in await room.cleo.asks("hello")
    assert len(room.model.requests) == 3

    await room.start(limits__messages_per_minute=0)
    await room.ben.hears("three\nfour")
