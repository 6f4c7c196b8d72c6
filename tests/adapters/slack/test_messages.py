"""What people write, and what the bot is given."""

import pytest

from bot.channel import Button, Outgoing, Refused
from tests.fakes.host import until
from tests.fakes.slack import GENERAL
from tests.rig.server import LoopbackServer

pytestmark = pytest.mark.usefixtures("running")


async def read(channel, attachment):
    return b"".join([chunk async for chunk in channel.download(attachment)])


async def test_a_direct_message(ana, host):
    said = ana.says("is 1 < 2 && 3 > 2? &lt;")
    message = await host.next_message()
    assert message.text == "is 1 < 2 && 3 > 2? &lt;"
    assert (message.sender, message.chat, message.sender_name) == (ana.id, ana.id, "Ana")
    assert (message.private, message.thread, message.language) == (True, "", "en-us")
    assert message.position == int(said.ts.replace(".", ""))


async def test_messages_keep_their_order_and_cost_one_look_up(ana, adapter, slack):
    texts = [f"part {n}" for n in range(30)]
    said = [ana.says(text) for text in texts]
    await until(lambda: all(one.acknowledged for one in said))
    assert adapter.heard == texts
    assert slack.calls["users.info"] == 1


async def test_a_failed_look_up_loses_nothing(ana, host, slack):
    slack.rate_limit("users.info")
    ana.says("hello")
    message = await host.next_message()
    assert (message.text, message.sender_name) == ("hello", "")


@pytest.mark.parametrize("mention_first", [False, True])
async def test_both_events_of_a_mention_are_one_message(ana, host, slack, mention_first):
    slack.mention_comes_first = mention_first
    said = ana.mentions("hello")
    await until(lambda: said.acknowledged)
    first, second = host.accepted
    assert first == second
    assert (first.text, first.chat, first.private, first.thread) == (
        "hello",
        GENERAL,
        False,
        said.ts,
    )


async def test_only_whoever_called_the_bot_can_follow_up_unmentioned(ana, ben, adapter):
    ana.says("not for the bot", GENERAL)
    thread = ana.mentions("plan a trip").ts
    ben.says("nice", GENERAL, thread)
    ana.writes(f"<@{ben.id}> are you coming?", GENERAL, thread)
    ana.writes(f"add <@{ben.id}> too", GENERAL, thread)
    await until(lambda: len(adapter.heard) == 2 and not adapter.slack.events.unacknowledged)
    await adapter.stop()
    await adapter.start()
    ana.says("and a hotel", GENERAL, thread)
    await until(lambda: len(adapter.heard) == 3)
    assert adapter.heard == ["plan a trip", "add @Ben too", "and a hotel"]


async def test_a_thread_is_forgotten_after_a_quiet_week(ana, adapter, host):
    thread = ana.says("long ago", GENERAL).ts
    await adapter.stop()
    host.state[key := f"thread:{GENERAL}:{thread}:{ana.id}"] = "1 2"
    await adapter.start()
    said = ana.says("still there?", GENERAL, thread)
    await until(lambda: said.acknowledged)
    assert not adapter.heard and key not in host.state


async def test_joining_a_thread_quotes_its_opening(ana, ben, host):
    thread = ben.says("The build is red", GENERAL).ts
    ana.mentions("why?", thread=thread)
    message = await host.next_message()
    assert (message.quote, message.thread) == ("The build is red", thread)


async def test_a_shared_message_is_a_quote_and_never_a_command(ana, host):
    ana.says("", attachments=[{"is_share": True, "text": "!new"}, {"text": "a link preview"}])
    message = await host.next_message()
    assert (message.text, message.quote) == ("[A message without text]", "!new")


async def test_bots_edits_and_notices_are_acknowledged_and_ignored(ana, host, slack, running):
    await running.send(Outgoing(ana.id, "the bot's own"))
    ana.says("from an app", bot_id="B2")
    ana.says("joined", subtype="channel_join")
    ana.says("edited", subtype="message_changed")
    ana.says("odd", files=7)
    slack.raise_event({"type": "reaction_added", "user": ana.id})
    await until(lambda: not slack.events.unacknowledged)
    assert host.accepted == []


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("!new", "/new"),
        ("<@UBOT>: !mode safe", "/mode safe"),
        (" /new", "/new"),
        ("/greenroom mode safe", "/mode safe"),
        ("!!! wow", "!!! wow"),
        ("!sh curl <http://a.example|a.example> &gt; x", "/sh curl a.example > x"),
        ("<https://a.example/?a=1&amp;b=2>", "https://a.example/?a=1&b=2"),
        ("<https://a.example|this>, <mailto:a@b.c|a@b.c>", "this (https://a.example), a@b.c"),
        ("<!here> see <#C1|news>", "@here see #news"),
        ("<@UBOT>", "[Mentioned you]"),
    ],
)
async def test_text_arrives_as_it_was_typed(ana, host, markup, text):
    ana.writes(markup)
    assert (await host.next_message()).text == text


