import json
import random

import msgspec
import pytest

from bot.models.exchange import Message, Usage
from tests.fakes.model import DONE, delta, raw, say, sse

STOP = delta("stop") + DONE


def texts(*pieces):
    return raw(*(delta(content=piece) for piece in pieces), STOP)


def fragment(name=None, arguments=None, **labels):
    return delta(tool_calls=[{**labels, "function": {"name": name, "arguments": arguments}}])


async def test_the_network_may_cut_anywhere(model, ask, shown):
    event = '{"choices":[{"delta":\r\ndata: {"content":"你好\u2028🌍"}}]}'
    stream = f": busy\r\n\r\nevent: x\r\ndata:{event}\r\n\r\n".encode() + delta("stop").strip()
    for seed in range(30):
        cuts = [0, *sorted(random.Random(seed).sample(range(1, len(stream)), 25)), None]
        model.will(raw(*(stream[cuts[n] : cuts[n + 1]] for n in range(26))))
        assert (await ask()).message.text == shown[-1] == "你好\u2028🌍"


@pytest.mark.parametrize(
    ("given", "usage"),
    [
        ({"prompt_tokens": 7, "completion_tokens": 2}, Usage(7, 2)),
        ({"prompt_tokens": 7, "completion_tokens": 2, "total_tokens": 50}, Usage(7, 43)),
        ({"prompt_tokens": 0, "completion_tokens": 0}, None),
        ({"prompt_tokens": 7, "prompt_tokens_details": {"cached_tokens": 5}}, Usage(7, 0, 5)),
        (None, None),
    ],
)
async def test_usage_comes_last_or_never(model, ask, given, usage):
    model.will(raw(delta("stop", content="a"), sse({"choices": [], "usage": given}), DONE))
    assert (await ask()).usage == usage


async def test_a_connection_left_open_does_not_hold_the_reply(model, ask):
    model.will(raw(delta(content="a"), STOP, hang=True))
    assert (await ask()).message.text == "a"


async def test_a_server_may_ignore_stream(model, ask, shown):
    made = [{"function": {"name": "ls", "arguments": given}} for given in ({"a": 1}, "")]
    whole = {"choices": [{"message": {"content": "<think>x</think>Hi", "tool_calls": made}}]}
    model.will(raw(json.dumps(whole, indent=2).encode(), content_type="application/json"))
    message = (await ask()).message
    assert shown == [message.text] == ["Hi"]
    assert [one.arguments for one in message.calls] == ['{"a":1}', "{}"]


@pytest.mark.parametrize(
    ("written", "visible"),
    [
        ("<think>a < b</think>\n\nYes", "Yes"),
        ("\n<thinking>a</thinking><thought>b</thought> Yes", "Yes"),
        ("<think>never closed", ""),
        ("Use `<think>` and `</think>`.", "Use `<think>` and `</think>`."),
        ("```\n</think>\n```", "```\n</think>\n```"),
        ("<table>", "<table>"),
        ("<th", "<th"),
        ("    indented", "    indented"),
    ],
)
async def test_inline_thinking_is_never_shown(model, ask, shown, written, visible):
    for size in (1, 2, 5, 100):
        shown.clear()
        model.will(texts(*(written[n : n + size] for n in range(0, len(written), size))))
        assert (await ask()).message.text == "".join(shown) == visible


async def test_thinking_without_its_opening_tag_stays_out_of_the_final_text(model, ask):
    model.will(say("Let me see.\n</think>\n\nYes"))
    assert (await ask()).message.text == "Yes"


async def test_reasoning_fields_are_never_shown(model, ask, shown):
    parts = [{"type": "thinking", "thinking": [{"text": "c"}]}, {"type": "text", "text": "Yes"}]
    thoughts = delta(content=None, reasoning="a", reasoning_content="b")
    model.will(raw(thoughts, delta(content=parts), STOP))
    assert shown == [(await ask()).message.text] == ["Yes"]


async def test_halves_of_an_emoji_are_joined_or_replaced(model, ask, shown):
    pieces = [delta(content=piece) for piece in ("a\ud83c", "\udf0d", "\udc00b", "\ud83c")]
    halves = fragment("f", '{"a":"\ud83c', id="\ud800"), fragment(None, '\udf0d"}')
    model.will(raw(delta(reasoning_content="\ud83c"), *pieces, *halves, STOP))
    message = (await ask()).message
    assert message.text == "".join(shown) == "a🌍\ufffdb\ufffd"
    assert message.calls[0].arguments == '{"a":"🌍"}'
    assert msgspec.json.decode(msgspec.json.encode(message), type=Message) == message


A, B = '{"n":1}', '{"n":2}'


@pytest.mark.parametrize(
    "fragments",
    [
        pytest.param(
            [
                fragment("f", "", index=0, id="a"),
                fragment("f", B[:3], index=1, id="b"),
                fragment(None, A, index=0),
                fragment(None, B[3:], index=1),
            ],
            id="interleaved",
        ),
        pytest.param([fragment("f", A, id=""), fragment("f", B, id="")], id="no index or id"),
        pytest.param(
            [fragment("f", A, index=0, id="a"), fragment("f", B, index=0, id="b")], id="one index"
        ),
        pytest.param(
            [fragment("f", A, index=0, id="a"), fragment("f", B, index=1, id="a")], id="one id"
        ),
        pytest.param(
            [fragment("f", piece, index=0, id="a") for piece in (A[:3], A[3:], "", B, "")],
            id="heading on every fragment",
        ),
        pytest.param(
            [fragment("f", A[:3], id="a"), fragment(None, A[3:], id="b"), fragment("f", B, id="c")],
            id="new id on every fragment",
        ),
    ],
)
async def test_fragments_become_two_calls(model, ask, fragments):
    model.will(raw(*fragments, STOP))
    made = (await ask()).message.calls
    assert [(one.name, one.arguments) for one in made] == [("f", A), ("f", B)]
    assert len({one.id for one in made} - {""}) == 2
