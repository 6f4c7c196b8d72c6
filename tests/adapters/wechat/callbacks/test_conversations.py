import re

import pytest

from tests.fakes.host import until
from tests.fakes.model import call, say


@pytest.fixture(params=["official", "passive", "wecom"])
def anywhere(request, official, wecom):
    official.verified = request.param != "passive"
    return wecom if request.param == "wecom" else official


async def asked(platform, room):
    """Returns the prompt's text, and the message that has its buttons."""
    platform.write("oBen", "/mode safe")
    await platform.next_sent("oBen")
    room.model.will(call("write_file", path="a.txt", content="**x** <a href=y>"), say("Done."))
    platform.write("oBen", "write it")
    text = (await platform.next_sent("oBen", "write_file")).text
    return text, await until(lambda: platform.sent[-1].buttons and platform.sent[-1])


def written(room):
    return [path.read_text() for path in room.data_dir.glob("sandbox/*/workspace/a.txt")]


async def test_a_passive_press_works_once_and_after_a_restart(official, serve, room, any_backend):
    official.verified = False
    await serve(official)
    text, prompt = await asked(official, room)
    assert "\n**x** <\u200ba href=y>\n" in text and not written(room)
    await room.settled()
    await serve(official)

    official.press("oBen", prompt, "Approve")

    await official.next_sent("oBen", "Done.")
    assert written(room) == ["**x** <a href=y>"]
    assert "✅ Approved" in "".join(official.texts("oBen"))

    official.press("oBen", prompt, "Deny")
    await official.next_sent("oBen", "answered already")


async def test_the_typed_code_works_too(anywhere, serve, room, any_backend):
    await serve(anywhere)
    text, prompt = await asked(anywhere, room)

    anywhere.write("oBen", "拒绝 " + re.search(r"deny (\w+)", text)[1].lower())

    await anywhere.next_sent("oBen", "Done.")
    assert not written(room)
    assert "❌ Denied" in (prompt.outcome if prompt.task else "".join(anywhere.texts("oBen")))


async def test_a_later_message_withdraws_the_prompt(anywhere, serve, room, any_backend):
    await serve(anywhere)
    _, prompt = await asked(anywhere, room)

    anywhere.write("oBen", "never mind")
    await anywhere.next_sent("oBen", "Done.")
    anywhere.press("oBen", prompt, "Approve")

    await anywhere.next_sent("oBen", "withdrawn by a later message")
    assert not written(room)


async def test_replies_to_a_closed_window_are_held_and_then_merged(official, serve, room):
    await serve(official)
    room.model.will(say("One."), say("Two."), say("Three."))
    for held in (1, 2):
        official.write("oBen", "hello?")
        official.close_window("oBen")
        await until(lambda held=held: room.app.outbox.held("wechat_official") == held)

    official.write("oBen", "anybody?")

    assert (await official.next_sent("oBen")).text.startswith("One.\n\nTwo.")


async def test_a_reply_waits_for_the_right_secret(platform, serve, room):
    await serve(platform)
    await room.settled()
    await serve(platform, secret="not-the-secret")
    room.model.will(say("Kept."))
    await platform.write("oBen", "hi")
    await until(lambda: room.query("SELECT 1 FROM outbox WHERE message LIKE '%Kept.%'"))

    await serve(platform)

    await platform.next_sent("oBen", "Kept.")


async def test_an_official_account_shows_a_long_request_whole_as_text(
    official, serve, room, any_backend
):
    await serve(official)
    official.write("oBen", "/mode safe")
    await official.next_sent("oBen")
    room.model.will(call("shell", command="true\n" * 500 + "the-last-line"))

    official.write("oBen", "go")

    await official.next_sent("oBen", "the-last-line")
    await until(lambda: official.sent[-1].buttons)
