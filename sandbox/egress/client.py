"""An aiohttp client behind the address guard, for URLs that a person or a model chose."""

import errno
import socket
from contextvars import ContextVar
from ipaddress import ip_address
from typing import Any

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult

from sandbox.egress.guard import Guard, Route, family

# aiohttp connects in the task of the request, so this carries each hop's route to the connector.
_route: ContextVar[Route | None] = ContextVar("route", default=None)


def guarded_client(guard: Guard, **options: Any) -> aiohttp.ClientSession:
    """A request raises PrivateAddress when its URL, or any redirect, leads to one."""

    async def check(
        request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        url, scheme = request.url, "https" if request.is_ssl() else "http"
        try:
            route = await guard.route(scheme, url.raw_host or "", url.port or 0)
        except ValueError as error:
            raise aiohttp.InvalidURL(url, str(error)) from None
        except OSError as error:
            raise aiohttp.ClientConnectorError(request.connection_key, error) from None
        request.update_proxy(route.proxy, None, None)
        token = _route.set(route)
        try:
            return await send(request)
        finally:
            _route.reset(token)

    connector = aiohttp.TCPConnector(
        resolver=_CheckedAddresses(), use_dns_cache=False, socket_factory=_checked_socket
    )
    return aiohttp.ClientSession(
        connector=connector, middlewares=[check], cookie_jar=aiohttp.DummyCookieJar(), **options
    )


def _checked_route() -> Route:
    if route := _route.get():
        return route
    raise PermissionError(errno.EPERM, "the request went around the address guard")


def _checked_socket(info: aiohttp.AddrInfoType) -> socket.socket:
    if ip_address(info[4][0]) not in _checked_route().addresses:
        raise PermissionError(errno.EPERM, "the address guard did not check this address")
    return socket.socket(*info[:3])


class _CheckedAddresses(AbstractResolver):
    async def resolve(self, host: str, port: int = 0, *_: Any, **__: Any) -> list[ResolveResult]:
        return [
            ResolveResult(
                hostname=host, host=str(each), port=port, family=family(each), proto=0, flags=0
            )
            for each in _checked_route().addresses
        ]

    async def close(self) -> None:
        """It holds nothing."""
