import asyncio
import logging
import time

import pytest

from bot.channel import Button, File, Held, Outgoing, Refused, TryAgain
from tests.fakes.wechat_callbacks import PNG

HELLO = Outgoing("oBen", "你好")
BUTTONS = (Button("Approve", "call:yes:1"), Button("Deny", "call:no:1"))
PROMPT = Outgoing("oBen", "Run?\n```\nrm *.log\n```", markdown=True, buttons=BUTTONS, id="7")


@pytest.fixture
async def channel(channel, platform):
    await platform.write("oBen", "hi")
    return channel


@pytest.fixture
def with_file(tmp_path):
    def build(name, content):
        (tmp_path / "copy").write_bytes(content)
        return Outgoing("oBen", file=File(name, str(tmp_path / "copy")))

    return build


async def test_text_is_measured_in_bytes(platform, channel):
    assert not channel.fits("字" * 667, False)
    assert channel.fits("字" * 666, False)

    await channel.send(Outgoing("oBen", "字" * 666))
    assert platform.texts("oBen") == ["字" * 666]


@pytest.mark.parametrize("chat", ["@all", "oBen|oCleo", " @all", "oBen\n", ""])
async def test_a_message_goes_to_one_person(platform, channel, chat):
    with pytest.raises(Refused, match="one person"):
        await channel.send(Outgoing(chat, "private"))


async def test_sends_share_one_renewal_of_the_token(platform, channel, host):
    platform.expire_token()

    await asyncio.gather(*(channel.send(HELLO) for _ in range(4)))

    assert len(platform.sent) == 4
    assert host.hidden == ["access-token-first", platform.access_token]


async def test_a_token_that_never_works_is_renewed_once(platform, channel):
    for _ in range(3):
        platform.fail(40014)

    with pytest.raises(TryAgain, match="each new access token"):
        await channel.send(HELLO)
    assert platform.refused.count(40014) == 2


@pytest.mark.parametrize("fault", ["rate_limit", "drop_connection", "stall"])
async def test_a_passing_fault_is_tried_again(platform, connect, fault):
    channel = await connect(platform, timeout=0.5 if fault == "stall" else 15)
    await platform.write("oBen", "hi")
    getattr(platform, fault)()

    with pytest.raises(TryAgain):
        await channel.send(HELLO)
    await channel.send(HELLO)
    assert platform.texts("oBen") == ["你好"]


async def test_a_wrong_secret_shows_and_makes_sends_wait(platform, connect, check, host):
    channel = await connect(platform, secret="not-the-secret")

    problem = await host.next_problem()
    assert "__SECRET" in problem and "not-the-secret" not in problem
    with pytest.raises(TryAgain, match="__SECRET"):
        await channel.send(HELLO)
    with pytest.raises(Refused, match="__SECRET"):
        await check(platform, secret="not-the-secret")


async def test_an_untrusted_address_names_the_fix(platform, channel, host):
    platform.trusts_the_bot = False

    with pytest.raises(TryAgain, match=r"203\.0\.113\.7.*(IP白名单|企业可信IP).*fixed"):
        await channel.send(HELLO)
    assert str(platform.untrusted_code) in await host.next_problem()

    platform.trusts_the_bot = True
    await host.healthy()


async def test_no_error_or_log_holds_a_secret(platform, channel, check, refusing_url, caplog):
    caplog.set_level(logging.DEBUG, "adapters")
    platform.fail(40058, f"bad {platform.access_token} {platform.secret}")

    with pytest.raises(Refused) as refused:
        await channel.send(HELLO)
    with pytest.raises(TryAgain, match="Cannot reach") as unreachable:
        await check(platform, api_url=refusing_url)

    told = f"{refused.value} {unreachable.value} {caplog.text}"
    assert platform.secret not in told and platform.access_token not in told


async def test_check_describes_the_account(official, wecom, check):
    assert await check(wecom) == "Greenroom"
    with pytest.raises(Refused, match="AGENT_ID"):
        await check(wecom, agent_id=7)

    assert await check(official) == official.account
    official.verified = False
    assert "not verified" in await check(official)


