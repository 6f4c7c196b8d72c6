import pytest

from tests.fakes.model import ScriptedModel

SPARE_KEY = "sk-spare-0123456789abcdef"


@pytest.fixture
async def spare(room):
    """A second server, whose model is written down as `spare` and is in no chain yet."""
    server = ScriptedModel(api_key=SPARE_KEY, models=("spare-model", "spare-large"))
    await server.start()
    room.configure(
        models__spare__base_url=server.base_url,
        models__spare__name="spare-model",
        models__spare__api_key=SPARE_KEY,
    )
    yield server
    await room.stop()
    await server.stop()
