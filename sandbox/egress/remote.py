"""The proxy's connection to a server, straight or through the bot's own proxy."""

import asyncio
import base64
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from http import HTTPStatus

import h11
from yarl import URL

from sandbox.egress.guard import Guard
from sandbox.egress.wire import Refusal, Target, Wire
from sandbox.guest import frames

_CONNECT_SECONDS = 30
_STALL_SECONDS = 300


class Remote:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self.is_proxy = False

    async def read(self, size: int = frames.CHUNK) -> bytes:
        return await self._reader.read(size)

    async def write(self, data: bytes) -> None:
        if self._writer.is_closing():  # uvloop would raise RuntimeError.
            raise ConnectionResetError
        self._writer.write(data)
        async with asyncio.timeout(_STALL_SECONDS):
            await self._writer.drain()

    def write_eof(self) -> None:
        if not self._writer.is_closing() and self._writer.can_write_eof():
            self._writer.write_eof()


@asynccontextmanager
async def connect(guard: Guard, target: Target) -> AsyncIterator[Remote]:
    async with AsyncExitStack() as stack:
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                remote = await _open(guard, target, stack)
        except (OSError, h11.ProtocolError) as error:
            text = f"{target.authority} cannot be reached: {_cause(error)}."
            raise Refusal(HTTPStatus.BAD_GATEWAY, text) from None
        yield remote


async def _open(guard: Guard, target: Target, stack: AsyncExitStack) -> Remote:
    route = await guard.route("https" if target.tunnelled else "http", target.host, target.port)
    proxy = route.proxy
    tls_name = proxy.raw_host if proxy and proxy.scheme == "https" else None
    reader, writer = await asyncio.open_connection(
        sock=await guard.dial(route), ssl=True if tls_name else None, server_hostname=tls_name
    )
    stack.callback(writer.transport.abort)
    remote = Remote(reader, writer)
    # A proxy's error page can quote the request, so one with a password is never relayed.
    if proxy and (target.tunnelled or proxy.user):
        await _tunnel_through(proxy, remote, target)
    else:
        remote.is_proxy = bool(proxy)
    return remote


async def _tunnel_through(proxy: URL, remote: Remote, target: Target) -> None:
    headers = [("Host", target.authority)]
    if proxy.user:
        secret = base64.b64encode(f"{proxy.user}:{proxy.password or ''}".encode()).decode()
        headers.append(("Proxy-Authorization", f"Basic {secret}"))
    wire = Wire(remote, h11.CLIENT)
    await wire.send(h11.Request(method="CONNECT", target=target.authority, headers=headers))
    await wire.send(h11.EndOfMessage())
    while not isinstance(answer := await wire.receive(), h11.Response):
        pass
    if answer.status_code >= HTTPStatus.MULTIPLE_CHOICES:
        text = f"the bot's own proxy answered {answer.status_code} for {target.authority}."
        raise Refusal(HTTPStatus.BAD_GATEWAY, text)


def _cause(error: Exception) -> str:
    """An error's own text can name addresses of the bot's network."""
    if isinstance(error, socket.gaierror):
        return "the name was not found"
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    if isinstance(error, ConnectionRefusedError):
        return "it refused the connection"
    return "the connection failed"
