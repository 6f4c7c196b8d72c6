"""Servers that cut a long conversation without a word, and prefixes that change."""

import pytest

from bot.http import new_client
from bot.models.providers import PROVIDERS
from bot.models.resolving import chosen_provider, resolve
from bot.models.settings import ModelSettings
from tests.fakes.model import DONE, delta, raw, say, thinking

WORDS = "some plain words to read " * 150  # 750 tokens


@pytest.fixture(autouse=True)
def usual_context(monkeypatch):
    monkeypatch.delenv("OLLAMA_CONTEXT_LENGTH", raising=False)


@pytest.mark.parametrize(
    "reply", [say("Noted."), raw(delta(content="Noted."), delta("stop"), DONE)]
)
async def test_ollama_is_never_sent_more_than_it_reads(room, reply):
    await room.start(model__provider="ollama")
    room.model.will(*[reply] * 20)

    for number, length in enumerate([1, 2, 1, 2, 2, 1, 2]):
        assert await room.ben.asks(f"number {number}: {WORDS * length}") == "Noted."

    assert max(map(len, room.model.raw_requests)) / 4 < 4096


async def test_a_message_that_ollama_would_cut_is_refused_and_the_talk_goes_on(room):
    await room.start(model__provider="ollama")

    assert "more than the model can read" in await room.ben.asks("汉字" * 2000)
    assert "You said" in await room.ben.asks("hello")
    assert len(room.model.requests) == 1


async def test_an_admin_learns_that_the_persona_alone_fills_the_context(room):
    await room.start(model__context_tokens=200)

    assert "GREENROOM_MODEL__CONTEXT_TOKENS" in await room.ana.asks("hello")
    assert not room.model.requests


async def test_ollama_is_known_by_its_port():
    settings = ModelSettings(base_url="http://server.invalid:11434/v1", name="qwen3")

    async with new_client() as http:
        endpoint = resolve(settings, chosen_provider(settings), http)  # asks no server

    assert endpoint.base_url == settings.base_url
    assert endpoint.context_tokens == PROVIDERS["ollama"].context_tokens


async def test_claudes_thinking_is_left_out_whenever_its_prefix_changes(room):
    await room.start(model__format="messages", model__context_tokens=6000)
    room.model.will(*[thinking("Hmm", say("Noted."))] * 30)
    await room.ben.asks("one")
    await room.ben.asks("two")
    assert b"Hmm" in room.model.raw_requests[-1]

    assert await room.ben.asks("@programmer three") == "Noted."
    assert b"Hmm" not in room.model.raw_requests[-1]
    assert await room.ben.asks("four") == "Noted."
    await room.ben.asks("/persona programmer")
    for _ in range(8):
        assert await room.ben.asks(WORDS) == "Noted."

    assert b"Summary of the conversation" in b"".join(room.model.raw_requests)
    assert not room.model.refused
