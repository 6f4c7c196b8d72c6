"""What holds in every format."""

import asyncio
import json
import random
import subprocess
import sys

import pytest

from bot.models.discovery import check_model, list_models
from bot.models.exchange import (
    ContextOverflow,
    Image,
    Message,
    ModelError,
    Request,
    Temporary,
    ToolCall,
    ToolSchema,
)
from tests.fakes.model import FORMATS, call, calls, cut, fail, pause, say, thinking, too_long
from tests.models.samples import HI, SHELL, with_result


async def test_text_arrives_before_the_reply_ends(model, connect, format):
    seen = asyncio.Event()
    model.will(pause(seen, say("世界"), after="Hello "))
    client = await connect(format=format)
    reply = await client.complete(Request("", (), [HI]), lambda _: seen.set())
    assert (reply.message.text, reply.cut_off) == ("Hello 世界", False)
    assert reply.usage.input_tokens == len(json.dumps(model.requests[0])) // 4


async def test_calls_come_whole_and_thoughts_stay_hidden(model, ask, shown, format):
    model.will(thinking("secret", calls(say("On it"), call("shell", a="é"), call("shell"))))
    message = (await ask(format=format, tools=[SHELL])).message
    assert message.text == "".join(shown) == "On it"
    assert [(c.name, json.loads(c.arguments)) for c in message.calls] == [
        ("shell", {"a": "é"}),
        ("shell", {}),
    ]


async def test_a_reply_that_hit_the_limit_says_so(model, ask, format):
    model.will(too_long(call("shell", command="ls")))
    assert (await ask(format=format)).cut_off


@pytest.mark.parametrize(
    ("step", "kind"),
    [
        (cut("Half"), Temporary),
        (say("x" * 1_000_001), ModelError),
        (fail(400, "prompt is too long"), ContextOverflow),
        (fail(400, "Invalid image"), ModelError),
    ],
)
async def test_failures_are_sorted_alike(model, ask, format, step, kind):
    model.will(step)
    with pytest.raises(kind):
        await ask(format=format)
    assert len(model.requests) == 1


async def test_the_check_and_the_list_work(model, connect, http, format):
    model.api_key = "right"
    endpoint = (await connect(format=format, api_key="right", name="")).endpoint
    assert await list_models(endpoint, http) == ["test-model"]
    assert await check_model(endpoint, http) == f"{endpoint.label} answers"


@pytest.mark.parametrize("then", FORMATS)
@pytest.mark.parametrize("name", ["test-model", "other"])
async def test_reasoning_goes_back_only_to_its_maker(model, ask, format, then, name):
    model.will(thinking("Hmm", call("shell")))
    history = with_result((await ask(format=format, tools=[SHELL])).message)
    await ask(*history, format=then, name=name, tools=[SHELL])
    assert (b"Hmm" in model.raw_requests[-1]) == (then == format and name == "test-model")
    assert not model.refused


async def test_refused_reasoning_does_not_end_the_conversation(model, ask, format):
    model.will(thinking("Hmm", call("shell")), fail(400, "invalid_encrypted_content"), say("Fine"))
    history = with_result((await ask(format=format, tools=[SHELL])).message)
    assert (await ask(*history, format=format, tools=[SHELL])).message.text == "Fine"
    assert b"Hmm" not in model.raw_requests[-1]


async def test_any_tool_name_and_any_number_of_tools_is_sent(model, ask, format):
    names = ["files.read", "files_read", "9lives", "é" * 80, "x" * 99, "x" * 98, "files.read"]
    tools = [ToolSchema(name, name, {}) for name in (*names, *(f"t{n}" for n in range(200)))]

    def call_the_first_six(body):
        return calls(*(call(tool.get("function", tool)["name"]) for tool in body["tools"][:6]))

    model.will(call_the_first_six)
    message = (await ask(format=format, tools=tools)).message
    assert [one.name for one in message.calls] == names[:6]
    await ask(*with_result(message), format=format, tools=tools)
    assert len(model.requests[-1]["tools"]) == 128


def any_message(rng):
    ids = ["a", "b", "functions.shell:0", "x" * 99, "earlier_1", "é"]
    text = rng.choice(["", " \n", "words", "\ud83c", '"}]}', "<tool_call>"])
    made = tuple(
        ToolCall(call_id, rng.choice(["shell", "a.b", ""]), rng.choice(["{}", "", "[", '{"a":1}']))
        for call_id in rng.sample(ids, rng.randrange(3))
    )
    images = (Image("a.png", "image/png"),) * (rng.random() < 0.1)
    return rng.choice(
        [
            Message("user", text, images=images),
            Message("assistant", text, made),
            Message("tool", text, call_id=rng.choice(ids), images=images),
        ]
    )


@pytest.mark.parametrize("tools", ["native", "text"])
async def test_no_history_is_refused_and_the_cache_changes_nothing(
    model, connect, format, tools, tmp_path
):
    (tmp_path / "a.png").write_bytes(b"png")
    rng, history, settings = (
        random.Random(5),
        [],
        {"format": format, "tools": tools, "vision": True},
    )
    seasoned = await connect(**settings)
    for _ in range(50):
        history += [any_message(rng) for _ in range(rng.randint(1, 3))]
        if rng.random() < 0.1:
            history[rng.randrange(len(history))] = any_message(rng)
        if rng.random() < 0.05:
            del history[: rng.randrange(len(history))]
        request = Request(rng.choice(["A"] * 9 + ["\ud83c"]), [SHELL][: rng.randrange(9)], history)
        model.will(*[thinking("Hmm", say("Yes"))] * 2)
        reply = await seasoned.complete(request, lambda _: None)
        await (await connect(**settings)).complete(request, lambda _: None)
        assert model.raw_requests[-1] == model.raw_requests[-2]
        history += [reply.message] * (history[-1].role != "assistant")
    assert not model.refused


def test_a_format_is_imported_only_when_used():
    code = (
        "import sys, bot.app, bot.models.clients as c, bot.models.endpoint as e;"
        "c.client_for(e.Endpoint('http://test', 'm'), None, None); print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    unused = {f"bot.models.{name}" for name in ("responses", "messages", "tagged", "auth")}
    assert "bot.models.chat" in loaded
    assert not loaded & {*unused, "openai", "anthropic", "botocore"}
