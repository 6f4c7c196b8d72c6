"""What the proxy speaks with a program: one plain request, or one CONNECT."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from http import HTTPStatus
from urllib.parse import urlsplit

import h11

from sandbox.egress import tls
from sandbox.egress.policy import host_name
from sandbox.egress.remote import Remote
from sandbox.egress.wire import Refusal, Side, Target, Wire

_HEAD_SECONDS = 60
_HOP_BY_HOP = {
    *(b"connection", b"keep-alive", b"te", b"trailer", b"upgrade"),
    *(b"proxy-authorization", b"proxy-connection"),
}


async def serve(
    program: Side, reach: Callable[[Target], AbstractAsyncContextManager[Remote]]
) -> None:
    client = Wire(program, h11.SERVER)
    async with _explaining(client):
        request = await _request(client)
        if request.method == b"CONNECT":
            target = _target(request.target, tunnelled=True)
            async with reach(target) as server:
                await client.send(h11.Response(status_code=200, reason="Connected", headers=[]))
                await _carry(client, server, target)
        else:
            target, path = _split_url(request.target)
            _require_host(request, target)
            async with reach(target) as server:
                await _forward(client, request, path, server, target)


@asynccontextmanager
async def _explaining(client: Wire) -> AsyncIterator[None]:
    try:
        yield
    except Refusal as refusal:
        await _refuse(client, refusal)
    except h11.ProtocolError:
        await _refuse(client, Refusal(HTTPStatus.BAD_GATEWAY, "the HTTP exchange broke off."))


async def _refuse(client: Wire, refusal: Refusal) -> None:
    if client.http.our_state not in (h11.IDLE, h11.SEND_RESPONSE):
        raise ConnectionAbortedError  # Part of an answer is out already.
    text = f"Greenroom: {refusal}"
    body = f"{text}\n"
    # Of a refused CONNECT, most programs show the status line at best.
    head = f"HTTP/1.1 {refusal.status.value} {text}\r\nContent-Type: text/plain\r\n"
    head += f"Content-Length: {len(body)}\r\nConnection: close\r\n\r\n"
    await client.side.write((head + body).encode())


async def _request(client: Wire) -> h11.Request:
    try:
        async with asyncio.timeout(_HEAD_SECONDS):
            request = await client.receive()
    except h11.RemoteProtocolError as error:
        status = HTTPStatus(error.error_status_hint)
        too_large = status is HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE
        text = "headers can have 64 KiB." if too_large else "only HTTP and TLS can leave."
        raise Refusal(status, text) from None
    if not isinstance(request, h11.Request):
        raise ConnectionAbortedError
    # Two parsers could disagree on where such a request ends, and one find a second in it.
    if {b"content-length", b"transfer-encoding"} <= {name for name, _ in request.headers}:
        raise Refusal(HTTPStatus.BAD_REQUEST, "the request states its length twice.")
    return request


def _target(authority: bytes, tunnelled: bool = False) -> Target:
    with suppress(ValueError):
        text = authority.decode()
        parts = urlsplit(f"//{text}")
        if parts.netloc == text and "@" not in text and parts.port != 0:
            port = parts.port or (443 if tunnelled else 80)
            return Target(host_name(parts.hostname or ""), port, tunnelled)
    raise Refusal(HTTPStatus.BAD_REQUEST, "that is not a host name or an IP address.")


def _split_url(url: bytes) -> tuple[Target, bytes]:
    scheme, _, rest = url.partition(b"://")
    if scheme.lower() != b"http":
        raise Refusal(HTTPStatus.BAD_REQUEST, "this proxy takes http:// URLs, and CONNECT.")
    authority = rest.partition(b"/")[0].partition(b"?")[0]
    path = rest.removeprefix(authority).removeprefix(b"/")
    return _target(authority.rpartition(b"@")[2]), b"/" + path


def _require_host(request: h11.Request, target: Target) -> None:
    if any(_target(value).host != target.host for key, value in request.headers if key == b"host"):
        raise Refusal(HTTPStatus.BAD_REQUEST, f"the Host header must be {target.host}.")


async def _carry(connect: Wire, server: Remote, target: Target) -> None:
    """A tunnel carries TLS or plain HTTP, and either must name the tunnel's host."""
    program = connect.side
    async with asyncio.timeout(_HEAD_SECONDS):
        start = connect.unparsed or await program.read()
        is_tls = start.startswith(tls.HANDSHAKE)
        hello = await tls.hello_for(target.host, program, start) if is_tls else None
    if hello:
        await _both(_upload(hello, program, server), _download(server, program))
    elif is_tls:
        await program.write(tls.ACCESS_DENIED)
    else:
        client = Wire(program, h11.SERVER)
        client.http.receive_data(start)
        async with _explaining(client):
            request = await _request(client)
            _require_host(request, target)
            if not request.target.startswith(b"/"):
                raise Refusal(HTTPStatus.BAD_REQUEST, "a request in a tunnel takes a path.")
            await _forward(client, request, request.target, server, target)


async def _upload(data: bytes, program: Side, server: Remote) -> None:
    while data:
        await server.write(data)
        data = await program.read()
    server.write_eof()


async def _download(server: Remote, program: Side) -> None:
    while data := await server.read():
        await program.write(data)


async def _forward(
    client: Wire, request: h11.Request, path: bytes, remote: Remote, target: Target
) -> None:
    """One request, parsed and written anew. Both sides then close, so that none follows it."""
    host = target.authority.removesuffix(":80").encode()
    if remote.is_proxy:
        path = b"http://" + host + path
    headers = [(b"Host", host), *(each for each in _headers(request) if each[0].lower() != b"host")]
    server = Wire(remote, h11.CLIENT)
    await server.send(h11.Request(method=request.method, target=path, headers=headers))
    await _both(_pass_on(client, server), _pass_on(server, client))


async def _pass_on(source: Wire, sink: Wire) -> None:
    while not isinstance(event := await source.receive(), h11.EndOfMessage):
        if isinstance(event, h11.Response):
            status, reason = event.status_code, event.reason
            event = h11.Response(status_code=status, reason=reason, headers=_headers(event))
        if not isinstance(event, h11.Response | h11.InformationalResponse | h11.Data):
            raise ConnectionAbortedError
        await sink.send(event)
    await sink.send(h11.EndOfMessage())


def _headers(message: h11.Request | h11.Response) -> list[tuple[bytes, bytes]]:
    kept = [each for each in message.headers.raw_items() if each[0].lower() not in _HOP_BY_HOP]
    return [*kept, (b"Connection", b"close")]


async def _both(upload: Coroutine[None, None, None], download: Coroutine[None, None, None]) -> None:
    """Lasts as long as the download: a server may answer before it has read everything."""
    uploading, downloading = asyncio.create_task(upload), asyncio.create_task(download)
    try:
        await asyncio.wait([uploading, downloading], return_when=asyncio.FIRST_COMPLETED)
        if not downloading.done():
            with suppress(ConnectionError):
                uploading.result()
        await downloading
    finally:
        uploading.cancel()
        downloading.cancel()
        await asyncio.gather(uploading, downloading, return_exceptions=True)