@pytest.mark.parametrize(
    ("where", "typed", "text", "chat", "is_told"),
    [
        ("", "", "/help", "UANA", False),
        (GENERAL, "sh ls > x", "/sh ls > x", GENERAL, False),
        ("CELSEWHERE", "status", "/status", "UANA", True),
        ("DTWOPEOPLE", "/status", "/status", "UANA", True),
    ],
)
async def test_the_slash_command(ana, host, where, typed, text, chat, is_told):
    delivery = ana.runs(typed, where)
    await until(lambda: delivery.acknowledged)
    (message,) = host.accepted
    assert (message.text, message.chat, message.private) == (text, chat, chat == ana.id)
    assert ("direct messages" in delivery.answer) == is_told


async def test_a_press_and_its_refusal(ana, ben, host, slack, running):
    thread = ana.says("topic", GENERAL).ts
    buttons = (Button("Approve", "a:yes", "yes"), Button("Deny", "a:no", "no"))
    receipt = await running.send(Outgoing(GENERAL, "May I?", thread=thread, buttons=buttons))
    ben.presses("Deny", slack.messages()[0])
    press = await host.next_message()
    assert (press.press.data, press.sender, press.chat) == ("a:no", ben.id, GENERAL)
    assert (press.thread, press.message_id) == (thread, receipt.message_id)
    await running.acknowledge(press, "Only <!here> can.", accepted=False)
    assert [(w.only_for, w.thread) for w in slack.whispers] == [(ben.id, thread)]


async def test_a_prompt_with_replies_still_belongs_to_the_top_level(ana, host, slack, running):
    receipt = await running.send(Outgoing(ana.id, "May I?", buttons=(Button("Approve", "a"),)))
    ana.says("hm", thread=receipt.message_id)
    assert (await host.next_message()).thread == receipt.message_id
    ana.presses("Approve", slack.messages()[0])
    press = await host.next_message()
    assert (press.chat, press.thread) == (ana.id, "")


@pytest.mark.parametrize("kind", ["image/png", "text/html"])
async def test_a_file_comes_in(ana, host, running, kind):
    ana.sends("a.bin", b"<html>\xff" * 50_000, "look", mimetype=kind)
    (attachment,) = (await host.next_message()).attachments
    assert (attachment.name, attachment.size, attachment.media_type) == ("a.bin", 350_000, kind)
    assert await read(running, attachment) == b"<html>\xff" * 50_000


@pytest.mark.parametrize("kind", ["image/png", "text/html"])
async def test_a_login_page_is_not_a_file(ana, host, slack, running, kind):
    ana.sends("cat", b"data", mimetype=kind)
    (attachment,) = (await host.next_message()).attachments
    slack.serves_login_page = True
    with pytest.raises(Refused, match="files:read"):
        await read(running, attachment)
    slack.scopes.remove("files:read")
    with pytest.raises(Refused, match="lacks files:read"):
        await read(running, attachment)


async def test_the_token_goes_to_no_other_host(ana, host, running):
    requests, elsewhere = [], LoopbackServer()

    async def note(request):
        requests.append(request)

    elsewhere.app.router.add_get("/doc", note)
    await elsewhere.start()
    ana.sends("doc", b"", url_private_download=f"{elsewhere.url}/doc")
    with pytest.raises(Refused, match="only a link"):
        await read(running, (await host.next_message()).attachments[0])
    await elsewhere.stop()
    assert not requests


async def test_a_press_may_name_its_message_only_in_the_container(ben, host, slack):
    payload = {
        "type": "block_actions",
        "trigger_id": "1.2.abc",
        "user": {"id": ben.id},
        "container": {"channel_id": GENERAL, "message_ts": "2.000001", "thread_ts": "1.000001"},
        "actions": [{"action_id": "button-0", "value": "a:yes"}],
    }
    slack.events.deliver("interactive", payload)
    press = await host.next_message()
    assert (press.press.data, press.chat) == ("a:yes", GENERAL)
    assert (press.thread, press.message_id) == ("1.000001", "2.000001")
