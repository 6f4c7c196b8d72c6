import pytest

from bot.http import new_client
from bot.models.chat_completions import ChatCompletions
from bot.models.discovery import find_model
from bot.models.exchange import Message, Request
from bot.models.settings import ModelSettings
from tests.fakes.model import ScriptedModel


@pytest.fixture
async def model():
    server = ScriptedModel()
    await server.start()
    yield server
    await server.stop()


@pytest.fixture
async def http():
    async with new_client() as client:
        yield client


@pytest.fixture
def connect(model, http):
    async def connect(**settings):
        given = ModelSettings(**{"base_url": model.base_url, "name": "test-model", **settings})
        return ChatCompletions(await find_model(given, http), http)

    return connect


@pytest.fixture
def shown():
    return []


@pytest.fixture
def ask(connect, shown):
    async def ask(*messages, tools=(), cap=None, **settings):
        request = Request("Be brief.", tools, messages or [Message("user", "hi")], cap)
        return await (await connect(**settings)).complete(request, shown.append)

    return ask
