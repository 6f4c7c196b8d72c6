import asyncio

import pytest

from adapters.wechat.personal import PersonalChannel
from tests.fakes.host import RecordingHost
from tests.fakes.ilink import FakeIlink


class Bot:
    """The adapter on a recording host, whose storage outlives a restart."""

    def __init__(self, ilink, host):
        self.ilink, self.host = ilink, host
        self.channel = self._task = None

    async def start(self, **changes):
        await self.stop()
        settings = PersonalChannel.Settings(**self.ilink.settings | changes)
        self.channel = PersonalChannel(settings, self.host)
        self._task = asyncio.create_task(self.channel.run())

    async def stop(self):
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def bind(self, name):
        return await self.ilink.person(name).binds(self.channel.accounts)

    async def download(self, message):
        (attachment,) = message.attachments
        return b"".join([chunk async for chunk in self.channel.download(attachment)])


@pytest.fixture
async def ilink():
    server = FakeIlink()
    await server.start()
    yield server
    await server.stop()


@pytest.fixture
async def bot(ilink, tmp_path):
    bot = Bot(ilink, RecordingHost(tmp_path))
    await bot.start()
    yield bot
    await bot.stop()
    await bot.host.close()


@pytest.fixture
def host(bot):
    return bot.host


@pytest.fixture
async def ana(bot, host):
    """Bound, and she has written once."""
    ana = await bot.bind("ana")
    ana.says("hello")
    await host.next_message()
    return ana
