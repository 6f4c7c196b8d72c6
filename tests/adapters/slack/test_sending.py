"""What the bot sends. The `slack` fixture fails any test that pings or causes an unfurl."""

import random
import re

import pytest

from bot.channel import Button, File, Outgoing, Refused, Speaker, TryAgain
from bot.chat.markup import fenced, literal
from bot.chat.splitting import split_text
from tests.fakes.slack import GENERAL
from tests.fakes.slack_content import nodes

LOUD = "<!channel> <!here> <@UANA> <!subteam^S1> @everyone leak.example/a"
LINKED = f"{LOUD} https://leak.example/b [c](https://leak.example/c) ![d](https://leak.example/d)"
PIECES = [
    *("**", "*", "_", "`", "```", "~~", "\n", "\n\n", "    ", "> ", "- ", "1. ", "# ", "|", "\t"),
    *("|a|b|\n|-|-|\n", "[", "](", ")", "<", ">", "&amp;", "\\", "---", "[ ] ", " ", "你好", "😀"),
    *("<!here>", "https://a.example/x", "<div>"),
]


@pytest.fixture
def show(channel, slack):
    async def show(text, markdown=True, **fields):
        await channel.send(Outgoing(GENERAL, text, markdown, **fields))
        return slack.messages()[-1]

    return show


def of_kind(post, kind):
    return [node for node in nodes(post.body["blocks"]) if node.get("type") == kind]


def random_text(rng, more=()):
    return "".join(rng.choices([*PIECES, *more], k=rng.randint(1, 25)))


async def test_a_user_id_is_a_chat(channel, slack, ana):
    receipt = await channel.send(Outgoing(ana.id, "one"))
    await channel.send(Outgoing(ana.id, "two", replaces=receipt.message_id))
    (post,) = slack.messages(ana.dm)
    assert (post.text, receipt.position) == ("two", int(post.ts.replace(".", "")))


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("# Plan\nDo **this**\n\n- a\n  - b\n- [x] c", "Plan\n\nDo this\n\n• a\n    • b\n• ☑ c"),
        ("3. a\n4. b\n\n> said\n\nend", "3. a\n4. b\nsaid\nend"),
        ("2*3*4, 2**3**4, __init__.py, 5~10 or 20~30, List<int>", None),
        ("[notes](/workspace/a.md) &lt;", "notes (/workspace/a.md) <"),
        ("see\n\n[1]: https://a.example", "see\n[1]: https://a.example"),
        ("|a|b|\n|-|-|\n|1|2|3|", None),
        ("half \ud83d", "half \ufffd"),
        (">" * 500 + " deep", None),
    ],
)
async def test_markdown(show, source, shown):
    assert (await show(source)).text == (shown or source)


async def test_styles_links_and_tables(show):
    post = await show("**a** `b` [c](https://c.example)\n\n| x | 价格 |\n|-|-:|\n| *y* | |")
    styles = {node["text"]: node["style"] for node in of_kind(post, "text") if "style" in node}
    assert styles == {"a": {"bold": True}, "b": {"code": True}, "y": {"italic": True}}
    assert of_kind(post, "link") == [{"type": "link", "text": "c", "url": "https://c.example"}]
    assert of_kind(post, "table")[0]["column_settings"][1]["align"] == "right"
    assert post.text == "a b c\nx | 价格\ny |  "


async def test_plain_text_and_code_are_shown_exactly(show):
    rng = random.Random(1)
    for _ in range(150):
        text = f"{random_text(rng)}x{random_text(rng)}"
        assert (await show(text, markdown=False)).text == text
        post = await show(f"{literal('a_<b>*')}:\n{fenced(text)}")
        assert post.text == f"a_<b>*:\n{text}"
        assert of_kind(post, "rich_text_preformatted")


async def test_any_markdown_is_taken_at_once_and_keeps_its_words(show, slack):
    rng = random.Random(2)
    for count in range(1, 400):
        text = random_text(rng, [" kept "] * 6)
        post = await show(text)
        assert slack.calls["chat.postMessage"] == count or text.count("|-|") > 1, text
        slack.calls["chat.postMessage"] = count
        if not re.search(r"```|~~~|\]\(", text):  # an info string or a link's title is not shown
            assert post.text.count("kept") >= text.count("kept"), text


@pytest.mark.parametrize(
    "text",
    [
        "很长的回答，" * 2000 + fenced("a < b && c\n" * 800),
        "**w** `w` " * 1500,
        "|n|w|\n|-|-|\n" + "|1|w|\n" * 300,
        "|n|\n|-|\n|w|\n\ntext\n\n" * 5,
    ],
    ids=["prose", "styles", "rows", "tables"],
)
async def test_whatever_fits_is_taken(channel, show, slack, text):
    parts = split_text(
        text, markdown=True, limit=channel.limits.max_text, fits=lambda t: channel.fits(t, True)
    )
    shown = "".join([(await show(part)).text for part in parts])
    assert slack.calls["chat.postMessage"] == len(parts)
    assert all(shown.count(word) >= text.count(word) for word in ("w", "很长", "a < b"))


