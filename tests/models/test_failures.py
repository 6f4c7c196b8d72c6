import asyncio
import traceback

import pytest

from bot.models.exchange import ContextOverflow, ModelError, Refused, Temporary
from bot.models.failures import MalformedCall, UnknownModel
from tests.fakes.model import DONE, cut, delta, fail, pause, raw, say, sse

KEY = "sk-very-secret-key"


@pytest.mark.parametrize(
    ("step", "kind", "words"),
    [
        (fail(401, f"Bad key {KEY[:9]}***"), ModelError, "Set GREENROOM_MODEL__API_KEY"),
        (fail(400, "Please pass a valid API key"), ModelError, "rejected the API key"),
        (fail(402), ModelError, "out of credit"),
        (fail(429, "insufficient_quota"), ModelError, "out of credit"),
        (fail(403, f"{'x' * 285} {KEY}"), ModelError, "denied access"),
        (fail(404, "model 'llama-vision' not found"), UnknownModel, "does not know"),
        (fail(500, "No image today"), Temporary, "500"),
        (fail(307), ModelError, "redirects"),
        (fail(400, f"No\n{KEY}"), Refused, "400: No [key]"),
        (raw(b'[{"error": {"message": "Odd"}}]', status=400), Refused, "400: Odd"),
        (raw(b"<html>Welcome</html>", content_type="text/html"), ModelError, "ends in /v1"),
        (raw(delta("content_filter"), DONE), Refused, "content filter"),
        (say("x" * 1_000_001), Refused, "too large"),
        (raw(b"data: ", *[b"x" * 2**20] * 65), Refused, "too large"),
        (fail(429, "reduce the length of the messages"), Temporary, "429"),
        (fail(529, "Overloaded"), Temporary, "Overloaded"),
        (fail(400, "tool_use_failed"), MalformedCall, "tool_use_failed"),
        (raw(b"<html>Bad gateway</html>", status=502), Temporary, "(502: a web page)"),
        (raw(b"<html>This port is for HTTPS</html>", status=400), Refused, "refused"),
        (cut("Half"), Temporary, "broke"),
        (raw(delta(content="Half"), DONE), Temporary, "broke off"),
        (raw(delta("error"), DONE), Temporary, "broke off"),
        (raw(), Temporary, "broke off"),
        (raw(b"data: {oops\n\n"), Temporary, "cannot be read"),
        (raw(delta(content="a"), sse({"error": f"lost {KEY}"})), Temporary, "lost [key]"),
        (raw(sse({"choices": [{"error": {"code": 502}}]})), Temporary, "502"),
        (raw(b'{"error": {"code": 402, "message": "Pay"}}'), ModelError, "out of credit"),
        (raw(b'error: {"type": "exceed_context_size_error"}\n\n'), ContextOverflow, "too long"),
        (fail(400, "This model's Maximum Context Length is 8"), ContextOverflow, "too long"),
        (fail(400, "prompt is too long"), ContextOverflow, "too long"),
        (fail(400, "input token count (9) exceeds the maximum"), ContextOverflow, "too long"),
        (fail(413), ContextOverflow, "too long"),
        (raw(status=400), ContextOverflow, "too long"),
    ],
)
async def test_each_failure_has_its_kind_and_one_line_without_the_key(
    model, ask, step, kind, words
):
    model.will(step)
    with pytest.raises(ModelError) as caught:
        await ask(api_key=KEY)
    assert caught.type is kind
    assert words in str(caught.value)
    assert "\n" not in str(caught.value)
    assert KEY[:7] not in "".join(traceback.format_exception(caught.value))
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("header", "wait"),
    [(7, 7), (None, None), ("soon", None), ("nan", None), ("Wed, 21 Oct 2015 07:28:00 GMT", 0)],
)
async def test_retry_after_is_passed_on(model, ask, header, wait):
    model.will(fail(429, retry_after=header))
    with pytest.raises(Temporary) as caught:
        await ask()
    assert caught.value.wait == wait


@pytest.mark.parametrize("step", [pause(asyncio.Event(), say("late")), raw(hang=True)])
async def test_silence_ends_the_call_even_with_keep_alives(model, ask, step):
    model.will(step)
    with pytest.raises(Temporary, match="sent nothing"):
        await ask(idle_seconds=0.1)


async def test_a_server_that_is_down_is_named(ask, refusing_url):
    with pytest.raises(Temporary, match=f"Cannot reach {refusing_url}"):
        await ask(base_url=refusing_url)


async def test_cancelling_hangs_up_on_the_model(model, ask, shown):
    model.will(pause(asyncio.Event(), say("late"), after="Well"))
    asking = asyncio.create_task(ask())
    while not shown:
        await asyncio.sleep(0.01)
    asking.cancel()
    while model.in_flight:
        await asyncio.sleep(0.01)
    assert asking.cancelled()
