"""A Chat Completions server that answers from a script, and refuses what providers refuse."""

import asyncio
import itertools
import json
import re
from collections import deque
from dataclasses import dataclass, field, replace

from aiohttp import web

from tests.rig.server import LoopbackServer

TOOL_NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9_-]{0,63}")
MAX_TOOLS = 128
DONE = b"data: [DONE]\n\n"


@dataclass(frozen=True)
class Answer:
    text: str = ""
    calls: tuple[tuple[str, str], ...] = ()  # name, arguments
    finish: str | None = "stop"  # None breaks the connection


@dataclass(frozen=True)
class Raw:
    pieces: tuple[bytes, ...]
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    hang: bool = False


@dataclass(frozen=True)
class Pause:
    event: asyncio.Event
    step: object
    after: str


def say(text):
    return Answer(text)


def call(name, /, **arguments):
    return raw_call(name, json.dumps(arguments))


def raw_call(name, arguments_text):
    return Answer(calls=((name, arguments_text),), finish="tool_calls")


def calls(*steps):
    """Several calls in one reply. A `say` among them adds its text."""
    text = "".join(step.text for step in steps)
    return Answer(text, tuple(made for step in steps for made in step.calls), "tool_calls")


def fail(status, message="", retry_after=None):
    body = json.dumps({"error": {"message": message}}).encode()
    wait = {} if retry_after is None else {"Retry-After": str(retry_after)}
    return Raw((body,), status, {"Content-Type": "application/json", **wait})


def cut(text):
    return Answer(text, finish=None)


def too_long(step):
    return replace(step, finish="length")


def pause(event, step, after=""):
    return Pause(event, step, after)


def raw(*pieces, status=200, content_type="text/event-stream", hang=False):
    """Exactly these bytes, one write for each piece. With `hang`, only comments follow."""
    return Raw(pieces, status, {"Content-Type": content_type}, hang)


def sse(payload):
    return f"data: {json.dumps(payload)}\n\n".encode()


