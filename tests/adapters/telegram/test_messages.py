import pytest

from bot.channel import Button, Outgoing, Refused
from tests.fakes.host import until
from tests.rig.telegram import BOT_USER

pytestmark = pytest.mark.usefixtures("running")

GROUP = -100
FROM_BOT = {"message_id": 1, "chat": {"id": GROUP, "type": "group"}, "from": BOT_USER, "text": "Hi"}


@pytest.fixture
def heard(telegram, host):
    """All that the host was given, once every update is acknowledged."""

    async def wait():
        await until(lambda: not telegram.unconfirmed)
        return host.accepted

    return wait


async def test_a_private_message_and_its_reply_are_ordered(telegram, host, channel):
    sent = telegram.send_user_message(7, "你好 👋")
    message = await host.next_message()
    receipt = await channel.send(Outgoing(message.chat, "Hello"))
    assert (message.sender, message.chat, message.private) == ("7", "7", True)
    assert (message.text, message.sender_name) == ("你好 👋", "User")
    assert message.position == sent["message_id"] < receipt.position == int(receipt.message_id)


@pytest.mark.parametrize(
    ("text", "fields", "expected"),
    [
        ("lunch?", {}, None),
        ("ask @rig_bot_two", {}, None),
        ("/help@other_bot", {}, None),
        ("/help@other_bot", {"reply_to_message": FROM_BOT}, None),
        ("/etc/hosts is odd", {}, None),
        ("/new", {"forward_origin": {"sender_user_name": "Ana"}}, None),
        ("/help", {}, "/help"),
        ("/sh@RIG_bot ls  -l", {}, "/sh ls  -l"),
        ("@rig_bot, hello", {}, "hello"),
        ("@rig_bot /new", {}, "/new"),
        ("👋👋 @Rig_Bot hello @ana", {}, "👋👋 hello @ana"),
        ("@rig_bot", {}, "[Mentioned you]"),
        ("thanks", {"reply_to_message": FROM_BOT}, "thanks"),
        ("thanks", {"reply_to_message": FROM_BOT | {"forum_topic_created": {"name": "A"}}}, None),
        ("/help", {"sender_chat": {"id": GROUP, "type": "supergroup"}}, None),
        ("/help", {"from": {"id": 777000, "is_bot": False}}, None),
        ("/help", {"from": {"id": 5, "is_bot": True}}, None),
    ],
)
async def test_in_a_group_only_people_who_call_the_bot_are_heard(
    telegram, heard, text, fields, expected
):
    telegram.send_user_message(GROUP, text, user_id=7, **fields)
    messages = [(each.text, each.sender, each.private) for each in await heard()]
    assert messages == ([(expected, "7", False)] if expected else [])


async def test_only_real_topics_are_threads(telegram, heard):
    telegram.send_user_message(GROUP, "/new", message_thread_id=5)
    telegram.send_user_message(GROUP, "/new", message_thread_id=6, is_topic_message=True)
    assert [message.thread for message in await heard()] == ["", "6"]


async def test_edits_and_notices_start_nothing(telegram, heard):
    original = telegram.send_user_message(7, "helo")
    telegram.push_update({"edited_message": original | {"text": "hello"}})
    telegram.send_user_message(7, "", pinned_message=original)
    telegram.send_user_message(7, "", forum_topic_created={"name": "Plans"})
    assert [message.text for message in await heard()] == ["helo"]


async def test_a_group_that_becomes_a_supergroup_moves(telegram, host, heard):
    telegram.migrate(-5, -1001234567890123)
    assert await heard() == []
    assert set(host.moves) == {("-5", "-1001234567890123")}


@pytest.mark.parametrize(
    ("text", "fields", "expected"),
    [
        ("", {"sticker": {"emoji": "🎉"}}, "[Sticker: 🎉]"),
        ("", {"location": {"latitude": 0, "longitude": 9.5}}, "[Location: 0, 9.5]"),
        ("", {"contact": {"first_name": "Ana", "phone_number": "+1"}}, "[Contact: Ana, +1]"),
        ("", {"poll": {"question": "Tea?", "options": [{"text": "Yes"}]}}, "[Poll: Tea?, Yes]"),
        ("", {"dice": {"emoji": "🎲", "value": 4}}, "[Dice: 🎲, 4]"),
        ("", {"hologram": {}}, "[A kind of message the bot cannot read]"),
        ("/new", {"forward_origin": {"sender_user_name": "Ana"}}, "[Forwarded from Ana]\n/new"),
        (
            "👋 this one",
            {"entities": [{"type": "text_link", "offset": 3, "length": 4, "url": "https://a.b"}]},
            "👋 this (https://a.b) one",
        ),
    ],
)
async def test_other_content_arrives_as_text(telegram, host, text, fields, expected):
    telegram.send_user_message(7, text, **fields)
    assert (await host.next_message()).text == expected


