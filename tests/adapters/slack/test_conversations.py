"""The real bot, between a fake Slack and a scripted model."""

import asyncio

import pytest

from tests.fakes.host import until
from tests.fakes.model import call, pause, say
from tests.fakes.slack import GENERAL


@pytest.fixture
async def bot(slack, room):
    room.configure(
        admins="slack:UANA",
        slack__bot_token=slack.bot_token,
        slack__app_token=slack.app_token,
        slack__api_url=slack.api_url,
        slack__sends_per_second=0,
        slack__streaming="off",
    )
    await room.start()
    await until(lambda: slack.events.connected)
    return room


async def heard(slack, fragment):
    return await until(lambda: next((p for p in slack.messages() if fragment in p.text), None))


async def test_a_mention_gets_one_reply_in_its_thread(bot, slack, ana):
    bot.model.will(say("**Lisbon**, <!channel>"), say("By train."))
    said = ana.mentions("where to?")
    await heard(slack, "Lisbon")
    slack.redeliver(said)
    ana.says("how?", GENERAL, said.ts)
    await heard(slack, "By train.")
    await bot.settled()
    assert [(post.text, post.thread) for post in slack.messages()] == [
        ("Lisbon, <!channel>", said.ts),
        ("By train.", said.ts),
    ]
    assert len(bot.seen_by_model("user")) == 2


async def test_a_streamed_reply_ends_as_one_whole_message(bot, slack, ana):
    await bot.start(slack__streaming="edit")
    go_on = asyncio.Event()
    bot.model.will(pause(go_on, say("Read this: https://a.example/page"), after="Read this"))
    ana.says("what should I read?")
    assert (await heard(slack, "Read this")).body["username"]
    go_on.set()
    await heard(slack, "https://a.example/page")
    assert len(slack.messages()) == 1


async def test_a_command_is_answered_where_the_bot_is_not(bot, slack, ana):
    ana.runs("help", "CELSEWHERE")
    assert (await heard(slack, "!new")).channel == ana.dm


async def test_an_admin_lets_a_stranger_in_with_a_button(bot, slack, ana, ben):
    await bot.start(access="invite")
    ben.says("hello")
    request = await heard(slack, "wants to use this bot")
    assert request.channel == ana.dm
    ana.presses("Approve", request)
    assert (await heard(slack, "Welcome")).channel == ben.dm
    await until(lambda: not request.buttons)


async def test_a_long_reply_keeps_within_slacks_rates(bot, slack, ana):
    await bot.start(slack__sends_per_second=5)
    slack.rate_limits = True
    bot.model.will(say("很长的回答。" * 3000 + "The end."))
    ana.says("go on")
    await heard(slack, "The end.")
    assert "".join(post.text for post in slack.messages()).count("很长的回答") == 3000
    assert not slack.limited


async def test_only_the_asker_approves_and_only_once(any_backend, bot, slack, ben):
    command = "echo '<!here> *a* &amp;' https://a.example > `echo x`"
    bot.model.will(call("shell", command=command), say("Done."))
    ben.runs("mode safe", GENERAL)
    await heard(slack, "safe")
    thread = ben.mentions("run it").ts
    prompt = await heard(slack, command)
    as_shown = prompt.body

    slack.person("Cleo").presses("Approve", prompt)
    await until(lambda: slack.whispers)
    ben.presses("Approve", prompt)
    assert (await heard(slack, "Done.")).thread == thread
    ben.presses("Approve", prompt, as_shown)
    await until(lambda: len(slack.whispers) == 2)

    assert [whisper.only_for for whisper in slack.whispers] == ["UCLEO", ben.id]
    assert command in prompt.text and "Approved by Ben" in prompt.text and not prompt.buttons


async def test_replies_wait_out_a_wrong_token(bot, slack, ana):
    right, slack.bot_token = slack.bot_token, "xoxb-other"
    ana.says("!help")
    await until(lambda: slack.calls["chat.postMessage"])
    await bot.start()
    connection = bot.app.outbox.channels["slack"]
    await until(lambda: "GREENROOM_SLACK__BOT_TOKEN" in connection.problem)
    slack.bot_token = right
    await heard(slack, "!new")
