import pytest

from tests.fakes.media import KEY, MediaServer, TelegramWithVoice
from tests.fakes.model import ScriptedModel


@pytest.fixture(autouse=True)
def telegram_with_voice(monkeypatch):
    monkeypatch.setattr("tests.room.StrictTelegram", TelegramWithVoice)


@pytest.fixture
async def media(room):
    """Written down as `studio`, and in no chain yet."""
    server = MediaServer()
    await server.start()
    room.configure(models__studio__base_url=f"{server.url}/v1", models__studio__api_key=KEY)
    yield server
    await room.stop()
    await server.stop()
    assert not server.refused


@pytest.fixture
async def eyes(room):
    """The `vision` role."""
    server = ScriptedModel()
    await server.start()
    room.configure(
        models__eyes__base_url=server.base_url, models__eyes__name="eyes", roles__vision="eyes"
    )
    yield server
    await room.stop()
    await server.stop()
