import os

import pytest

from bot.http import new_client
from bot.models.clients import client_for
from bot.models.discovery import find_model
from bot.models.exchange import Message, Request
from bot.models.settings import ModelSettings
from tests.fakes.model import FORMATS, ScriptedModel


@pytest.fixture(autouse=True)
def only_our_servers(monkeypatch, tmp_path):
    for name in os.environ:
        if name.startswith(("AWS_", "GITHUB_TOKEN", "OLLAMA_CONTEXT")) or name.endswith(
            "_BASE_URL"
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / name))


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


@pytest.fixture(params=FORMATS)
def format(request):
    return request.param


@pytest.fixture
def connect(model, http, tmp_path):
    async def connect(**settings):
        given = ModelSettings(**{"base_url": model.base_url, "name": "test-model", **settings})
        return client_for(await find_model(given, http), http, tmp_path)

    return connect


@pytest.fixture
def shown():
    return []


@pytest.fixture
def ask(connect, shown):
    async def ask(*messages, system="Be brief.", tools=(), cap=None, **settings):
        request = Request(system, tools, messages or [Message("user", "hi")], cap)
        return await (await connect(**settings)).complete(request, shown.append)

    return ask
