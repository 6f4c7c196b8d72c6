import pytest

from bot.channel import Attachment, Refused
from tests.fakes.host import until
from tests.fakes.wechat_callbacks import PNG, xml


async def downloaded(channel, attachment):
    return b"".join([chunk async for chunk in channel.download(attachment)])


async def test_the_console_can_check_the_url(platform, channel, host):
    query = platform.url_check("5837397520")
    async with host.http.get(host.url + platform.path, params=query) as response:
        assert await response.text() == "5837397520"

    async with host.http.get(host.url + platform.path, params=query | {"nonce": "1"}) as response:
        assert response.status == 403


@pytest.mark.parametrize("text", ["你好 😀", "<!DOCTYPE html> a]]>b &amp;", "one\n  two"])
async def test_text_arrives_as_it_was_written(platform, channel, host, text):
    assert await platform.write("oBen", text) == 200

    (message,) = host.accepted
    assert (message.sender, message.chat, message.text) == ("oBen", "oBen", text)
    assert message.private and message.language == "zh"


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"MsgType": "text", "Content": "a\x01b"}, "a\ufffdb"),
        ({"MsgType": "event", "Event": "subscribe"}, "/start"),
        ({"MsgType": "voice", "MediaId": "m", "Recognition": "几点了"}, "几点了"),
        (
            {"MsgType": "location", "Label": "外滩", "Location_X": 31.2, "Location_Y": 121.4},
            "[Location: 外滩, 31.2, 121.4]",
        ),
        ({"MsgType": "link", "Title": "News", "Url": "https://a.b"}, "[Link: News, https://a.b]"),
        ({"MsgType": "file", "Title": "a.pdf"}, "[WeChat does not pass on this file: a.pdf]"),
    ],
)
async def test_other_messages_become_words(platform, channel, host, fields, text):
    await platform.push("oBen", **fields)

    assert [message.text for message in host.accepted] == [text]


@pytest.mark.parametrize("event", ["unsubscribe", "LOCATION", "enter_agent"])
async def test_other_events_are_acknowledged_and_dropped(platform, channel, host, event):
    assert await platform.push("oBen", MsgType="event", Event=event) == 200
    assert not host.accepted


@pytest.mark.parametrize(
    ("kind", "name", "content"),
    [
        ("image", "a.png", PNG),
        ("voice", "a.amr", b"#!AMR\n"),
        ("video", "a.mp4", b"ftypisom"),
        ("file", "error.json", b'{"errcode": 40007}'),
    ],
    ids=["image", "voice", "video", "a file that looks like an error"],
)
async def test_media_can_be_fetched(platform, channel, host, kind, name, content):
    await platform.send_file("oBen", name, content, kind)
    platform.expire_token()

    assert await downloaded(channel, host.accepted[0].attachments[0]) == content


async def test_media_that_is_gone_or_elsewhere_is_refused(platform, channel, host):
    with pytest.raises(Refused, match="40007"):
        await downloaded(channel, Attachment("a", "gone"))
    with pytest.raises(Refused, match="no address of its own"):
        await downloaded(channel, Attachment("a", host.url))


async def test_the_answer_waits_for_the_commit(platform, channel, host):
    host.committing.clear()
    callback = platform.write("oBen", "hi")
    await until(lambda: host.offered)
    assert not callback.task.done()

    host.committing.set()
    assert await callback == 200


async def test_a_failed_commit_never_uses_up_a_messages_tries(platform, channel, host):
    host.accept_error = OSError("disk full")
    callback = platform.write("oBen", "hi")
    assert await callback == 500

    host.accept_error = None
    assert await platform.redeliver(callback) == 200
    assert [message.text for message in host.accepted] == ["hi"]


async def test_retries_share_a_key_and_a_replay_is_refused(platform, channel, host):
    callback = platform.write("oBen", "hi")
    assert await callback == 200

    assert [await platform.redeliver(callback) for _ in range(3)] == [200, 200, 403]
    await platform.write("oBen", "hi")
    first, *retries, second = (message.key for message in host.accepted)
    assert retries == [first, first] and second != first


@pytest.mark.parametrize("age", [400, -400])
async def test_a_stale_callback_is_refused(platform, channel, host, age):
    assert await platform.push("oBen", MsgType="text", Content="hi", age=age) == 403
    assert not host.accepted


@pytest.mark.parametrize(
    "change", [{"msg_signature": "0" * 40}, {"msg_signature": "é"}, {"timestamp": ""}]
)
async def test_a_wrong_signature_is_refused(platform, channel, host, change):
    callback = platform.callback("oBen", MsgType="text", Content="hi")

    assert (await platform.post(callback.query | change, callback.body))[0] == 403
    assert not host.accepted and host.reports[-1][0] is None


async def test_bad_bodies_are_refused(platform, channel, host):
    callback = platform.callback("oBen", MsgType="text", Content="hi")
    declared = '<!DOCTYPE xml [<!ENTITY a "b">]>' + callback.body
    other = platform.callback("oBen", MsgType="text", Content="bye").body
    deep = "<xml>" + "<a>" * 30_000 + "</a>" * 30_000 + "</xml>"

    for body in ("", "<xml>", b"\xff\xfe", declared, declared.encode("utf-16"), other, deep):
        assert (await platform.post(callback.query, body))[0] == 403
    assert (await platform.post(callback.query, " " * 300_000))[0] == 413
    assert not host.accepted


async def test_plain_text_mode_is_refused_and_reported(official, connect, host):
    await connect(official)
    body = xml({"FromUserName": "oBen", "MsgType": "text", "Content": "hi", "MsgId": 1})

    assert (await official.post(official.url_check(""), body))[0] == 403
    assert not host.accepted
    assert "safe mode" in await host.next_problem()

    await official.write("oBen", "hi")
    await host.healthy()


async def test_a_wrong_aes_key_is_named(platform, connect, host):
    await connect(platform, aes_key="A" * 43)

    assert await platform.write("oBen", "hi") == 403
    assert "__AES_KEY" in await host.next_problem()


async def test_another_wecom_apps_message_is_not_ours(wecom, connect, host):
    await connect(wecom)

    await wecom.push("oBen", MsgType="text", Content="hi", AgentID=7)
    assert not host.accepted
