"""The real bot and a real Ollama. The wire and our handling are asserted, and what a small
model makes of its task is only printed."""

import json

import aiohttp
import pytest
from aiohttp import web

from tests.live import parts
from tests.rig.server import LoopbackServer

# A small model may need to be asked more plainly.
REQUESTS = (
    "Use the shell tool to run: echo $((6 * 7))",
    'Make a tool call. Its name is "shell", and its argument "command" is "expr 40 + 2".',
    'Reply with only this: <tool_call>{"name": "shell", "arguments": {"command": "expr 40 + 2"}}'
    "</tool_call>",
)


class Tap(LoopbackServer):
    """Passes requests on to Ollama, at temperature 0 so that runs repeat, and keeps both sides."""

    def __init__(self, target):
        super().__init__()
        self.target = target
        self.exchanges = []
        self.app.router.add_post("/v1/chat/completions", self._pass_on)

    async def _pass_on(self, request):
        exchange = Exchange(await request.json())
        self.exchanges.append(exchange)
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout()) as http,
            http.post(
                self.target + request.path, json=exchange.request | {"temperature": 0}
            ) as answer,
        ):
            exchange.status = answer.status
            response = web.StreamResponse(status=answer.status)
            await response.prepare(request)
            async for line in answer.content:
                if line.startswith(b"data: {"):
                    exchange.events.append(json.loads(line[6:]))
                await response.write(line)
        return response


class Exchange:
    def __init__(self, request):
        self.request, self.status, self.events = request, 0, []

    @property
    def deltas(self):
        return [choice["delta"] for event in self.events for choice in event["choices"]]

    @property
    def text(self):
        return "".join(delta.get("content") or "" for delta in self.deltas)

    @property
    def calls(self):
        return [made for delta in self.deltas for made in delta.get("tool_calls", ())]


@pytest.fixture(scope="module")
def ollama():
    with parts.ollama() as url:
        yield url


@pytest.fixture
async def wire(ollama, room, monkeypatch):
    monkeypatch.setattr("tests.room.PATIENCE", 1200)
    tap = Tap(ollama)
    await tap.start()
    room.configure(
        model__provider="ollama",
        model__base_url=f"{tap.url}/v1",
        model__name=parts.MODEL,
        model__max_output_tokens=200,
        model__idle_seconds=900,
        limits__steps=3,
    )
    yield tap.exchanges
    await room.stop()
    await tap.stop()


@pytest.fixture
def no_tools(room):
    """Offered any, so small a model calls one in place of answering."""
    file = room.data_dir / "personas/assistant/persona.md"
    file.parent.mkdir(parents=True)
    file.write_text("---\nname: Assistant\ntools: []\n---\nYou are a helpful assistant.\n")


async def converse(room, wire, words):
    """Returns the turn's exchanges, having checked that each was accepted and charged."""
    first, shown = len(wire), len(room.ana.transcript)
    room.ana.says(words)
    await room.settled()
    print(f"\n  Person: {words}")
    for exchange in wire[first:]:
        if exchange is not wire[first]:
            print(f"  Result: {exchange.request['messages'][-1]['content'][:300]!r}")
        print(f"  Model:  {exchange.text!r}", *(made["function"] for made in exchange.calls))
    print(f"  Chat:   {room.ana.transcript[shown:]}")

    assert {exchange.status for exchange in wire} == {200}
    counts = [exchange.events[-1]["usage"] for exchange in wire]
    assert room.query("SELECT input_tokens, output_tokens FROM usage ORDER BY id") == [
        (count["prompt_tokens"], count["completion_tokens"]) for count in counts
    ]
    return wire[first:]


def letters(text):
    """What is left of a reply once its Markdown is rendered."""
    return "".join(filter(str.isalpha, text))


async def test_a_chat(room, wire, no_tools):
    await room.start()

    (first,) = await converse(room, wire, "My name is Ana. What is the capital of Portugal?")
    (second,) = await converse(room, wire, "What is my name?")

    assert letters(first.text) and letters(first.text) in letters(room.ana.transcript[0])
    assert second.request["messages"][-2]["content"].strip() == first.text.strip()


async def test_a_streamed_reply(room, wire, no_tools):
    await room.start(telegram__streaming="edit")

    (exchange,) = await converse(room, wire, "Write five sentences about the sea.")

    states = [letters(sent.text) for sent in room.telegram.sent if sent.message_id]
    whole = letters(exchange.text)
    previews = [state for state in states if state != whole and whole.startswith(state)]
    print(f"  {len(exchange.deltas)} pieces on the wire, {len(previews)} previews in the chat")
    assert previews
    assert letters(room.ana.transcript[0]) == whole


@pytest.mark.parametrize("tools", ["native", "text"])
async def test_a_tool_call(room, wire, any_backend, tools):
    await room.start(model__tools=tools)

    for words in REQUESTS:
        first, *later = await converse(room, wire, words)
        assert ("tools" in first.request) == (tools == "native")
        if first.calls or (tools == "text" and "<tool_call>" in first.text):
            break
        assert not later
        await room.ana.asks("/new")
    else:
        pytest.fail("The model called no tool, so nothing was tested. Try another LIVE_MODEL.")

    # Whatever it tried is answered: with the result, or with what was wrong.
    result = later[0].request["messages"][-1]
    if tools == "native":
        assert result["tool_call_id"] == first.calls[-1]["id"]
    else:
        assert "<tool_result" in result["content"]
    assert "<tool_call>" not in str(room.ana.transcript)
    print(f"  The command {'ran' if '42' in result['content'] else 'DID NOT run'}.")
