import asyncio

import pytest

from adapters.wechat.official import OfficialChannel
from adapters.wechat.wecom import WeComChannel
from tests.fakes.host import RecordingHost, until
from tests.fakes.wechat_official import StrictOfficial
from tests.fakes.wecom import StrictWeCom


@pytest.fixture
async def official():
    server = StrictOfficial()
    await server.start()
    yield server
    await server.stop()


@pytest.fixture
async def wecom():
    server = StrictWeCom()
    await server.start()
    yield server
    await server.stop()


@pytest.fixture(params=["official", "wecom"])
def platform(request, official, wecom):
    return official if request.param == "official" else wecom


@pytest.fixture
async def host(tmp_path):
    host = RecordingHost(tmp_path)
    yield host
    await host.close()


def adapter_for(platform):
    return WeComChannel if isinstance(platform, StrictWeCom) else OfficialChannel


@pytest.fixture
async def connect(host):
    """Runs a platform's channel, until it has reported its health."""
    tasks = []

    async def start(platform, **changes):
        adapter = adapter_for(platform)
        channel = adapter(adapter.Settings(**platform.settings | changes), host)
        await host.start()
        platform.bot_url = host.url
        tasks.append(asyncio.create_task(channel.run()))
        await until(lambda: host.reports)
        return channel

    yield start
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


@pytest.fixture
async def channel(platform, connect):
    return await connect(platform)


@pytest.fixture
def check(host):
    def run(platform, **changes):
        adapter = adapter_for(platform)
        return adapter.check(adapter.Settings(**platform.settings | changes), host.http)

    return run


@pytest.fixture
def serve(room):
    """Starts the whole bot on a platform, or restarts it."""

    async def start(platform, **changes):
        name = "wecom" if isinstance(platform, StrictWeCom) else "wechat_official"
        settings = platform.settings | {"sends_per_second": 0} | changes
        await room.start(**{f"{name}__{key}": value for key, value in settings.items()})
        platform.bot_url = room.app.url
        await until(lambda: room.app.channels[name].problem != "connecting")
        if not platform.sent:
            await platform.write("oBen", "/language en")
            await platform.next_sent("oBen")

    return start
