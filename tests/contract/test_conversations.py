"""The same conversations on every platform."""

import re

from tests.fakes.formats.common import text_in
from tests.fakes.model import call, say
from tests.fakes.wechat_callbacks import PNG

MORE = "There is more"


async def test_a_chat_keeps_its_history_and_its_words(mei, bot, room, model):
    model.will(say("**你好** 😀 2*3*4 & more"), say("Tofu."))

    reply = await mei.asks("my cat is <豆腐> & 🐈", "你好")
    await mei.asks("who is my cat?", "Tofu.")

    assert reply.replace("**", "") == "你好 😀 2*3*4 & more"
    asked = [text.splitlines()[-1] for text in room.seen_by_model("user")]
    assert asked == ["my cat is <豆腐> & 🐈", "who is my cat?"]
    await bot.settled()
    assert len(mei.transcript) == 3


def long_reply():
    """The reply, and its lines as they must show."""
    source, lines = [], []
    while len("\n".join(source)) < 20_000:
        n = len(lines)
        prose = [f"第{n + k}句：汉字与表情😀都要完整, and so must English words." for k in range(8)]
        code = [f"    rows[{n + k}] = a_b * c_d if x < 1 else '值 & **{k}**'" for k in range(45)]
        source += ["\n\n".join(prose), "", "```python", *code, "```", ""]
        lines += prose + code
    return "\n".join([*source, "The end."]), lines


async def test_a_long_reply_arrives_whole_and_in_order(mei, bot, model):
    reply, lines = long_reply()
    model.will(say(reply))

    mei.says("write it all")
    while "The end." not in (part := (await mei.hears()).text):
        if MORE in part:
            mei.says("go on")

    parts = mei.transcript
    assert re.findall(r"^(?:第\d+句| *rows\[).*", "\n".join(parts), re.MULTILINE) == lines
    assert all(part.count("```") % 2 == 0 for part in parts)
    assert (MORE in "".join(parts)) == (mei.platform.name in ("wechat", "wechat_official"))


def send_it_back(request):
    note = text_in(request["messages"][-1]["content"])
    return call("send_file", path=re.search(r"saved as /workspace/(.*)]", note)[1])


async def test_a_file_goes_each_way(any_backend, mei, platform, model):
    model.will(send_it_back, say("There."))
    name, content = "报告 v2.csv", bytes(range(256)) * 999
    if not platform.takes_documents:  # only pictures and sound, without their names
        name, content = "", PNG

    mei.sends(name, content)

    got_name, got = (await mei.hears(file=True)).file
    assert got == content and (got_name == name or not name)
    await mei.hears("There.")


async def test_a_document_arrives_or_its_absence_is_explained(any_backend, mei, platform, model):
    written = call("write_file", path="plan.md", content="# 计划\n")
    model.will(written, call("send_file", path="plan.md"), say("There."))

    mei.says("send me a plan")

    if platform.takes_documents:
        assert (await mei.hears(file=True)).file == ("plan.md", "# 计划\n".encode())
    else:
        await mei.hears("could not send plan.md: An Official Account can send only images")
    await mei.is_told("There.")
