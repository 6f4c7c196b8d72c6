import random

import pytest

from bot.channel import Button, ChatMoved, File, Outgoing, Rate, Refused, TryAgain

pytestmark = pytest.mark.filterwarnings("error::telegram.warnings.PTBUserWarning")

BUTTONS = (Button("Approve", "a"), Button("Deny", "d"), Button("Allow for this session", "s"))


def last(telegram):
    return telegram.requests[-1][1]


def styled(params):
    units = params["text"].encode("utf-16-le")
    return [
        (e["type"], units[2 * e["offset"] : 2 * (e["offset"] + e["length"])].decode("utf-16-le"))
        for e in params.get("entities", [])
    ]


@pytest.mark.parametrize(
    ("source", "text", "styles"),
    [
        ("👋 **bold** `x`", "👋 bold x", [("bold", "bold"), ("code", "x")]),
        ("# Plan\n- a\n- b", "Plan\n• a\n• b", [("underline", "Plan"), ("bold", "Plan")]),
        ("```py\nhalf(", "half(", [("pre", "half(")]),
        ("**half", "**half", []),
        ("[site](https://a.example/x)", "site", [("text_link", "site")]),
        ("[me](tg://user?id=1) [f](a.csv)", "me (tg://user?id=1) f (a.csv)", []),
        ("![cat](https://a.example/c.png)", "cat", [("text_link", "cat")]),
        ("![](plot.png)", "plot.png", []),
        ("Use List<int> or <b>", "Use List<int> or <b>", []),
        ("<div>\nkept\n</div>", "<div>\nkept\n</div>", []),
        ("a || b || c, $x and y$", "a || b || c, $x and y$", []),
        ("2*3*4 and 2**3**4, ~5~ ~~no~~", "2*3*4 and 2**3**4, ~5~ no", [("strikethrough", "no")]),
        ("see __init__.py", "see __init__.py", []),
        ("Source\n\n[1]: https://a.b/c", "Source\n[1]: https://a.b/c", []),
        ("[Source][1]\n\n[1]: https://a.b/c", "Source", [("text_link", "Source")]),
        ("|a|b|\n|-|-|\n|1|2|", "a | b\n--+--\n1 | 2", [("pre", "a | b\n--+--\n1 | 2")]),
        ("|a|b|\n|-|-|\n|1|2|3|", "|a|b|\n|-|-|\n|1|2|3|", []),
        ("```\n```", "```\n```", []),
        (" \u200b\n", "(empty message)", []),
        ("half \ud83d **pair**", "half \ufffd pair", [("bold", "pair")]),
    ],
)
async def test_markdown_is_rendered_and_loses_no_words(telegram, channel, source, text, styles):
    await channel.send(Outgoing("7", source, markdown=True))
    assert (last(telegram)["text"], styled(last(telegram))) == (text, styles)
    assert not telegram.rejected


async def test_a_link_in_a_table_keeps_its_address(telegram, channel):
    await channel.send(Outgoing("7", "|a|\n|-|\n|[b](http://c.d)|", markdown=True))
    assert "b (http://c.d)" in last(telegram)["text"]


async def test_any_markdown_that_fits_is_taken_at_the_first_try(telegram, channel, caplog):
    inline = (
        "* ** _ ` ``` ~ ~~ [ ] ( ) ! | <a> </a> &amp; \\ # 👩‍👧 字 word $ http://a.b ](http://a.b)"
    )
    breaks = ["\n", "\n\n", " ", "\n> ", "\n- ", "\n1. ", "- [x] ", "\n|-|-|\n", "\r"]
    pieces = inline.split() + breaks
    rng = random.Random(1)
    for _ in range(400):
        source = "".join(rng.choices(pieces, k=rng.choice([2, 8, 40, 400])))
        if channel.fits(source, markdown=True):
            await channel.send(Outgoing("7", source, markdown=True))
    assert len(telegram.sent) > 300
    assert not telegram.rejected
    assert not caplog.records


async def test_plain_text_is_shown_exactly(telegram, channel):
    await channel.send(Outgoing("7", "rm **/*_a_ <b> [x](y)"))
    assert (last(telegram)["text"], styled(last(telegram))) == ("rm **/*_a_ <b> [x](y)", [])


async def test_refused_entities_fall_back_to_the_source(telegram, channel):
    telegram.fail_next("sendMessage", 400, "Bad Request: can't parse entities")
    await channel.send(Outgoing("7", "**hi**", markdown=True))
    assert [sent.text for sent in telegram.sent] == ["**hi**"]


async def test_fits_measures_what_telegram_would_get(channel):
    wide_table = f"|{'a' * 500}|b|\n|-|-|\n" + "|c|d|\n" * 20
    assert channel.fits("a" * 4096, True)
    assert not channel.fits("a" * 4097, False)
    assert channel.fits("👋" * 2048, False)
    assert not channel.fits("👋" * 2049, False)
    assert channel.fits("`a` " * 100, True)
    assert not channel.fits("`a` " * 101, True)
    assert channel.fits(wide_table, False)
    assert not channel.fits(wide_table, True)


