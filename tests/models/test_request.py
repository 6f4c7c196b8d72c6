import pytest

from bot.models.exchange import Message, Request, ToolCall, ToolSchema
from tests.fakes.model import DONE, delta, raw, raw_call
from tests.models.samples import HI, SHELL, with_result

SIGNATURE = {"google": {"thought_signature": "abc"}}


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


async def test_orphans_are_mended_and_roles_alternate(model, ask):
    unanswered = Message("assistant", calls=(ToolCall("functions.f:0", "f", "{}"),))
    await ask(HI, Message("tool", "x", call_id="a"), HI, unanswered, HI)
    sent = model.requests[0]["messages"][1:]
    assert [message["role"][0] for message in sent] == list("uauatau")
    assert (sent[4]["tool_call_id"], sent[4]["content"][:11]) == ("functions.f:0", "Interrupted")


async def test_the_scripted_model_refuses_an_orphan(model, http):
    body = {"messages": [{"role": "tool", "tool_call_id": "a", "content": ""}]}
    async with http.post(f"{model.base_url}/chat/completions", json=body) as response:
        assert "without a call" in await response.text()


async def test_gemini_gets_no_schema_keyword_that_it_refuses(model, ask):
    named = {"$id": {"type": "object", "additionalProperties": False}}
    await ask(tools=[ToolSchema("f", "", {"$schema": "x", "properties": named})], provider="gemini")
    sent = model.requests[0]["tools"][0]["function"]["parameters"]
    assert sent == {"type": "object", "properties": {"$id": {"type": "object"}}}


async def test_each_body_begins_as_the_last_one_did(model, connect):
    client, history = await connect(), []
    for turn in range(20):
        history.append(Message("user", f"问题 {turn}"))
        reply = await client.complete(Request("Hi", [SHELL], history, 900 - turn), lambda _: None)
        history.append(reply.message)
    for earlier, later in zip(model.raw_requests, model.raw_requests[1:], strict=False):
        assert later.startswith(earlier[: earlier.rindex(b"]")])