async def test_a_press_brings_back_its_button_and_sorts_after_the_prompt(platform, channel, host):
    receipt = await channel.send(PROMPT)
    assert "\nrm *.log\n" in platform.sent[0].text

    await platform.press("oBen", platform.sent[-1], "Deny")

    earlier, pressed = host.accepted
    assert (pressed.press.data, pressed.text) == ("call:no:1", "")
    assert earlier.position < receipt.position < pressed.position


async def test_an_image_goes_back(platform, channel, with_file):
    await channel.send(with_file("图.png", PNG))

    assert (platform.sent[0].kind, platform.sent[0].file[1]) == ("image", PNG)


async def test_an_official_account_says_which_files_it_takes(official, connect, with_file):
    channel = await connect(official)

    for name, content in (("a.pdf", b"%PDF-1.7"), ("a.mp3", bytes(3 * 2**20)), ("a.png", b"")):
        with pytest.raises(Refused, match="only images"):
            await channel.send(with_file(name, content))


async def test_wecom_takes_any_file_that_is_not_tiny(wecom, connect, with_file):
    channel = await connect(wecom)

    await channel.send(with_file("报告 1.csv", b"a,b\n1,2\n"))
    assert wecom.sent[0].file == ("报告 1.csv", b"a,b\n1,2\n")
    with pytest.raises(Refused, match="6 bytes"):
        await channel.send(with_file("a.txt", b"hi"))


async def test_a_member_out_of_range_is_not_counted_as_reached(wecom, connect):
    channel = await connect(wecom)
    wecom.outsiders.add("oBen")

    with pytest.raises(Refused, match="visible range"):
        await channel.send(HELLO)


@pytest.mark.parametrize("card_arrived", [False, True])
async def test_a_retried_prompt_shows_once(wecom, connect, card_arrived):
    channel = await connect(wecom)
    wecom.let_pass()
    wecom.drop_connection(after_sending=card_arrived)

    with pytest.raises(TryAgain):
        await channel.send(PROMPT)
    await channel.send(PROMPT)

    assert [sent.kind for sent in wecom.sent] == ["text", "template_card"]


async def test_an_outcome_that_no_card_takes_is_sent_as_text(wecom, connect):
    channel = await connect(wecom)
    prompt = await channel.send(PROMPT)
    wecom.codes.clear()

    await channel.send(Outgoing("oBen", "Expired", replaces=prompt.message_id, outcome="Expired"))
    assert wecom.texts("oBen")[-1] == "Expired"


async def test_a_spent_or_closed_allowance_holds(official, connect):
    channel = await connect(official)
    await official.write("oBen", "hi")
    for _ in range(5):
        await channel.send(HELLO)

    with pytest.raises(Held, match="used up"):
        await channel.send(HELLO)
    official.close_window("oBen")
    with pytest.raises(Held, match="is over"):
        await channel.send(HELLO)


async def test_a_tap_or_a_follow_grants_less_than_a_message(official, connect, host):
    channel = await connect(official)
    await official.write("oBen", "hi")
    await channel.send(PROMPT)
    await official.press("oBen", official.sent[0], "Approve")
    await official.follow("oCleo")

    granted = [message.allowance for message in host.accepted]
    minutes = [(each.sends, round((each.until - time.time()) / 60)) for each in granted]
    assert minutes == [(5, 48 * 60), (3, 1), (3, 1)]


async def test_a_menus_numbers_mean_nothing_from_anyone_else(official, connect, host):
    channel = await connect(official)
    await official.write("oBen", "hi")
    await channel.send(PROMPT)

    await official.press("oCleo", official.sent[0], "Approve")
    assert (host.accepted[-1].press.data, host.accepted[-1].text) == ("", "")


async def test_old_menus_are_forgotten(official, connect, host):
    channel = await connect(official)
    await official.write("oBen", "hi")
    host.state["menu:oBen:1"] = "1000 call:yes:0"

    await channel.send(PROMPT)
    assert sorted(value.split()[1] for value in host.state.values()) == ["call:no:1", "call:yes:1"]


@pytest.mark.parametrize("ending", ["/", "/cgi-bin", "/cgi-bin/"])
async def test_the_address_may_be_given_as_tencent_writes_it(platform, check, ending):
    assert await check(platform, api_url=platform.url + ending) == await check(platform)