async def test_an_edit_replaces_text_and_buttons_and_never_previews_links(telegram, channel):
    receipt = await channel.send(Outgoing("7", "Open https://a.b?", buttons=BUTTONS, reply_to="99"))
    assert [len(row) for row in last(telegram)["reply_markup"]["inline_keyboard"]] == [2, 1]
    assert last(telegram)["reply_parameters"]["allow_sending_without_reply"]

    outcome = Outgoing("7", "Opened https://a.b", replaces=receipt.message_id)
    assert await channel.send(outcome) == await channel.send(outcome) == receipt
    (shown,) = telegram.messages.values()
    assert (shown["text"], shown.get("reply_markup")) == ("Opened https://a.b", None)
    assert all(params["link_preview_options"]["is_disabled"] for _, params in telegram.requests)


async def test_a_reply_outlives_its_preview_and_its_topic(telegram, channel):
    await channel.send(Outgoing("-5", "Done", replaces="404", thread="9"))
    assert [(sent.method, sent.text) for sent in telegram.sent] == [("sendMessage", "Done")]


async def test_replies_and_typing_stay_in_their_topic(telegram, channel):
    telegram.send_user_message(-5, "/new", message_thread_id=9, is_topic_message=True)
    await channel.typing("-5", "9")
    await channel.send(Outgoing("-5", "Done", thread="9"))
    threads = [(method, params["message_thread_id"]) for method, params in telegram.requests]
    assert threads == [("sendchataction", 9), ("sendmessage", 9)]


@pytest.mark.parametrize(
    ("streaming", "chat", "methods"),
    [
        ("edit", "7", ["sendMessage", "editMessageText", "editMessageText"]),
        ("draft", "7", ["sendMessageDraft", "sendMessageDraft", "sendMessage"]),
        ("draft", "-5", ["sendMessage", "editMessageText", "editMessageText"]),
        ("off", "7", ["sendMessage"]),
    ],
)
async def test_streaming_leaves_one_message(telegram, new_channel, streaming, chat, methods):
    channel, shown = new_channel(streaming=streaming), ""
    for text in (" ", "**One", "**One** two", "x" * 5000):
        message = Outgoing(chat, text, markdown=True, replaces=shown)
        shown = await channel.preview(message, private=chat == "7")
    await channel.send(Outgoing(chat, "**One** two three", markdown=True, replaces=shown))
    assert [sent.method for sent in telegram.sent] == methods
    assert [message["text"] for message in telegram.messages.values()] == ["One two three"]


@pytest.fixture
def send_file(channel, tmp_path):
    async def send(name, content, text=""):
        (tmp_path / "copy").write_bytes(content)
        await channel.send(Outgoing("7", text, True, file=File(name, str(tmp_path / "copy"))))

    return send


async def test_a_file_keeps_its_bytes_name_and_caption(telegram, send_file):
    content = random.Random(1).randbytes(300_000)
    await send_file("销售 (1).csv", content, "**Sales**")
    (message,) = telegram.messages.values()
    assert telegram.files[message["document"]["file_id"]] == content
    assert (message["document"]["file_name"], message["caption"]) == ("销售 (1).csv", "Sales")


async def test_a_file_name_cannot_break_the_upload(telegram, send_file):
    await send_file('a"\r\nb.txt', b"1")
    assert last(telegram)["file_name"] == "a___b.txt"


async def test_a_long_caption_follows_its_file(telegram, send_file):
    await send_file("a.txt", b"1", "x" * 1025)
    assert [sent.text for sent in telegram.sent] == ["", "x" * 1025]


async def test_files_that_telegram_cannot_carry_are_explained(telegram, channel, send_file):
    await send_file("a.txt", b"")
    assert "a.txt is empty" in telegram.sent[-1].text
    telegram.max_upload = 1
    with pytest.raises(Refused, match="Too Large"):
        await send_file("a.txt", b"12")
    with pytest.raises(Refused, match="Cannot read gone"):
        await channel.send(Outgoing("7", file=File("gone", "missing")))


async def test_a_flood_says_how_long_to_wait(telegram, channel):
    telegram.flood_limits = True
    with pytest.raises(TryAgain) as caught:
        for _ in range(100):
            await channel.send(Outgoing("7", "hi"))
    assert 1 <= caught.value.wait <= 3


async def test_passing_faults_get_one_attempt(telegram, new_channel):
    channel = new_channel(timeout=0.5)
    telegram.drop_next("sendMessage")
    telegram.stall_next("sendMessage")
    telegram.fail_next("sendMessage", 502, "Bad Gateway")
    telegram.fail_next("sendMessage", 401, "Unauthorized")
    for _ in range(4):
        with pytest.raises(TryAgain):
            await channel.send(Outgoing("7", "hi"))
    assert not telegram.sent


async def test_lasting_faults_say_what_happened(telegram, channel):
    telegram.block(7)
    with pytest.raises(Refused, match="blocked by the user"):
        await channel.send(Outgoing("7", "hi"))
    with pytest.raises(Refused, match="ids are numbers"):
        await channel.send(Outgoing("ana", "hi"))
    telegram.migrate(-5, -1005)
    with pytest.raises(ChatMoved) as caught:
        await channel.send(Outgoing("-5", "hi"))
    assert caught.value.new_chat == "-1005"


async def test_zero_sends_per_second_turns_all_pacing_off(channel, new_channel):
    assert channel.limits.overall == (Rate(30, 1),)
    assert Rate(20, 60) in channel.limits.per_group
    unpaced = new_channel(sends_per_second=0).limits
    assert unpaced.overall == unpaced.per_private_chat == unpaced.per_group == ()
