"""A model server for all three formats. It follows a script, and refuses what providers refuse."""

import asyncio
import functools
import itertools
import json
from collections import deque
from dataclasses import dataclass, field, replace

from aiohttp import web

from tests.fakes.formats.chat import DONE as DONE
from tests.fakes.formats.chat import Chat
from tests.fakes.formats.chat import delta as delta
from tests.fakes.formats.common import sse as sse
from tests.fakes.formats.common import text_in
from tests.fakes.formats.messages import Messages
from tests.fakes.formats.responses import Responses
from tests.rig.server import LoopbackServer

FORMATS = {"chat": Chat, "responses": Responses, "messages": Messages}


@dataclass(frozen=True)
class Answer:
    text: str = ""
    calls: tuple[tuple[str, str], ...] = ()  # name, arguments
    finish: str | None = "stop"  # None breaks the connection
    thought: str = ""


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


def thinking(thought, step):
    return replace(step, thought=thought)


def pause(event, step, after=""):
    return Pause(event, step, after)


def raw(*pieces, status=200, content_type="text/event-stream", hang=False):
    """Exactly these bytes, one write for each piece. With `hang`, only comments follow."""
    return Raw(pieces, status, {"Content-Type": content_type}, hang)


class ScriptedModel(LoopbackServer):
    def __init__(self, *, api_key="", context_bytes=None, models=("test-model",)):
        super().__init__()
        self.api_key = api_key
        self.context_bytes = context_bytes
        self.models = list(models)
        self.requests: list[dict] = []
        self.raw_requests: list[bytes] = []
        self.authorizations: list[str] = []
        self.headers = {}  # of the latest request
        self.refused: list[str] = []
        self.in_flight = 0
        self._script = deque()
        self._call_numbers = itertools.count(1)
        for format in FORMATS.values():
            self.app.router.add_post(
                f"/v1/{format.path}", functools.partial(self._complete, format)
            )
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

    async def _complete(self, format, request):
        sent = await request.read()
        body = json.loads(sent)
        self.raw_requests.append(sent)
        self.requests.append(body)
        exchange = format(body, self._call_numbers)
        step = self._check_key(request) or self._check_body(exchange, len(sent))
        step = step or (self._script.popleft() if self._script else _echo)
        self.in_flight += 1
        try:
            return await self._perform(request, exchange, step)
        except ConnectionError:
            return web.Response()  # the client hung up
        finally:
            self.in_flight -= 1

    def _check_key(self, request):
        self.headers = request.headers
        given = request.headers.get("Authorization") or request.headers.get("x-api-key", "")
        self.authorizations.append(given)
        if self.api_key and given.removeprefix("Bearer ") != self.api_key:
            return self._refuse(401, f"Incorrect API key provided: {given.removeprefix('Bearer ')}")
        return None

    def _check_body(self, exchange, size):
        if self.context_bytes and size > self.context_bytes:
            return self._refuse(400, "This model's maximum context length was exceeded.")
        fault = exchange.fault()
        return self._refuse(400, fault) if fault else None

    def _refuse(self, status, reason):
        self.refused.append(reason)
        return fail(status, reason)

    async def _perform(self, request, exchange, step):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        while not isinstance(step, Answer | Raw):
            if isinstance(step, Pause):
                if step.after:
                    await response.prepare(request)
                    await response.write(b"".join(exchange.text(step.after)))
                await step.event.wait()
                step = step.step
            else:
                step = step(exchange.body)
        if isinstance(step, Raw):
            if not response.prepared:
                return await _send(request, step)
            # Too late for a status, so a failure arrives inside the stream.
            for piece in step.pieces:
                await response.write(piece if step.status == 200 else b"data: %b\n\n" % piece)
            return response
        await response.prepare(request)
        for event in exchange.answer(step):
            await response.write(event)
        if step.finish is None:
            request.transport.close()
        return response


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


def _echo(body):
    history = body.get("messages") or body.get("input", [])
    asked = [message["content"] for message in history if message.get("role") == "user"]
    return say(f"You said: {text_in(asked[-1]) if asked else ''}")