def delta(finish=None, **fields):
    return sse({"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]})


class ScriptedModel(LoopbackServer):
    def __init__(self, *, api_key="", context_bytes=None, models=("test-model",)):
        super().__init__()
        self.api_key = api_key
        self.context_bytes = context_bytes
        self.models = list(models)
        self.requests: list[dict] = []
        self.raw_requests: list[bytes] = []
        self.authorizations: list[str] = []
        self.refused: list[str] = []
        self.in_flight = 0
        self._script = deque()
        self._call_numbers = itertools.count(1)
        self.app.router.add_post("/v1/chat/completions", self._complete)
        self.app.router.add_get("/v1/models", self._list)

    @property
    def base_url(self):
        return f"{self.url}/v1"

    def will(self, *steps):
        """Each request takes the next step. A refused request takes none."""
        self._script.extend(steps)

    async def _list(self, request):
        if refusal := self._check_key(request):
            return await _send(request, refusal)
        return web.json_response({"data": [{"id": name} for name in self.models]})

    async def _complete(self, request):
        sent = await request.read()
        body = json.loads(sent)
        self.raw_requests.append(sent)
        self.requests.append(body)
        step = self._check_key(request) or self._check_body(body, len(sent))
        step = step or (self._script.popleft() if self._script else _echo)
        self.in_flight += 1
        try:
            return await self._perform(request, body, step)
        except ConnectionError:
            return web.Response()  # the client hung up
        finally:
            self.in_flight -= 1

    def _check_key(self, request):
        given = request.headers.get("Authorization", "")
        self.authorizations.append(given)
        if self.api_key and given != f"Bearer {self.api_key}":
            return self._refuse(401, f"Incorrect API key provided: {given.removeprefix('Bearer ')}")
        return None

    def _check_body(self, body, size):
        if self.context_bytes and size > self.context_bytes:
            return self._refuse(400, "This model's maximum context length was exceeded.")
        fault = _fault_in_tools(body) or _fault_in_messages(body["messages"])
        return self._refuse(400, fault) if fault else None

    def _refuse(self, status, reason):
        self.refused.append(reason)
        return fail(status, reason)

    async def _perform(self, request, body, step):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        while not isinstance(step, Answer | Raw):
            if isinstance(step, Pause):
                if step.after:
                    await response.prepare(request)
                    await response.write(delta(content=step.after))
                await step.event.wait()
                step = step.step
            else:
                step = step(body)
        if isinstance(step, Raw):
            if not response.prepared:
                return await _send(request, step)
            # Too late for a status, so a failure arrives inside the stream.
            for piece in step.pieces:
                await response.write(piece if step.status == 200 else b"data: %b\n\n" % piece)
            return response
        await response.prepare(request)
        for event in self._events(step, body):
            await response.write(event)
        if step.finish is None:
            request.transport.close()
        return response

    def _events(self, answer, body):
        yield delta(role="assistant", content="")
        for piece in _quarters(answer.text):
            yield delta(content=piece)
        for index, (name, arguments) in enumerate(answer.calls):
            head = {"index": index, "id": f"call_{next(self._call_numbers)}", "type": "function"}
            yield delta(tool_calls=[{**head, "function": {"name": name, "arguments": ""}}])
            for piece in _quarters(arguments):
                yield delta(tool_calls=[{"index": index, "function": {"arguments": piece}}])
        if answer.finish is None:
            return
        yield delta(answer.finish)
        if body.get("stream_options", {}).get("include_usage"):
            written = len(answer.text) + sum(len(arguments) for _, arguments in answer.calls)
            usage = {
                "prompt_tokens": len(json.dumps(body)) // 4,
                "completion_tokens": written // 4 + 1,
            }
            yield sse({"choices": [], "usage": usage})
        yield DONE


async def _send(request, step):
    response = web.StreamResponse(status=step.status, headers=step.headers)
    await response.prepare(request)
    for piece in step.pieces:
        await response.write(piece)
        await asyncio.sleep(0)  # lets the client read each piece by itself
    while step.hang:
        await response.write(b": still here\n\n")
        await asyncio.sleep(0.02)
    return response


def _quarters(text):
    size = len(text) // 4 + 1
    return [text[start : start + size] for start in range(0, len(text), size)]


def _echo(body):
    asked = [message["content"] for message in body["messages"] if message["role"] == "user"]
    return say(f"You said: {asked[-1] if asked else ''}")


def _fault_in_tools(body):
    if "tools" not in body:
        return None
    names = [tool["function"]["name"] for tool in body["tools"]]
    if not 0 < len(names) <= MAX_TOOLS:
        return f"'tools' must hold 1 to {MAX_TOOLS} items"
    if len(set(names)) < len(names):
        return "tool names must be unique"
    return next((f"bad tool name {name!r}" for name in names if not TOOL_NAME.fullmatch(name)), "")


def _fault_in_messages(messages):
    waiting = set()
    for position, message in enumerate(messages):
        if message["role"] == "tool":
            if message.get("tool_call_id") not in waiting:
                return f"message {position} is a result without a call"
            waiting.remove(message["tool_call_id"])
        elif waiting:
            break
        elif message["role"] == "system" and position:
            return "a system message must come first"
        made = message.get("tool_calls", [])
        if not made and not isinstance(message.get("content"), str | list):
            return f"message {position} has no content"
        for one in made:
            if not one["id"] or one["id"] in waiting:
                return f"message {position} has a missing or repeated call id"
            if not TOOL_NAME.fullmatch(one["function"]["name"]):
                return f"message {position} has a bad tool name"
            if not _is_object(one["function"]["arguments"]):
                return f"message {position} has arguments that are not a JSON object"
            waiting.add(one["id"])
    return f"calls without a result: {sorted(waiting)}" if waiting else None


def _is_object(text):
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False
