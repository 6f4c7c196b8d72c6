import json

import pytest

from bot.models.exchange import Message, ModelError, Refused, Temporary, ToolSchema, Usage
from tests.fakes.formats.common import event
from tests.fakes.model import Answer, call, raw, say, thinking
from tests.models.samples import HI, SHELL, with_result

CLAUDE = {"provider": "anthropic", "api_key": "key", "tools": [SHELL]}
CACHED = {"type": "ephemeral"}


def block(index, kind, **fields):
    return event("content_block_start", index=index, content_block={"type": kind, **fields})


def ending(reason="end_turn", **usage):
    stop = event("message_delta", delta={"stop_reason": reason}, usage=usage)
    return stop + event("message_stop")


async def test_a_plain_request_marks_the_persona_and_the_end_for_the_cache(model, ask):
    await ask(**CLAUDE)
    assert model.requests[0] == {
        "model": "test-model",
        "stream": True,
        "tools": [
            {"name": "shell", "description": SHELL.description, "input_schema": SHELL.parameters}
        ],
        "system": [{"type": "text", "text": "Be brief.", "cache_control": CACHED}],
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "hi", "cache_control": CACHED}]}
        ],
        "max_tokens": 16384,
    }
    assert (model.headers["x-api-key"], model.headers["anthropic-version"]) == ("key", "2023-06-01")
    assert "Authorization" not in model.headers


async def test_cached_tokens_are_part_of_the_input(model, ask):
    usage = {"input_tokens": 5, "cache_read_input_tokens": 90, "cache_creation_input_tokens": 20}
    start = event("message_start", message={"usage": {**usage, "output_tokens": 1}})
    rest = event("novelty") + ending(output_tokens=7, input_tokens=0)
    model.will(raw(start, block(0, "text", text="a"), rest, hang=True))
    assert (await ask(**CLAUDE)).usage == Usage(115, 7, 90, 20)


async def test_thinking_goes_back_unchanged_and_in_order(model, ask):
    hidden, bare = {"data": "x"}, {"thinking": "", "signature": "s"}
    blocks = [
        {"type": "redacted_thinking", **hidden},
        {"type": "text", "text": "On it"},
        {"type": "thinking", **bare},
        {"type": "tool_use", "id": "a", "name": "shell", "input": {"n": 1}},
    ]
    whole = {"type": "message", "content": blocks, "stop_reason": "tool_use"}
    model.will(raw(json.dumps(whole).encode(), content_type="application/json"))
    await ask(*with_result((await ask(**CLAUDE)).message, "Error: no"), **CLAUDE)

    _, said, returned = model.requests[1]["messages"]
    assert said["content"] == blocks
    assert returned["content"][0]["is_error"]


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        ({}, True),
        ({"cap": 99}, True),
        ({"system": "Be a chef."}, False),
        ({"tools": [ToolSchema("other", "", {})]}, False),
        ({"tools": []}, False),
        ({"first": Message("user", "A summary.")}, False),
    ],
)
async def test_thinking_is_dropped_when_its_prefix_changes(model, ask, change, kept):
    model.will(thinking("Old", call("shell")), thinking("New", say("Done")))
    _, *rest = with_result((await ask(**CLAUDE)).message)
    given = CLAUDE | change
    history = [given.pop("first", HI), *rest]
    await ask(*history, (await ask(*history, **given)).message, HI, **given)
    assert (b"Old" in model.raw_requests[-1]) == kept
    assert b"New" in model.raw_requests[-1]
    assert not model.refused


async def test_thinking_that_was_cut_off_is_not_kept(model, ask):
    model.will(raw(block(0, "thinking", thinking="Hm", signature=""), ending("max_tokens")))
    reply = await ask(**CLAUDE)
    assert (reply.message, reply.cut_off) == (Message("assistant"), True)


@pytest.mark.parametrize(
    ("step", "kind", "words"),
    [
        (
            raw(event("error", error={"type": "overloaded_error", "message": "Busy"})),
            Temporary,
            "Busy",
        ),
        (raw(event("error", error={"type": "invalid_request_error"})), Refused, "refused"),
        (Answer(finish="refusal"), Refused, "content filter"),
        (Answer("a", finish="schema_enforcement_failed"), Temporary, "broke off"),
    ],
)
async def test_failures_after_a_200(model, ask, step, kind, words):
    model.will(step)
    with pytest.raises(ModelError, match=words) as caught:
        await ask(**CLAUDE)
    assert caught.type is kind


@pytest.mark.parametrize("reason", ["refusal", "pause_turn", "model_context_window_exceeded"])
async def test_other_early_endings_are_cut_off(model, ask, reason):
    model.will(Answer("Half", finish=reason))
    assert (await ask(**CLAUDE)).cut_off