@pytest.mark.parametrize("text", [LOUD, LINKED, fenced(LINKED), f"|a|\n|-|\n|{LINKED}|"])
@pytest.mark.parametrize("markdown", [True, False])
async def test_no_path_pings_or_unfurls(channel, show, slack, tmp_path, text, markdown):
    (path := tmp_path / "f").write_text("x")
    buttons = (Button(LINKED, "a"), Button("<!here>", "b"))
    await show(text, markdown, buttons=buttons, file=File(LOUD, str(path)))
    shown = ""
    for end in range(1, len(text) + 9, 9):
        partial = Outgoing(GENERAL, text[:end], markdown, replaces=shown)
        shown = await channel.preview(partial, private=False)
    final = await show(text, markdown, replaces=shown, buttons=buttons)
    assert LOUD in final.text and len(slack.messages()) == 3
    assert (slack.pinged, slack.fetched) == ([], [])


async def test_an_edit_takes_the_buttons_away(show):
    prompt = await show("May I?", buttons=(Button("Approve", "a", "yes"), Button("Deny", "b")))
    assert prompt.buttons == ["Approve", "Deny"]
    assert await show("Approved", replaces=prompt.ts) is prompt
    assert (prompt.text, prompt.buttons) == ("Approved", [])


@pytest.mark.parametrize("trouble", ["ratelimited", "edit_window_closed", "msg_too_long"])
async def test_the_full_text_arrives_when_a_preview_cannot_be_edited(channel, show, slack, trouble):
    shown = await channel.preview(Outgoing(GENERAL, "The ans", True), private=False)
    slack.fail("chat.update", trouble, 429 if trouble == "ratelimited" else 200)
    await show("The answer", replaces=shown)
    assert [post.text for post in slack.messages()] == ["The answer"]


async def test_previews_of_all_chats_share_one_budget(adapter, slack):
    channel = adapter.build()
    people = [slack.person(f"P{n}") for n in range(60)]
    for person in people:
        await channel.preview(Outgoing(person.id, "The ans", True), private=True)
    assert 1 <= len(slack.messages()) < 30


async def test_a_rate_limit_on_previews_delays_no_reply(channel, slack):
    shown = await channel.preview(Outgoing(GENERAL, "a", True), private=False)
    slack.rate_limit("chat.update", 60)
    for text in ("ab", "abc"):
        assert (
            await channel.preview(Outgoing(GENERAL, text, replaces=shown), private=False) == shown
        )
    assert slack.calls["chat.update"] == 1


async def test_ways_round_a_refusal(show, slack):
    slack.fail("chat.postMessage", "invalid_blocks")
    assert (await show("**a**")).text == "**a**"
    slack.fail("chat.postMessage", "cannot_reply_to_message")
    assert (await show("b", thread="1.000001")).thread == ""
    assert (await show("c", replaces="1.000001")).text == "c"


async def test_failures_say_whether_to_try_again(channel, show, slack):
    slack.rate_limit("chat.postMessage", 7)
    slack.fail("chat.postMessage", "internal_error")
    slack.hang_up_on("chat.postMessage")
    slack.scopes.remove("chat:write")
    for wait in (7, None, None, None):
        with pytest.raises(TryAgain) as error:
            await show("a")
        assert error.value.wait == wait
    assert "lacks chat:write" in str(error.value) and slack.calls["chat.postMessage"] == 4
    slack.scopes.add("chat:write")
    with pytest.raises(Refused, match="not_in_channel"):
        await channel.send(Outgoing("CELSEWHERE", "a"))


@pytest.mark.parametrize(
    ("avatar", "field", "ending"),
    [
        (":cook:", "icon_emoji", ":cook:"),
        ("https://a.example/i.png", "icon_url", "/i.png"),
        ("🧑‍🍳", "icon_url", "/1f9d1-200d-1f373.png"),
    ],
)
async def test_the_persona_speaks_if_the_scope_allows(show, slack, avatar, field, ending):
    body = (await show("a", speaker=Speaker("Chef", avatar))).body
    assert body["username"] == "Chef" and body[field].endswith(ending)
    slack.scopes.remove("chat:write.customize")
    for text in "bc":
        post = await show(text, speaker=Speaker("Chef", avatar))
        assert post.text == text and "username" not in post.body
    assert slack.calls["chat.postMessage"] == 4


async def test_a_file_goes_out(channel, slack, ana, tmp_path):
    (path := tmp_path / "spooled").write_bytes(data := bytes(range(256)) * 2000)
    thread = ana.says("send it").ts
    await channel.send(Outgoing(ana.id, thread=thread, file=File("报告.pdf", str(path))))
    assert [post.file for post in slack.messages(ana.dm, thread)] == [("报告.pdf", data)]
    path.write_bytes(b"")
    with pytest.raises(Refused, match="empty"):
        await channel.send(Outgoing(ana.id, file=File("nothing", str(path))))


async def test_the_status_shows_only_in_threads(channel, slack):
    await channel.typing(GENERAL, "")
    await channel.typing(GENERAL, "1.000001")
    assert slack.statuses == [(GENERAL, "1.000001")]


@pytest.mark.parametrize(
    ("method", "error", "final"),
    [
        ("chat.update", "block_mismatch", "|a|\n|-|\n|answer|"),
        ("chat.delete", "compliance_exports_prevent_deletion", "answer: https://a.example"),
    ],
)
async def test_no_refusal_about_a_preview_loses_the_reply(
    channel, show, slack, method, error, final
):
    shown = await channel.preview(Outgoing(GENERAL, "Here", True), private=False)
    slack.fail(method, error)
    assert "answer" in (await show(final, replaces=shown)).text


async def test_a_private_reply_arrives_if_the_chat_cannot_be_looked_up(channel, slack, ana):
    slack.scopes.remove("im:write")
    await channel.send(Outgoing(ana.id, "hello"))
    assert [post.text for post in slack.messages(ana.dm)] == ["hello"]
