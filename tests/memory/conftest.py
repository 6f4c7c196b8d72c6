import pytest

from tests.fakes.embeddings import EmbeddingServer


@pytest.fixture
async def embeddings():
    server = EmbeddingServer()
    await server.start()
    yield server
    await server.stop()
