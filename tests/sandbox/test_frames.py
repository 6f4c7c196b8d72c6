import asyncio
import random
from functools import partial

import pytest

from sandbox.connection import Connection
from sandbox.egress.proxy import Proxy
from sandbox.egress.settings import EgressSettings
from sandbox.endings import Answer
from sandbox.errors import SandboxError
from sandbox.guest import frames
from tests.sandbox.egress.internet import Rights


@pytest.mark.parametrize("seed", range(5))
def test_frames_survive_any_cutting(seed):
    dice = random.Random(seed)
    sent = [
        (dice.randint(1, 10), dice.getrandbits(32), dice.randbytes(dice.choice([0, 1, 9, 700])))
        for _ in range(100)
    ]
    stream = b"".join(frames.encode(*frame) for frame in sent)
    decoder, received = frames.Decoder(), []
    while stream:
        cut = dice.choice([1, 2, 8, 9, 10, 2000])
        received += decoder.feed(stream[:cut])
        stream = stream[cut:]
    assert received == sent


def test_an_oversized_frame_is_refused_at_its_header():
    with pytest.raises(frames.FrameError):
        frames.Decoder().feed(frames.encode(frames.RESULT, 1)[:5] + b"\xff" * 4)


class RogueRunner:
    """Says that it is ready, then answers a request with the given bytes and ends."""

    complaint = b""

    def __init__(self, answer):
        self.answer, self.closed = answer, False
        self.output = asyncio.StreamReader()
        self.output.feed_data(frames.encode(frames.RESULT, 0))

    async def read(self):
        return await self.output.read(1 << 16)

    def write(self, data):
        self.output.feed_data(self.answer)
        self.output.feed_eof()

    async def close(self):
        self.closed = True


async def test_a_damaged_answer_is_only_ever_a_one_line_error():
    dice = random.Random(1)
    good = b'{"exit_code":0,"output":"","truncated":false,"limit":"","background":false}'
    answers = [
        frames.encode(frames.RESULT, 2, good),
        frames.encode(frames.REQUEST, 1, good),
        frames.encode(frames.RESULT, 1, good.replace(b":0", b':"0"')),
        frames.encode(frames.RESULT, 1, good.replace(b'""', b'"\xff"')),
        frames.encode(frames.RESULT, 1, b"[" * 100_000),
        frames.encode(frames.ERROR, 1, b'"' + b"a\\n\\u001b" * 9999 + b'"'),
        *(frames.encode(frames.RESULT, 1, good)[:cut] for cut in range(0, len(good), 4)),
        *(frames.encode(dice.randint(3, 4), 1, dice.randbytes(size)) for size in range(100)),
        *(dice.randbytes(size) for size in range(100)),
    ]
    for answer in answers:
        runner = RogueRunner(answer)
        connection = Connection(runner, Proxy(EgressSettings(), partial(Rights(), "1")))
        await connection.wait_until_ready()
        with pytest.raises(SandboxError) as error:
            await connection.call({}, Answer, 60)
        assert str(error.value).isprintable()
        assert len(str(error.value)) <= 501
        await connection.close()
        assert runner.closed
