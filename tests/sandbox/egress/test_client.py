"""The guard's aiohttp client. Every address here is one of the test's own servers."""

import aiohttp
import pytest

from sandbox.egress.client import guarded_client
from sandbox.egress.guard import Guard, PrivateAddress
from sandbox.egress.settings import EgressSettings


@pytest.fixture
async def client(site):
    """Only the site's plain port is open."""
    settings = EgressSettings(private_addresses=f"127.0.0.1:{site.ports['http']}")
    async with guarded_client(Guard(settings)) as client:
        yield client


async def test_each_hop_is_resolved_once(client, site):
    onward = site.url(host="other.test") + "/hello"
    async with client.get(f"{site.url()}/redirect", params={"to": onward}) as response:
        assert await response.text() == "Hello from other.test"
    assert site.looked_up == ["files.test", "other.test"]


@pytest.mark.parametrize("host", ["other.test", "127.0.0.1", "[::ffff:127.0.0.1]"])
async def test_a_redirect_to_a_private_address_is_refused(client, site, host):
    with pytest.raises(PrivateAddress):
        await client.get(f"{site.url()}/redirect", params={"to": site.url("https", host)})
    assert len(site.requests) == 1


async def test_other_failures_are_aiohttps_own(client, site):
    with pytest.raises(aiohttp.InvalidURL):
        await client.get(site.url(host="0x7f.1"))
    with pytest.raises(aiohttp.ClientConnectorError, match="not known"):
        await client.get(site.url(host="unknown.invalid"))
    with pytest.raises(aiohttp.ClientConnectorError, match="around the address guard"):
        await client.get(site.url(host="127.0.0.1"), middlewares=())
    assert site.requests == []


async def test_it_goes_through_the_bots_own_proxy(client, site, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", site.url(host="ana:hush@gate.test"))
    async with client.get("http://far.invalid/hello") as response:
        assert await response.text() == "Hello from far.invalid"
    assert site.requests[0].headers["Proxy-Authorization"] == "Basic YW5hOmh1c2g="
