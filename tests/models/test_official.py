"""We and our fakes, against the official packages."""

import anthropic
import openai
import pytest

from bot.models.exchange import Image, Message
from tests.fakes.model import call, calls, say, thinking
from tests.models.official import REQUEST_TYPES, fits
from tests.models.samples import HI, SHELL

ANSWER = calls(say("On it"), call("shell", command="ls"))
ASKED = [{"role": "user", "content": "hi"}]


@pytest.mark.parametrize("tools", [[SHELL], []])
async def test_what_we_send_fits_the_request_types(model, ask, format, tools, tmp_path):
    (tmp_path / "a.png").write_bytes(b"png")
    images = (Image("a.png", "image/png"),)
    given = {"format": format, "tools": tools, "vision": True, "reasoning_effort": "low", "cap": 99}
    model.will(ANSWER if format == "chat" else thinking("Hmm", ANSWER))  # its field is unofficial
    first = Message("user", "look", images=images)
    made = (await ask(first, **given)).message
    result = Message("tool", "Error: no", call_id=made.calls[0].id, images=images)
    await ask(first, made, result, HI, HI, **given)

    kind, body = REQUEST_TYPES[format], model.requests[-1]
    assert all(fits(sent, kind) for sent in model.requests)
    history = "input" if format == "responses" else "messages"
    assert not fits({**body, history: [{**body[history][0], "made_up": 1}]}, kind)


async def test_openai_reads_our_chat_stream(model):
    model.will(ANSWER)
    async with openai.AsyncOpenAI(base_url=model.base_url, api_key="k") as client:
        stream = await client.chat.completions.create(model="m", messages=ASKED, stream=True)
        deltas = [chunk.choices[0].delta async for chunk in stream]
    assert "".join(delta.content or "" for delta in deltas) == "On it"
    pieces = [one.function.arguments for delta in deltas for one in delta.tool_calls or ()]
    assert "".join(pieces) == '{"command": "ls"}'


async def test_openai_reads_our_responses_stream(model):
    model.will(thinking("Hmm", ANSWER))
    async with (
        openai.AsyncOpenAI(
            base_url=model.base_url, api_key="k", _strict_response_validation=True
        ) as client,
        client.responses.stream(model="m", input=ASKED, store=False) as stream,
    ):
        response = await stream.get_final_response()
    assert [item.type for item in response.output] == ["reasoning", "message", "function_call"]
    assert (response.output_text, response.output[2].arguments) == ("On it", '{"command": "ls"}')


async def test_anthropic_reads_our_messages_stream(model):
    model.will(thinking("Hmm", ANSWER))
    asked = [{"role": "user", "content": [{"type": "text", "text": "hi"}]}]
    async with (
        anthropic.AsyncAnthropic(
            base_url=model.url, api_key="k", _strict_response_validation=True
        ) as client,
        client.messages.stream(model="m", messages=asked, max_tokens=9) as stream,
    ):
        thought, said, made = (await stream.get_final_message()).content
    assert (thought.thinking, said.text, made.input) == ("Hmm", "On it", {"command": "ls"})
