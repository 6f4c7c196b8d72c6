"""A runner that breaks the rules of the stream is ended, and costs the bot little memory."""

import asyncio

import pytest

from sandbox.connection import Connection
from sandbox.egress.proxy import Proxy
from sandbox.egress.settings import EgressSettings
from sandbox.guest import frames
from sandbox.guest.frames import CREDIT, DATA, OPEN, PING, encode
from tests.sandbox.support import until


class Runner:
    complaint = b""

    def __init__(self):
        self.output, self.unread = asyncio.StreamReader(), 0

    async def read(self):
        return await self.output.read(1 << 20)

    def write(self, data):
        self.unread += len(data)

    async def close(self):
        pass


@pytest.fixture
async def joined(site, rights):
    rights.allow("files.test")
    settings, runner = EgressSettings(private_addresses=site.addresses), Runner()
    connection = Connection(runner, Proxy(settings, lambda host: rights("1", host)))
    yield runner, connection
    await connection.close()


OFFENCES = {
    "too many": b"".join(encode(OPEN, number) for number in range(frames.MAX_CONNECTIONS + 1)),
    "opened twice": encode(OPEN, 1) * 2,
    "over the window": encode(OPEN, 1) + encode(DATA, 1, bytes(frames.WINDOW + 1)),
    "credit for nothing": encode(OPEN, 1) + encode(CREDIT, 1, frames.count(1)),
    "echo of nothing": encode(PING, 0, b"12345678"),
}


@pytest.mark.parametrize("offence", OFFENCES)
async def test_an_offence_ends_the_sandbox(joined, offence, caplog):
    runner, connection = joined
    runner.output.feed_data(OFFENCES[offence])
    await until(lambda: not connection.alive)
    assert "The stream of a runner broke" in caplog.text


async def test_downloads_stop_when_the_stream_is_not_read(joined, site):
    runner, _ = joined
    request = f"GET {site.url()}/big HTTP/1.0\r\n\r\n".encode()
    for number in range(10):
        runner.output.feed_data(encode(OPEN, number) + encode(DATA, number, request))
    await until(lambda: len(site.requests) == 10 and runner.unread > 500_000)
    await asyncio.sleep(0.1)
    assert runner.unread < 600_000
