import contextlib
import re

import aiohttp
import pytest

from tests.contract.drivers import DRIVERS
from tests.room import eventually

ADMIN_TOKEN = "admin-token-0123456789abcdef"


class Bot:
    """The room's bot, on the platforms that a test has added."""

    def __init__(self, room):
        self.room = room
        self.platforms = {}
        self.servers = contextlib.AsyncExitStack()
        self._url = ""

    async def add(self, name):
        platform = self.platforms[name] = DRIVERS[name](self.room)
        self.servers.push_async_callback(platform.server.stop)
        await platform.start()
        return platform

    async def start(self):
        """Or restart, in this process. It returns once each channel works or has failed."""
        await self.room.start(web__admin_token=ADMIN_TOKEN)
        channels = self.room.app.channels.values()
        await eventually(lambda: all(channel.problem != "connecting" for channel in channels))
        self._serves(self.room.app.url)

    async def spawn(self):
        await self.room.spawn()
        self._serves(re.findall(r"Listening on (\S+)", self.room.log.read_text())[-1])

    async def kill(self):
        await self.room.kill()
        for platform in self.platforms.values():
            platform.bot_is_gone()

    async def settled(self):
        await eventually(lambda: all(platform.is_idle for platform in self.platforms.values()))
        await self.room.settled()

    async def health(self):
        headers = {"Authorization": f"Bearer {ADMIN_TOKEN}"}
        async with aiohttp.request("GET", f"{self._url}/healthz", headers=headers) as response:
            return response.status, await response.json()

    def _serves(self, url):
        self._url = url
        for platform in self.platforms.values():
            platform.found_at(url)


@pytest.fixture
async def bot(room):
    bot = Bot(room)
    async with bot.servers:
        yield bot
        await room.stop()


@pytest.fixture
def model(room):
    return room.model


@pytest.fixture(params=DRIVERS)
async def platform(request, bot):
    return await bot.add(request.param)


@pytest.fixture
async def mei(bot, platform):
    """A member, in her private chat with the running bot."""
    await bot.start()
    mei = await platform.joins("Mei")
    await bot.settled()
    return mei
