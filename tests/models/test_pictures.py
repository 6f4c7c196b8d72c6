import base64

import pytest

from bot.models.exchange import Image, Message, Request, ToolCall
from tests.fakes.model import fail, say
from tests.models.samples import HI

CAT = b"\x89PNG a cat"
ENCODED = base64.b64encode(CAT)


@pytest.fixture(autouse=True)
def cat(tmp_path):
    (tmp_path / "cat.png").write_bytes(CAT)


def showing(*paths, media_type="image/png"):
    return Message("user", images=tuple(Image(path, media_type) for path in paths))


@pytest.mark.parametrize("tools", ["native", "text"])
async def test_pictures_go_from_people_and_tools(model, connect, format, tools):
    made = Message("assistant", calls=(ToolCall("a", "look", "{}"), ToolCall("b", "look", "{}")))
    results = [Message("tool", call_id=one, images=showing("cat.png").images) for one in "ab"]
    client = await connect(format=format, tools=tools, vision=True)
    await client.complete(Request("", (), [showing("cat.png"), made, *results]), lambda _: None)
    assert model.raw_requests[0].count(ENCODED) == 3


async def test_a_model_without_vision_gets_a_note(model, ask, format):
    reply = await ask(showing("cat.png"), format=format)
    assert (
        reply.message.text == "You said: [A picture is left out: this model cannot see pictures.]"
    )


@pytest.mark.parametrize(
    "path", ["lost.png", "link.png", "../{name}/cat.png", "{folder}/cat.png", "."]
)
async def test_only_the_bots_own_files_are_sent(ask, tmp_path, path):
    (tmp_path / "link.png").symlink_to("cat.png")
    reply = await ask(showing(path.format(name=tmp_path.name, folder=tmp_path)), vision=True)
    assert "its file is gone" in reply.message.text


async def test_what_providers_refuse_becomes_a_note(model, ask, tmp_path):
    (tmp_path / "big.png").write_bytes(bytes(3_750_001))
    history = showing("cat.png", media_type="image/heic"), showing("big.png")
    await ask(*history, format="messages", vision=True)
    assert b"only JPEG" in model.raw_requests[0]
    assert b"larger than 3.75 MB" in model.raw_requests[0]


async def test_only_the_newest_twenty_go(model, ask):
    await ask(*(showing("cat.png") for _ in range(21)), vision=True)
    assert model.raw_requests[0].count(ENCODED) == 20
    assert "too many pictures" in model.requests[0]["messages"][1]["content"]


async def test_a_refused_picture_does_not_end_the_conversation(model, ask, format):
    model.will(fail(400, "Could not process image"), say("Hello"))
    reply = await ask(showing("cat.png"), HI, format=format, vision=True)
    assert reply.message.text == "Hello"
    assert b"refused a picture" in model.raw_requests[1]
    assert ENCODED not in model.raw_requests[1]
