import json

import pytest

from bot.models.exchange import ContextOverflow, ModelError, Refused, Temporary, Usage
from tests.fakes.formats.common import event
from tests.fakes.model import call, calls, raw, say, thinking
from tests.models.samples import SHELL, with_result

GPT = {"format": "responses", "tools": [SHELL]}


def failed(code):
    return event("response.failed", response={"error": {"code": code, "message": "No"}})


async def test_nothing_is_stored_and_reasoning_comes_encrypted(model, ask):
    await ask(cap=3, format="responses")
    assert model.requests[0] == {
        "model": "test-model",
        "stream": True,
        "store": False,
        "include": ["reasoning.encrypted_content"],
        "instructions": "Be brief.",
        "input": [{"role": "user", "content": "hi"}],
        "max_output_tokens": 16,
    }


async def test_the_newest_models_keep_their_reasoning_with_tools(model, ask):
    await ask(name="gpt-6-sol", provider="openai", **GPT)
    assert "reasoning" not in model.requests[0]
    await ask(name="gpt-4.1", **GPT)
    assert "include" not in model.requests[1]


async def test_a_step_goes_back_in_its_order(model, ask):
    model.will(thinking("Hmm", calls(say("On it"), call("shell"))))
    await ask(*with_result((await ask(**GPT)).message), **GPT)
    kinds = [item.get("type") or item["phase"] for item in model.requests[1]["input"][1:]]
    assert kinds == ["reasoning", "commentary", "function_call", "function_call_output"]
    assert not model.refused


@pytest.mark.parametrize("streamed", [True, False])
async def test_a_server_may_send_only_the_finished_response(model, ask, shown, streamed):
    said = [{"type": "message", "content": [{"type": "output_text", "text": t}]} for t in "ab"]
    details = {"cached_tokens": 6, "cache_write_tokens": 2}
    whole = {
        "status": "completed",
        "output": [{"type": "reasoning", "id": "rs", "summary": []}, *said],
        "usage": {"input_tokens": 9, "output_tokens": 4, "input_tokens_details": details},
    }
    sent = event("response.completed", response=whole) if streamed else json.dumps(whole).encode()
    model.will(raw(sent, hang=streamed))
    reply = await ask(**GPT)
    assert reply.message.text == "".join(shown) == "a\n\nb"
    assert (reply.message.extras, reply.usage) == (None, Usage(9, 4, 6, 2))


@pytest.mark.parametrize("ending", ["response.incomplete", "response.completed"])
async def test_a_call_that_never_finished_is_cut_off(model, ask, ending):
    begun = {"type": "function_call", "call_id": "a", "name": "shell", "arguments": ""}
    model.will(raw(event("response.output_item.added", item=begun), event(ending, response={})))
    reply = await ask(**GPT)
    assert (reply.message.calls[0].name, reply.cut_off) == ("shell", True)


@pytest.mark.parametrize(
    ("sent", "kind"),
    [
        (failed("server_error"), Temporary),
        (failed("context_length_exceeded"), ContextOverflow),
        (failed("invalid_prompt"), Refused),
        (failed("insufficient_quota"), ModelError),
        (event("error", code="rate_limit_exceeded", message="Slow down"), Temporary),
        (event("response.failed", response={}), Temporary),
    ],
)
async def test_failures_after_a_200(model, ask, sent, kind):
    model.will(raw(sent))
    with pytest.raises(ModelError) as caught:
        await ask(**GPT)
    assert caught.type is kind
