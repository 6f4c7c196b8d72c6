"""Network by host. Both sites are this test's own, on loopback."""

import pytest
from aiohttp import web

from tests.fakes.model import call, say
from tests.rig.server import LoopbackServer


class Site(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.visits = 0
        self.app.router.add_get("/", self._page)

    async def _page(self, request):
        self.visits += 1
        return web.Response(text="the page")

    def fetch(self, host="127.0.0.1"):
        url = self.url.replace("127.0.0.1", host)
        return f"curl --silent --noproxy '' {url}"


@pytest.fixture
async def site(room, any_backend):
    site = Site()
    await site.start()
    await room.start(sandbox__private_addresses=site.url.removeprefix("http://"))
    yield site
    await site.stop()


async def test_a_new_host_is_refused_then_asked_about_then_reached(room, site):
    both = f"{site.fetch()}; {site.fetch('localhost')}"
    room.model.will(call("shell", command=both), call("shell", command=site.fetch()), say("Read."))
    room.ben.says("go")

    prompt = await room.ben.is_asked("Allow 127.0.0.1, localhost for this session?")
    assert "could be sent there" in prompt.text
    assert site.visits == 0

    await room.ben.presses("Approve", prompt)
    await room.ben.hears("Read.")
    first, second = room.seen_by_model("tool")
    assert "Nothing was run again" in first
    assert second == "the page"
    assert site.visits == 1


async def test_leave_is_for_one_session_until_it_is_revoked(room, site):
    room.ben.says(f"/sh {site.fetch()}")
    await room.ben.presses("Approve", await room.ben.is_asked("Allow"))
    await room.settled()
    await room.start()
    assert "this session: 127.0.0.1" in await room.ben.asks("/hosts", expecting="/hosts revoke")

    room.cleo.says(f"/sh {site.fetch()}")
    await room.cleo.presses("Deny", await room.cleo.is_asked("Allow"))
    await room.cleo.hears("out of reach")
    await room.ben.asks("/hosts revoke http://127.0.0.1/page", expecting="Revoked")
    room.ben.says(f"/sh {site.fetch()}")
    await room.ben.is_asked("Allow")
    assert site.visits == 0


async def test_admins_allow_and_bar_for_everybody(room, site):
    assert "Only an admin" in await room.ben.asks("/hosts allow 127.0.0.1")
    assert "Write a host as" in await room.ana.asks("/hosts allow *")
    await room.ana.asks("/hosts allow 127.0.0.1")
    assert await room.ben.asks(f"/sh {site.fetch()}") == "the page"

    await room.ana.asks("/hosts bar 127.0.0.1, localhost")
    await room.ana.asks("/mode yolo")

    assert "barred" in await room.ana.asks(f"/sh {site.fetch()}")
    assert "barred" in await room.ana.asks(f"/sh {site.fetch('sub.localhost')}")
    assert site.visits == 1
