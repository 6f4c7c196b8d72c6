import asyncio
import random
import time

import pytest

from adapters.wechat.personal import PersonalChannel
from adapters.wechat.personal.formatting import render
from bot.channel import ChannelError, Held, Outgoing, Refused, TryAgain
from bot.chat.markup import fenced
from tests.fakes.host import until


async def refused_twice(bot, message):
    with pytest.raises(TryAgain) as first:
        await bot.channel.send(message)
    assert first.value.wait
    await bot.channel.send(message)


async def test_nothing_is_tried_before_the_person_has_written(bot, ilink):
    ben = await bot.bind("ben")
    with pytest.raises(Held):
        await bot.channel.send(Outgoing(ben.id, "hello"))
    assert not ilink.calls["sendmessage"]


async def test_a_refusal_gets_one_retry_and_then_waits_for_the_person(ana, bot, host, ilink):
    ana.window_closes()
    reminder = Outgoing(ana.id, "a reminder")
    with pytest.raises(Held):
        await refused_twice(bot, reminder)
    with pytest.raises(Held):
        await bot.channel.send(reminder)
    assert (ilink.calls["sendmessage"], ana.transcript) == (2, [])

    ana.says("back")
    await host.next_message()
    assert (await bot.channel.send(reminder)).confirmed


async def test_a_message_that_is_refused_for_hours_stops_blocking_the_chat(bot, host, ilink):
    ben = await bot.bind("ben")
    for hours_ago, outcome in ((20, Held), (5, Held), (4.5, Held), (4, Held), (0, Refused)):
        ben.says("well?", create_time_ms=int((time.time() - hours_ago * 3600) * 1000))
        await host.next_message()
        with pytest.raises(outcome):
            await refused_twice(bot, Outgoing(ben.id, "x" * 3000))
    await bot.channel.send(Outgoing(ben.id, "the next"))
    assert ben.transcript == ["the next"]


async def test_a_retry_after_a_dropped_answer_shows_once(ana, bot, ilink):
    ilink.drop(after=True)
    message = Outgoing(ana.id, "once", id="a1")
    with pytest.raises(TryAgain):
        await bot.channel.send(message)
    await bot.channel.send(message)
    await bot.channel.send(Outgoing(ana.id, "once", id="a2"))
    assert ana.transcript == ["once", "once"]


@pytest.mark.parametrize(
    ("status", "body", "error"),
    [
        (200, {"ret": -1}, TryAgain),
        (200, {"ret": 0, "errcode": -2}, TryAgain),
        (200, {"ret": -3}, Refused),
        (200, {"ret": -14}, Held),
        (429, {}, TryAgain),
        (503, {}, TryAgain),
    ],
)
async def test_a_failure_is_never_a_receipt(ana, bot, ilink, status, body, error):
    ilink.answer("sendmessage", body, status=status)
    with pytest.raises(error):
        await bot.channel.send(Outgoing(ana.id, "hi"))


async def test_a_send_without_an_id_is_unconfirmed_and_shows_in_the_status(ana, bot, host, ilink):
    ilink.answer("sendmessage", {"ret": 0})
    assert not (await bot.channel.send(Outgoing(ana.id, "hi"))).confirmed
    assert "may not be arriving" in host.reports[-1][1]
    assert "may not be arriving" in (await bot.channel.accounts.status())[ana.id]

    await bot.channel.send(Outgoing(ana.id, "hi"))
    assert await bot.channel.accounts.status() == {ana.id: None}


async def test_typing_ends_with_the_reply_and_there_are_no_previews(ana, bot, ilink):
    await bot.channel.typing(ana.id, "")
    await bot.channel.typing(ana.id, "")
    assert await bot.channel.preview(Outgoing(ana.id, "41"), private=True) == ""
    await bot.channel.send(Outgoing(ana.id, "41 GB"))

    await until(lambda: ana.typing == [1, 1, 2])
    assert (ilink.calls["getconfig"], ana.transcript) == (1, ["41 GB"])


async def test_a_typing_ticket_is_replaced_only_if_it_fails(ana, bot, ilink):
    ilink.stall("sendtyping")
    overtaken = asyncio.create_task(bot.channel.typing(ana.id, ""))
    await until(lambda: ilink.calls["sendtyping"])
    overtaken.cancel()
    await bot.channel.typing(ana.id, "")
    assert ilink.calls["getconfig"] == 1

    ilink.answer("sendtyping", {"ret": -2})
    with pytest.raises(ChannelError):
        await bot.channel.typing(ana.id, "")
    await bot.channel.typing(ana.id, "")
    assert ilink.calls["getconfig"] == 2


async def test_by_default_sends_are_paced_under_the_throttle(host, ilink):
    settings = PersonalChannel.Settings(api_url=ilink.url, cdn_url=ilink.url)
    (rate,) = PersonalChannel(settings, host).limits.per_private_chat
    assert rate.sends == 1 and rate.seconds >= 1.5


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("**bold**, *it* and `a_b<c`\n# Title\n- x", "**bold**, *it* and `a_b<c`\n# Title\n- x"),
        ("##### Small", "Small"),
        ("这是*重点*内容，_注意_", "这是重点内容，注意"),
        ("![a chart](https://e.example/a_b.png)", "a chart (https://e.example/a_b.png)"),
        (
            "[docs](https://e.example) <https://f.example>",
            "docs (https://e.example) https://f.example",
        ),
        ("see https://e.example/a_b_c", "see https://e.example/a_b_c"),
        ("打开__init__.py和my_file", "打开`__init__.py`和`my_file`"),
        ("List<int> if a < b", "`List<int>` if a `<` b"),
        (r"old\_text: \[1\] costs \$2 \*", "`old_text`: [1] costs $2 `*`"),
        ("2*3*4", "2*3*4"),
        ("1. run\n   ```sh\n   a_b <c\n   ```\na_b", "1. run\n   ```sh\n   a_b <c\n   ```\n`a_b`"),
    ],
)
def test_markdown_is_reduced_to_what_wechat_shows(written, shown):
    assert render(written, markdown=True) == shown


def test_plain_text_is_kept_from_being_read_as_markdown():
    assert render("Saved my_a.txt, *b* and `c`", False) == "Saved `my_a.txt,` `*b*` and `` `c` ``"
    assert render("# one\nhttps://e.example/a_b", False) == "`#` one\nhttps://e.example/a_b"


async def test_any_command_in_a_fence_is_shown_exactly_and_what_fits_is_taken(bot):
    rng = random.Random(4)
    pieces = [*"`~_*<>\\[]()#! \n中a", "```", "\n```\n", "#####", "](", "https://e.example/"]
    for _ in range(500):
        command = "".join(rng.choices(pieces, k=rng.randrange(1, 40)))
        prompt = f"May I run `shell`?\nthe\\_command:\n{fenced(command)}\n\nReply a_b"
        assert render(prompt, True).endswith(f"\n{fenced(command)}\n\nReply `a_b`")
        render(command, True), render(command, False)
    assert bot.channel.fits("中" * 1800, True)
    assert not bot.channel.fits("a_b " * 400, True)
