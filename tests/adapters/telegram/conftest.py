import asyncio

import pytest

from adapters.telegram import TelegramChannel
from tests.fakes.host import RecordingHost
from tests.fakes.telegram import StrictTelegram


@pytest.fixture
async def telegram():
    server = StrictTelegram()
    await server.start()
    yield server
    await server.stop()


@pytest.fixture
async def host(tmp_path):
    host = RecordingHost(tmp_path)
    yield host
    await host.close()


@pytest.fixture
def settings(telegram):
    def build(**changes):
        defaults = {"token": telegram.token, "api_url": telegram.url}
        return TelegramChannel.Settings(**defaults | changes)

    return build


@pytest.fixture
def new_channel(settings, host):
    return lambda **changes: TelegramChannel(settings(**changes), host)


@pytest.fixture
def channel(new_channel):
    return new_channel()


@pytest.fixture
async def run(host):
    """Starts a channel's `run`, and ends it with the test."""
    tasks = []

    def start(channel):
        tasks.append(asyncio.create_task(channel.run()))
        return tasks[-1]

    yield start
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


@pytest.fixture
async def running(channel, run, host):
    run(channel)
    await host.healthy()
