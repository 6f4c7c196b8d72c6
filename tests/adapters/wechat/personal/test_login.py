import asyncio

import pytest

from adapters.wechat.personal import PersonalChannel
from bot.channel import ChannelError
from tests.fakes.host import until


class Dialog:
    def __init__(self, bot, digits=()):
        self.codes, self.events, self.digits = [], [], list(digits)
        self.done = asyncio.create_task(bot.channel.accounts.login(self))

    async def code(self, number=1):
        await until(lambda: len(self.codes) >= number)
        return self.codes[number - 1]

    async def show_code(self, url):
        self.codes.append(url)

    async def scanned(self):
        self.events.append("scanned")

    async def ask_digits(self, *, again):
        self.events.append("again" if again else "digits")
        return self.digits.pop(0)

    async def confirmed(self, sender):
        self.events.append(sender)


async def test_expiry_a_redirect_and_wrong_digits_on_the_way(bot, host, ilink):
    await bot.start(allowed_hosts=ilink.elsewhere.url)
    ana, dialog = ilink.person("ana"), Dialog(bot, digits=["1", "4821"])
    ilink.answer("get_qrcode_status", status=502)
    ana.scans(await dialog.code(), redirect=True)
    await until(lambda: dialog.events)
    ilink.expire(await dialog.code())

    fresh = await dialog.code(2)
    ana.scans(fresh, digits="4821")
    await until(lambda: len(dialog.events) == 4)
    ana.confirms(fresh)
    await dialog.done

    assert dialog.events == ["scanned", "digits", "again", "scanned", ana.id]
    assert ilink.calls["elsewhere"] and not ilink.refused
    ana.says("hello")
    assert (await host.next_message()).text == "hello"


async def test_too_many_wrong_digits_bring_a_fresh_code(bot, ilink):
    ana, dialog = ilink.person("ana"), Dialog(bot, digits="123")
    ana.scans(await dialog.code(), digits="4821")
    ana.confirms(await dialog.code(2))
    await dialog.done
    assert dialog.events == ["digits", "again", "again", ana.id]


async def test_it_gives_up_after_three_codes_or_in_time(bot, ilink):
    ilink.answer("get_qrcode_status", {"status": "expired"}, times=3)
    dialog = Dialog(bot)
    with pytest.raises(ChannelError, match="in time"):
        await dialog.done
    assert len(set(dialog.codes)) == 3

    await bot.start(login_seconds=0.1)
    with pytest.raises(ChannelError, match="in time"):
        await Dialog(bot).done


async def test_a_login_that_brings_nothing_usable_keeps_the_old_one(ana, bot, host, ilink):
    before, other = dict(host.state), ilink.elsewhere.url
    whole = {"status": "confirmed", "bot_token": "t", "ilink_user_id": ana.id}
    for answer, reason in (
        ({"status": "binded_redirect"}, "connected already"),
        (whole, "left out"),
        (whole | {"ilink_bot_id": "b", "baseurl": other}, "allowed_hosts"),
        ({"status": "scaned_but_redirect", "redirect_host": other[7:]}, "allowed_hosts"),
    ):
        ilink.answer("get_qrcode_status", answer)
        with pytest.raises(ChannelError, match=reason):
            await Dialog(bot).done
    assert host.state == before and not ilink.calls["elsewhere"]


async def test_the_check_tries_the_server(ilink, host, refusing_url):
    settings = PersonalChannel.Settings(**ilink.settings)
    assert "answers" in await PersonalChannel.check(settings, host.http)
    with pytest.raises(ChannelError, match="Cannot reach"):
        await PersonalChannel.check(
            settings.model_copy(update={"api_url": refusing_url}), host.http
        )
