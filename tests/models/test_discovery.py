import pytest
from aiohttp import web
from genai_prices.data import providers as priced
from pydantic import ValidationError

from bot.models.discovery import check_model, find_model, list_models
from bot.models.exchange import ModelError
from bot.models.providers import PROVIDERS
from bot.models.settings import ModelSettings
from tests.fakes.model import fail
from tests.rig.server import LoopbackServer

HOSTED = {n: row for n, row in PROVIDERS.items() if row.key_variable and not row.only_if_named}


async def offline(**settings):
    """Without an HTTP client, so any request would fail the test."""
    return await find_model(ModelSettings(**settings), None)


async def test_with_nothing_there_is_no_model(http):
    assert await find_model(ModelSettings(), http) is None


@pytest.mark.parametrize("row", HOSTED.values(), ids=HOSTED)
async def test_a_key_in_the_environment_is_enough(monkeypatch, row):
    monkeypatch.setenv(row.key_variable, "secret\n")
    for found in (await offline(), await offline(base_url=row.base_url + "/")):
        assert (found.base_url, found.api_key) == (row.base_url, "secret")
        assert found.label == f"{row.default_model} ({row.title})"
        assert "secret" not in repr(found)


async def test_settings_win_over_the_environment(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "other")
    found = await offline(provider="Groq", name="mine", api_key="given")
    assert (found.label, found.api_key) == ("mine (Groq)", "given")


@pytest.mark.parametrize("provider", ["", "openai"])
async def test_a_providers_key_never_goes_to_a_custom_url(monkeypatch, model, ask, provider):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    await ask(provider=provider, name="")
    assert set(model.authorizations) == {""}


async def test_another_servers_key_never_goes_to_the_provider(monkeypatch, refusing_url):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    monkeypatch.setenv("OPENAI_BASE_URL", refusing_url)
    with pytest.raises(ModelError, match="OPENAI_BASE_URL names another server"):
        await offline(base_url=PROVIDERS["openai"].base_url)


@pytest.mark.parametrize(
    ("prefix", "path", "field"), [("OPENAI", "/v1/", "stream_options"), ("ANTHROPIC", "", "system")]
)
async def test_the_official_packages_variables_work(monkeypatch, model, ask, prefix, path, field):
    model.api_key = "secret"
    monkeypatch.setenv(f"{prefix}_API_KEY", "secret")
    monkeypatch.setenv(f"{prefix}_BASE_URL", model.url + path)
    assert (await ask(base_url="", name="")).message.text == "You said: hi"
    assert field in model.requests[0]


async def test_a_provider_behind_openais_variables_keeps_its_handling(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    assert (await offline()).format == "responses"
    monkeypatch.setenv("OPENAI_BASE_URL", "https://api.deepseek.com/v1")
    found = await offline()
    assert (found.provider.id, found.format, found.api_key) == ("deepseek", "chat", "secret")


@pytest.mark.parametrize("name", ["github", "bedrock"])
async def test_some_variables_choose_nothing_by_themselves(monkeypatch, http, name):
    monkeypatch.setenv(PROVIDERS[name].key_variable, "secret")
    assert await find_model(ModelSettings(), http) is None
    assert (await offline(provider=name)).api_key == "secret"


def test_every_price_id_is_known():
    assert {row.price_id for row in PROVIDERS.values()} <= {"", *(one.id for one in priced)}


async def test_vision_and_context_are_guessed_unless_set(monkeypatch):
    seeing = ["gpt-5.6-luna", "o3", "us.anthropic.claude-opus-5", "gemma3:4b", "qwen2.5vl:7b"]
    for name in [*seeing, "gpt-oss:20b", "o3-mini", "gemma3:1b", "deepseek-flash", "qwen3:4b"]:
        assert (await offline(provider="ollama", name=name)).vision == (name in seeing)
    assert (await offline(provider="ollama", name="m")).context_tokens == 4096
    monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", "16384")
    assert (await offline(provider="ollama", name="m")).context_tokens == 16384
    found = await offline(provider="ollama", name="llava", vision=False, context_tokens=9)
    assert (found.vision, found.context_tokens) == (False, 9)


@pytest.mark.parametrize(
    "listing",
    [
        pytest.param([{"id": "a"}], id="GitHub"),
        pytest.param({"modelSummaries": [{"modelId": "a"}]}, id="Bedrock"),
        pytest.param(
            {"models": [{"slug": "a"}, {"slug": "b", "visibility": "hide"}]}, id="ChatGPT"
        ),
        pytest.param({"models": [{"name": "a"}], "data": [{"id": "a"}]}, id="llama.cpp"),
    ],
)
async def test_each_shape_of_list_is_read(http, listing):
    async def answer(request):
        return web.json_response(listing)

    server = LoopbackServer()
    server.app.router.add_get("/models", answer)
    await server.start()
    try:
        assert await list_models(await offline(base_url=server.url, name="m"), http) == ["a"]
    finally:
        await server.stop()


async def test_a_local_ollama_offers_its_first_local_chat_model(monkeypatch, model, http):
    monkeypatch.setenv("OLLAMA_HOST", model.url.removeprefix("http://"))
    model.models = ["nomic-embed-text", "gpt-oss:120b-cloud"]
    assert await find_model(ModelSettings(), http) is None
    model.models.append("qwen3:4b")
    assert (await find_model(ModelSettings(), http)).label == "qwen3:4b (Ollama)"


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434/v1"),
        ("0.0.0.0", "http://127.0.0.1:11434/v1"),
        (":9", "http://127.0.0.1:9/v1"),
        ("[::1]", "http://[::1]:11434/v1"),
        ("https://box.test/", "https://box.test/v1"),
    ],
)
async def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert (await offline(provider="ollama", name="m")).base_url == url


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ({"provider": "groq"}, "Set GROQ_API_KEY"),
        ({"api_key": "k"}, "Set GREENROOM_MODEL__PROVIDER"),
        ({"name": "m"}, "Nothing serves the model m"),
        ({"provider": "ollama"}, "Cannot reach"),
        ({"provider": "groq", "api_key": "“k”"}, "Copy it again"),
    ],
)
async def test_half_a_configuration_names_what_is_missing(http, settings, fix):
    with pytest.raises(ModelError, match=fix):
        await find_model(ModelSettings(**settings), http)


@pytest.mark.parametrize(
    "wrong",
    [
        {"provider": "opnai"},
        {"base_url": "localhost:8080"},
        {"base_url": "http://box.test:port"},
        {"base_url": "http://me:secret@box.test"},
        {"max_output_tokens": 0},
        {"apikey": "secret"},
    ],
)
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(ValidationError, match=next(iter(wrong))) as caught:
        ModelSettings(**wrong)
    assert "secret" not in str(caught.value)


async def test_the_check_proves_the_key_and_the_name(model, connect, http):
    model.api_key = "right"
    with pytest.raises(ModelError, match="rejected the API key"):
        await check_model((await connect(api_key="wrong")).endpoint, http)

    pasted = f"{model.base_url}/chat/completions"
    endpoint = (await connect(api_key="right", base_url=pasted)).endpoint
    assert await check_model(endpoint, http) == f"{endpoint.label} answers"

    model.will(fail(404, "no such model"))
    with pytest.raises(ModelError, match=r"GREENROOM_MODEL__NAME.*It offers: test-model"):
        await check_model(endpoint, http)
