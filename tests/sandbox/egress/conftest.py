import asyncio

import pytest

from tests.sandbox.egress.internet import Rights, Site


@pytest.fixture
async def site(tmp_path, monkeypatch):
    """Also takes the place of DNS, so that no name leads anywhere else."""
    site = Site(tmp_path / "site")
    site.folder.mkdir()
    await site.start()
    monkeypatch.setattr(asyncio.get_running_loop(), "getaddrinfo", site.getaddrinfo)
    yield site
    await site.stop()


@pytest.fixture
def rights():
    return Rights()