async def test_a_quote_is_the_chosen_part_or_the_whole_message(telegram, heard):
    telegram.send_user_message(7, "why?", reply_to_message=FROM_BOT)
    telegram.send_user_message(7, "why?", reply_to_message=FROM_BOT, quote={"text": "H"})
    assert [message.quote for message in await heard()] == ["Hi", "H"]


async def test_a_document_arrives_byte_for_byte(telegram, host, channel):
    content = bytes(range(256)) * 4096
    telegram.send_user_document(7, "销售.csv", content, "sum it")
    message = await host.next_message()
    (file,) = message.attachments
    assert (message.text, file.name, file.size) == ("sum it", "销售.csv", len(content))
    assert b"".join([chunk async for chunk in channel.download(file)]) == content

    telegram.max_download = 10
    with pytest.raises(Refused, match="too big"):
        await anext(channel.download(file))


async def test_media_without_a_name_gets_one(telegram, heard):
    sizes = [{"file_id": "large", "width": 900}, {"file_id": "small", "width": 90}]
    telegram.send_user_message(7, "", photo=sizes)
    for kind in ("voice", "audio", "video", "video_note"):
        telegram.send_user_message(7, "", **{kind: {"file_id": kind}})
    telegram.send_user_message(7, "", document={"file_id": "d", "mime_type": "application/pdf"})
    files = [message.attachments[0] for message in await heard()]
    assert files[0].ref == "large"
    assert " ".join(file.name for file in files) == (
        "photo_1.jpg voice_2.ogg audio_3.mp3 video_4.mp4 video_note_5.mp4 document_6.pdf"
    )


async def test_in_a_group_one_caption_brings_the_whole_album(telegram, heard):
    telegram.send_user_document(GROUP, "not ours", b"0", media_group_id="other")
    telegram.send_user_document(GROUP, "a", b"1", media_group_id="album")
    assert await heard() == []
    telegram.send_user_document(GROUP, "b", b"2", "@rig_bot compare", media_group_id="album")
    telegram.send_user_document(GROUP, "c", b"3", media_group_id="album")
    items = [(each.attachments[0].name, each.album) for each in await heard()]
    assert items == [("a", "album"), ("b", "album"), ("c", "album")]


async def test_in_a_group_a_reply_brings_the_file_it_answers(telegram, host):
    posted = telegram.send_user_document(GROUP, "sales.csv", b"1")
    telegram.send_user_message(GROUP, "@rig_bot sum this", reply_to_message=posted)
    message = await host.next_message()
    assert (message.quote, message.attachments[0].name) == ("[File: sales.csv]", "sales.csv")


async def test_a_press_is_answered_and_a_late_answer_is_no_error(telegram, host, channel):
    receipt = await channel.send(Outgoing(str(GROUP), "Delete?", buttons=(Button("Approve", "a"),)))
    query = telegram.press_button(telegram.sent[-1], "Approve", user_id=7)
    press = await host.next_message()
    assert (press.sender, press.chat, press.private) == ("7", str(GROUP), False)
    assert (press.press.data, press.message_id) == ("a", receipt.message_id)
    await channel.acknowledge(press, "No. " * 100, accepted=False)
    assert len(telegram.press_answers[query]) == 200

    late = telegram.press_button(telegram.sent[-1], "Approve", user_id=7)
    telegram.expire_presses()
    await channel.acknowledge(await host.next_message(), "Approved", accepted=True)
    assert late not in telegram.press_answers


async def test_a_press_needs_no_message(telegram, host):
    telegram.push_update({"callback_query": {"id": "q", "from": {"id": 7}, "data": "a"}})
    press = await host.next_message()
    assert (press.chat, press.message_id, press.press.data) == ("7", "", "a")
