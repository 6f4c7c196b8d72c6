import json
import random

import msgspec
import pytest

from bot.models.chat_request import RequestEncoder
from bot.models.endpoint import Endpoint
from bot.models.exchange import Message, ModelError, Request, ToolCall, ToolSchema
from tests.fakes.model import DONE, delta, raw, raw_call

HI = Message("user", "hi")
SHELL = ToolSchema("shell", "Run a command.", {"type": "object", "properties": {}})
SIGNATURE = {"google": {"thought_signature": "abc"}}


def with_result(message):
    """As it would be after a restart."""
    stored = msgspec.json.decode(msgspec.json.encode(message), type=Message)
    return HI, stored, Message("tool", "", call_id=message.calls[0].id)


@pytest.fixture
async def thoughtful_history(model, ask):
    block = {"type": "reasoning.text", "index": 0}
    signed = {"id": "a", "function": {"name": "shell"}, "extra_content": SIGNATURE}
    model.will(
        raw(
            delta(reasoning_content="Hm", reasoning_details=[{**block, "text": "Hm"}]),
            delta(reasoning_content="m", reasoning_details=[{**block, "text": "m"}]),
            delta(reasoning_details=[{**block, "signature": "s"}]),
            delta("stop", tool_calls=[signed]) + DONE,
        )
    )
    return with_result((await ask()).message)


async def test_a_plain_request_holds_nothing_extra(model, ask):
    await ask()
    assert model.requests[0] == {
        "model": "test-model",
        "stream": True,
        "stream_options": {"include_usage": True},
        "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "hi"}],
    }
    assert model.authorizations == [""]


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ({"cap": 9}, {"max_tokens": 9}),
        ({"cap": 9, "max_output_tokens": 5}, {"max_tokens": 5}),
        ({"cap": 9, "provider": "openai"}, {"max_completion_tokens": 9}),
        ({"cap": 9, "cap_field": "max_completion_tokens"}, {"max_completion_tokens": 9}),
        ({"provider": "nvidia"}, {"max_tokens": 4096}),
        ({"provider": "openai", "name": "gpt-6-sol"}, {"reasoning_effort": "none"}),
        ({"provider": "openai", "name": "gpt-4.1"}, {}),
        ({"reasoning_effort": "low"}, {"reasoning_effort": "low"}),
    ],
)
async def test_limits_and_effort_follow_the_provider(model, ask, given, sent):
    await ask(tools=[SHELL], **given)
    body = model.requests[0]
    assert {name: body[name] for name in body if name.startswith(("max_", "reasoning"))} == sent
    assert body["tools"][0]["function"]["name"] == "shell"


async def test_extras_go_back_to_the_model_that_made_them(model, ask, thoughtful_history):
    await ask(*thoughtful_history)
    sent = model.requests[-1]["messages"][2]
    assert sent["reasoning_content"] == "Hmm"
    assert sent["reasoning_details"] == [
        {"type": "reasoning.text", "index": 0, "text": "Hmm", "signature": "s"}
    ]
    assert sent["tool_calls"][0]["extra_content"] == SIGNATURE


async def test_another_model_gets_none_of_them(model, ask, thoughtful_history):
    await ask(*thoughtful_history, name="other")
    assert b"reasoning" not in model.raw_requests[-1]
    assert b"extra_content" not in model.raw_requests[-1]


@pytest.mark.parametrize(
    ("provider", "needed"),
    [("deepseek", b'"reasoning_content":""'), ("gemini", b"skip_thought_signature_validator")],
)
async def test_some_providers_need_a_stand_in(model, ask, thoughtful_history, provider, needed):
    await ask(*thoughtful_history, provider=provider, name="other")
    assert needed in model.raw_requests[-1]


async def test_groq_never_gets_reasoning_content(model, ask, thoughtful_history):
    await ask(*thoughtful_history, provider="groq")
    assert b"reasoning_content" not in model.raw_requests[-1]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("shell", '{"a":'),
        ("shell", "[1]"),
        ("functions.shell", "{}"),
        ("", "{}"),
        ("é" * 99, "{}"),
    ],
)
async def test_a_malformed_call_does_not_poison_the_history(model, ask, name, arguments):
    model.will(raw_call(name, arguments))
    message = (await ask()).message
    assert (message.calls[0].name, message.calls[0].arguments) == (name, arguments)
    assert (await ask(*with_result(message))).message.text == "You said: hi"


async def test_half_an_emoji_from_a_person_is_still_sent(ask):
    assert (await ask(Message("user", "a\ud83c"))).message.text == "You said: a\ufffd"


@pytest.mark.parametrize(
    "orphan",
    [Message("tool", "x", call_id="a"), Message("assistant", calls=(ToolCall("a", "f", "{}"),))],
)
async def test_the_scripted_model_refuses_an_orphan(model, ask, orphan):
    with pytest.raises(ModelError, match="without a"):
        await ask(HI, orphan, HI)
    assert len(model.refused) == 1


async def test_each_body_begins_as_the_last_one_did(model, connect):
    client, history = await connect(), []
    for turn in range(20):
        history.append(Message("user", f"问题 {turn}"))
        reply = await client.complete(Request("Hi", [SHELL], history, 900 - turn), lambda _: None)
        history.append(reply.message)
    for earlier, later in zip(model.raw_requests, model.raw_requests[1:], strict=False):
        assert later.startswith(earlier[: earlier.rindex(b"]")])


def test_remembered_histories_never_change_what_is_sent():
    rng = random.Random(1)
    encoder = RequestEncoder(Endpoint("http://test", "m"))
    histories = [[HI] for _ in range(4)]
    for step in range(400):
        history = rng.choice(histories)
        history += [Message("user", str(step) * rng.choice([1, 9000]))] * rng.randrange(4)
        if rng.random() < 0.2:
            history[rng.randrange(len(history))] = Message("user", f"edit {step}")
        if rng.random() < 0.1:
            del history[rng.randint(1, len(history)) :]
        sent = json.loads(encoder.encode(Request("", (), history)))["messages"]
        assert [message["content"] for message in sent] == [message.text for message in history]
