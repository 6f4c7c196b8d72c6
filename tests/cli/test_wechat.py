import re
import signal

import pytest
import segno

from adapters.terminal import prompts, wire
from bot.channel import Button
from tests.fakes.host import until
from tests.fakes.ilink import FakeIlink
from tests.fakes.model import say

QUIET_ZONE = "█" * 30


@pytest.fixture
async def ilink(greenroom, monkeypatch):
    server = FakeIlink()
    await server.start()
    for name, value in server.settings.items():
        monkeypatch.setenv(f"GREENROOM_WECHAT__{name.upper()}", str(value))
    yield server
    await server.stop()


async def code(ilink, number=1):
    await until(lambda: len(ilink.codes) >= number, 60)
    return list(ilink.codes.values())[number - 1].url


def modules(output):
    """What a camera sees of white ink on black: 1 for each dark module."""
    lines = re.findall("\x1b\\[38;5;231;48;5;16m(.*?)\x1b\\[0m", output)
    return [[int(c not in inked) for c in line] for line in lines for inked in ("█▀", "█▄")]


async def test_a_login_without_a_service_leaves_the_messages_for_it(greenroom, ilink, model):
    mei, terminal = ilink.person("mei"), greenroom.open("wechat", "login", "--admin")
    await terminal.shows("ADMIN")
    ilink.expire(first := await code(ilink))
    await terminal.shows("no longer works")
    drawn = [list(row) for row in segno.make_qr(first).matrix_iter()]
    assert modules(terminal.seen)[:-1] == drawn

    await terminal.shows(QUIET_ZONE)
    mei.scans(fresh := await code(ilink, 2), digits="4821")
    await terminal.answers("Type them", "4821")
    await terminal.shows("confirm on the phone")
    mei.confirms(fresh)
    mei.says("hello")
    await terminal.shows("(admin)")
    await terminal.shows("greenroom serve")
    assert await terminal.ended() == 0
    assert f"{mei.identity}: logged in" in (await greenroom.run("wechat", "status")).out
    assert not ilink.calls["getupdates"] and not (greenroom.data_dir / "received").exists()

    model.will(say("Hello, Mei."))
    await greenroom.serve()
    await mei.hears("Hello, Mei.")
    assert "logged out" in (await greenroom.run("wechat", "logout")).out


async def test_beside_a_service_and_in_the_open_chat(greenroom, ilink, model):
    await greenroom.serve()
    login = await greenroom.start("wechat", "login")
    await login.prints(QUIET_ZONE)
    login.process.send_signal(signal.SIGINT)
    ended = await login.ended()
    assert ended.status == 130 and "cancelled" in ended.out

    mei, chat = ilink.person("mei"), greenroom.open("chat")
    await chat.answers("Ctrl-D leaves", "/wechat login")
    await chat.shows(QUIET_ZONE)
    mei.scans(url := await code(ilink, 2), digits="77")
    await chat.answers("Type them", "77")
    await chat.shows("confirm on the phone")
    mei.confirms(url)
    await chat.shows("(member)")
    model.will(say("Welcome."))
    mei.says("hello")
    await mei.hears("Welcome.")


async def test_a_login_outlives_the_service_and_a_failure_is_status_1(greenroom, ilink):
    service = await greenroom.serve()
    login = await greenroom.start("wechat", "login")
    await login.prints(QUIET_ZONE)
    ilink.answer("get_bot_qrcode", status=503)
    service.process.kill()

    ended = await login.ended()
    assert ended.status == 1 and "HTTP 503" in ended.err


def test_keys_follow_a_buttons_meaning_in_any_language():
    buttons = (Button("Approve all", "o"), Button("拒绝", "d", "no"), Button("同意", "a", "yes"))
    prompt = wire.Message("p", buttons=buttons)
    assert [prompts.chosen(prompt, key).data for key in "yn1"] == ["a", "d", "o"]
