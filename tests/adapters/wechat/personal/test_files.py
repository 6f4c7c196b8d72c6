import base64
import random

import pytest

from bot.channel import File, Outgoing, Refused, TryAgain
from tests.fakes.ilink import item

PNG = b"\x89PNG\r\n\x1a\n" + bytes(40)


@pytest.fixture
def send(ana, bot, tmp_path):
    async def send(name, content):
        (tmp_path / "copy").write_bytes(content)
        await bot.channel.send(Outgoing(ana.id, file=File(name, str(tmp_path / "copy"))))
        return await ana.gets_file()

    return send


@pytest.mark.parametrize("size", [1, 16, 2**18, 700_001])
async def test_a_file_goes_each_way(ana, bot, host, ilink, send, size):
    content = random.Random(size).randbytes(size)
    ilink.full_urls = size > 16
    ana.sends("报告.bin", content)
    message = await host.next_message()
    assert (message.attachments[0].name, message.attachments[0].size) == ("报告.bin", size)
    assert await bot.download(message) == content

    got = await send("结果.bin", content)
    assert (got.kind, got.name, got.content) == ("file", "结果.bin", content)


async def test_a_picture_is_sent_as_an_image_whatever_its_name(send):
    got = await send("chart", PNG)
    assert (got.kind, got.content) == ("image", PNG)
    assert (await send("fake.png", b"not one")).kind == "file"


async def test_every_form_of_key_is_read(ana, bot, host, ilink):
    key = bytes(range(16))
    ilink.blobs |= {"v": bytes.fromhex("5d8749e2af7531b2bf6661e9e5daf012"), "plain": b"hello"}
    known = {"encrypt_query_param": "v"}
    ana.writes(item("image", media=known | {"aes_key": "d3Jvbmc="}, aeskey=key.hex()))
    ana.writes(item("video", media=known | {"aes_key": base64.b64encode(key).decode()}))
    ana.writes(
        item("image", media={"full_url": f"{ilink.url}/c2c/download?encrypted_query_param=plain"})
    )
    ana.writes(item("voice", media=ilink.store(b"hello"), encode_type=6))

    for suffix in (".jpg", ".mp4", ".jpg", ".silk"):
        message = await host.next_message()
        assert message.attachments[0].name.endswith(suffix)
        assert await bot.download(message) == b"hello"


@pytest.mark.parametrize("damage", [{"aes_key": "QUFBQUFBQUFBQUFBQUFBQQ=="}, {"aes_key": "?a"}, {}])
async def test_a_damaged_file_is_refused_and_polling_goes_on(ana, bot, host, ilink, damage):
    ana.writes(item("file", media=ilink.store(b"old") | damage, file_name="a", md5="0" * 32))
    with pytest.raises(Refused, match="damaged"):
        await bot.download(await host.next_message())
    ana.says("and now?")
    assert (await host.next_message()).text == "and now?"


async def test_a_host_that_is_not_allowed_is_never_called(ana, bot, host, ilink, send):
    other = f"{ilink.elsewhere.url}/c2c"
    ana.writes(item("image", media={"full_url": f"{other}/download"}))
    with pytest.raises(Refused, match="allowed_hosts"):
        await bot.download(await host.next_message())
    ana.writes(item("image", media=ilink.store(PNG) | {"full_url": f"{other}/download"}))
    assert await bot.download(await host.next_message()) == PNG

    ilink.answer("getuploadurl", {"upload_full_url": f"{other}/upload"})
    with pytest.raises(Refused, match="allowed_hosts"):
        await send("a.txt", b"private")
    assert not ilink.calls["elsewhere"]


async def test_the_allow_list_reads_addresses_strictly(bot):
    settings = bot.channel.Settings(allowed_hosts="*.cdn.example, b.example")
    assert settings.allows("https://a.cdn.example/x") and settings.allows("https://B.example")
    for address in (
        "http://a.cdn.example/",
        "https://a.cdn.example.evil.example/",
        "https://a.cdn.example@evil.example/",
        "https://evilcdn.example/",
        "https://[",
        "",
    ):
        assert not settings.allows(address)


async def test_an_upload_is_tried_three_times_but_not_after_a_4xx(ilink, send):
    ilink.answer("upload", status=500, times=2)
    assert (await send("a.txt", b"a")).content == b"a"

    ilink.answer("upload", status=403)
    with pytest.raises(Refused, match="403"):
        await send("a.txt", b"a")
    assert ilink.calls["upload"] == 4

    ilink.drop("upload")
    with pytest.raises(TryAgain):
        await send("a.txt", b"a")
    with pytest.raises(Refused, match="empty"):
        await send("a.txt", b"")
