import asyncio

import pytest

from adapters.slack import SlackChannel
from tests.fakes.host import RecordingHost, until
from tests.fakes.slack import FakeSlack


@pytest.fixture
async def slack():
    server = FakeSlack(rate_limits=False)
    await server.start()
    yield server
    await server.stop()
    assert not server.pinged and not server.fetched


@pytest.fixture
def ana(slack):
    return slack.person("Ana")


@pytest.fixture
def ben(slack):
    return slack.person("Ben")


class Host(RecordingHost):
    cursor_writes = 0

    async def accept(self, messages, state=None):
        await super().accept(messages, state)
        self.cursor_writes += any(key.startswith("cursor:") for key in state or ())


@pytest.fixture
async def host(tmp_path):
    host = Host(tmp_path)
    yield host
    await host.close()


class Adapter:
    """Builds the channel, and starts and stops it as the bot would."""

    def __init__(self, slack, host):
        self.slack, self.host, self.task = slack, host, None
        self.defaults = {"bot_token": slack.bot_token, "app_token": slack.app_token}

    def settings(self, **changes):
        return SlackChannel.Settings(api_url=self.slack.api_url, **self.defaults | changes)

    def build(self, **changes):
        return SlackChannel(self.settings(**changes), self.host)

    def launch(self, **changes):
        self.host.reports.clear()
        channel = self.build(**changes)
        self.task = asyncio.create_task(channel.run())
        return channel

    async def start(self, **changes):
        """Returns once the first backfill is over."""
        writes = self.host.cursor_writes + (1 if self.host.state else 2)
        channel = self.launch(**changes)
        await until(lambda: self.host.cursor_writes >= writes)
        return channel

    async def stop(self):
        if self.task:
            self.task.cancel()
            await asyncio.gather(self.task, return_exceptions=True)
        await until(lambda: not self.slack.events.sockets)

    @property
    def heard(self):
        """The texts that the inbox would keep."""
        return list({message.key: message.text for message in self.host.accepted}.values())


@pytest.fixture
async def adapter(slack, host):
    adapter = Adapter(slack, host)
    yield adapter
    await adapter.stop()


@pytest.fixture
def channel(adapter):
    return adapter.build(sends_per_second=0)


@pytest.fixture
async def running(adapter):
    return await adapter.start()
