"""The address guard: a name that somebody else chose leads only to the public internet."""

import asyncio
import socket
import urllib.request
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import aiohappyeyeballs
from yarl import URL

from sandbox.egress.policy import host_name
from sandbox.egress.settings import EgressSettings, openings

Address = IPv4Address | IPv6Address
Resolve = Callable[[str], Awaitable[Sequence[str]]]
Dial = Callable[[Sequence[Address], int], Awaitable[socket.socket]]

_IPV6_INTERNET = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# What `is_global` lets through, in some or all versions of Python.
_SPECIAL = [
    ip_network("168.63.129.16/32"),  # Azure's host agent.
    ip_network("192.0.0.0/24"),  # Protocol assignments, and Oracle's older metadata service.
    ip_network("192.88.99.0/24"),  # 6to4 relays.
    ip_network("224.0.0.0/4"),  # Multicast.
    ip_network("2001::/23"),  # Protocol assignments, Teredo among them.
    ip_network("2002::/16"),  # 6to4.
    ip_network("3fff::/20"),  # Documentation.
]


class PrivateAddress(Exception):
    def __init__(self, host: str) -> None:
        # The address stays out of the text: it would map the private network for the asker.
        super().__init__(f"{host} is a private or reserved address, which only an admin can open.")


@dataclass(frozen=True)
class Route:
    """Where to dial: the host's checked addresses, or those of the bot's own `proxy`."""

    addresses: Sequence[Address]
    port: int
    proxy: URL | None = None


def is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        if address.ipv4_mapped or address in _NAT64:
            return is_public(IPv4Address(address.packed[-4:]))
        if address not in _IPV6_INTERNET:
            return False
    return address.is_global and not any(address in network for network in _SPECIAL)


def literal(host: str) -> Address | None:
    with suppress(ValueError):
        return ip_address(host)
    return None


def proxy_for(origin: URL) -> URL | None:
    """The proxy that the bot's own environment names for this origin."""
    proxy = urllib.request.getproxies().get(origin.scheme)
    if not proxy or urllib.request.proxy_bypass(origin.authority):
        return None
    return URL(proxy if "://" in proxy else f"http://{proxy}")


def family(address: Address) -> socket.AddressFamily:
    return socket.AF_INET if address.version == 4 else socket.AF_INET6


async def _resolve(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(each[4][0]) for each in found]


async def _dial(addresses: Sequence[Address], port: int) -> socket.socket:
    choices = [(family(each), socket.SOCK_STREAM, 0, "", (str(each), port)) for each in addresses]
    return await aiohappyeyeballs.start_connection(choices, happy_eyeballs_delay=0.25)


class Guard:
    def __init__(
        self, settings: EgressSettings, resolve: Resolve = _resolve, dial: Dial = _dial
    ) -> None:
        self._openings = openings(settings.private_addresses)
        self._resolve = resolve
        self._dial = dial

    def permits(self, address: Address, port: int) -> bool:
        return is_public(address) or any(
            address in opening.network and opening.port in (None, port)
            for opening in self._openings
        )

    async def route(self, scheme: str, host: str, port: int) -> Route:
        """Resolve once and check. Raises PrivateAddress, OSError, or ValueError for a bad name."""
        host = host_name(host)
        proxy = proxy_for(URL.build(scheme=scheme, host=host, port=port))
        try:
            found = await self._addresses(host)
        except OSError:
            if not proxy:
                raise
            found = []  # Behind a proxy, it is common that only the proxy can resolve names.
        permitted = [each for each in found if self.permits(each, port)]
        if not proxy or any(each.is_loopback for each in found):
            if not permitted:
                raise PrivateAddress(host)
            return Route(permitted, port)
        if permitted != found:  # The proxy might pick any of them.
            raise PrivateAddress(host)
        if proxy.scheme not in ("http", "https") or not (proxy.raw_host and proxy.port):
            raise OSError("the bot's own proxy is not an HTTP proxy")
        return Route(await self._addresses(proxy.raw_host), proxy.port, proxy)

    async def dial(self, route: Route) -> socket.socket:
        return await self._dial(route.addresses, route.port)

    async def _addresses(self, host: str) -> list[Address]:
        found = [host] if literal(host) else await self._resolve(host)
        return [getattr(each, "ipv4_mapped", None) or each for each in map(ip_address, found)]
