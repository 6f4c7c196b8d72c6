"""The real relay and proxy, joined in one process, so that a test can choose every byte."""

import asyncio
import random
import socket
import ssl
from contextlib import closing, suppress

import pytest

from sandbox.egress.guard import Guard
from sandbox.egress.proxy import MAX_REFUSED, Proxy
from sandbox.egress.settings import EgressSettings
from sandbox.egress.tunnels import Tunnels
from sandbox.guest import frames
from sandbox.guest.relay import Relay
from tests.sandbox.egress.internet import Dialler, resolving
from tests.sandbox.support import until

PUBLIC = "93.184.216.34"


class Program:
    def __init__(self, site, rights):
        self.dialler = Dialler(*site.ports.values())
        names = resolving(files=[PUBLIC], other=[PUBLIC], inner=["10.0.0.7"], gate=["10.0.0.2"])
        guard = Guard(EgressSettings(), names, self.dialler)
        self.proxy = Proxy(EgressSettings(), lambda host: rights("1", host), guard)
        self.listener = socket.create_server(("127.0.0.1", 0))

    async def connect(self):
        return await asyncio.open_connection(*self.listener.getsockname())

    async def sends(self, text):
        """All that comes back until the proxy closes."""
        reader, writer = await self.connect()
        with closing(writer):
            writer.write(text.encode("latin-1"))
            return (await reader.read()).decode()

    async def shakes_hands(self, authority, name, site):
        reader, writer = await self.connect()
        with closing(writer):
            writer.write(connect(authority).encode())
            assert b" 200 " in await reader.readuntil(b"\r\n\r\n")
            context = ssl.create_default_context(cadata=site.certificate)
            context.check_hostname = False
            await writer.start_tls(context, server_hostname=name)


def get(url, host=None, more=""):
    return f"GET {url} HTTP/1.1\r\nHost: {host or url.split('/')[2]}\r\n{more}\r\n"


def connect(authority):
    return f"CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\n\r\n"


@pytest.fixture
async def program(site, rights, caplog):
    rights.allow("files.test")
    program, loop, decoder = Program(site, rights), asyncio.get_running_loop(), frames.Decoder()

    def to_relay(data):
        for frame in decoder.feed(data):
            loop.call_soon(relay.take, *frame)

    tunnels = Tunnels(to_relay, program.proxy.serve)
    relay = Relay(program.listener.dup().detach(), lambda *f: loop.call_soon(tunnels.take, *f))
    loop.add_reader(relay.poll.fileno(), relay.step, 0)
    with program.listener:
        yield program
    loop.remove_reader(relay.poll.fileno())
    await tunnels.close()
    errors = [each for each in caplog.get_records("call") if each.levelname == "ERROR"]
    # The site may still be writing when its reader goes.
    assert [each for each in errors if each.name != "aiohttp.server"] == []


async def test_refused_hosts_are_explained_listed_and_bounded(program, rights):
    rights.bar("bad.test")
    assert "b.test is not allowed yet" in await program.sends(get("http://B.test./"))
    assert "403 Greenroom: bad.test is barred" in await program.sends(connect("bad.test:443"))
    for host in ("a.test", "b.test"):
        await program.sends(connect(f"{host}:443"))
    assert program.proxy.take_refused() == (("b.test", "a.test"), ("bad.test",))
    assert program.proxy.take_refused() == ((), ())

    for number in range(MAX_REFUSED + 5):
        await program.sends(connect(f"h{number}.test:443"))
    assert len(program.proxy.take_refused()[0]) == MAX_REFUSED
    assert program.dialler.dialled == []


async def test_private_addresses_are_barred_even_when_allowed(program, rights):
    rights.allow("inner.test", "10.0.0.1")
    for host in ("inner.test", "10.0.0.1", "[::ffff:a9fe:a9fe]"):
        for request in (get(f"http://{host}/"), connect(f"{host}:443")):
            answer = await program.sends(request)
            assert "only an admin can open" in answer
            assert "10.0.0.7" not in answer
    assert program.proxy.take_refused() == ((), ("inner.test", "10.0.0.1", "169.254.169.254"))
    assert program.dialler.dialled == []


async def test_a_connection_carries_one_request_to_the_checked_address(program, site):
    second = get("/hello", "other.test")
    answer = await program.sends(
        get(f"{site.url()}/hello", more="Proxy-Connection: a\r\n") + second
    )
    assert answer.endswith("Connection: close\r\n\r\nHello from files.test")
    assert ["Proxy-Connection" in each.headers for each in site.requests] == [False]
    assert program.dialler.dialled == [PUBLIC]


async def test_a_request_cannot_name_another_site(program, site):
    tunnel = connect(f"files.test:{site.ports['http']}")
    for request in (get(f"{site.url()}/hello", "other.test"), tunnel + get("/hello", "other.test")):
        assert "the Host header must be files.test" in await program.sends(request)
    assert "takes a path" in await program.sends(tunnel + get("http://other.test/", "files.test"))
    assert "only HTTP and TLS" in await program.sends(tunnel + "SSH-2.0-x\r\n\r\n")
    assert site.requests == []
    assert "Hello from files.test" in await program.sends(tunnel + get("/hello", "files.test"))


async def test_tls_must_name_the_tunnels_host(program, site):
    authority = f"files.test:{site.ports['https']}"
    await program.shakes_hands(authority, "FILES.test", site)
    for name in ("other.test", None):
        with pytest.raises(ssl.SSLError, match="ACCESS_DENIED"):
            await program.shakes_hands(authority, name, site)


async def test_bad_requests_get_a_reason(program, site, rights):
    rights.allow("gone.test")
    twice = "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n"
    for request, reason in {
        get(site.url(), more=f"A: {'a' * 66_000}\r\n"): "431 Greenroom: headers can have 64 KiB",
        get(site.url(), more=twice): "states its length twice",
        get("ftp://files.test/"): "takes http:// URLs",
        connect("2130706433:80"): "not a host name",
        connect("files.test:99999"): "not a host name",
        connect("gone.test:443"): "502 Greenroom: gone.test:443 cannot be reached: the name was",
        connect("files.test:1"): "it refused the connection",
    }.items():
        assert reason in await program.sends(request)


async def test_damaged_requests_reach_no_other_site(program, site):
    dice = random.Random(1)
    tunnel = connect(f"files.test:{site.ports['http']}")
    good = [
        get(f"{site.url()}/hello"),
        tunnel + get("/hello", "files.test"),
        tunnel + "\x16\3\1\0\1",
    ]
    for _ in range(300):
        text = bytearray(dice.choice(good).encode())
        text[dice.randrange(len(text))] = dice.choice(b"\0\r\n @:/[]#?%\\\xffa0")
        reader, writer = await program.connect()
        with closing(writer), suppress(ConnectionResetError):
            writer.write(text)
            writer.write_eof()
            await reader.read()
    assert {each.headers["Host"].split(":")[0] for each in site.requests} == {"files.test"}


async def test_connections_over_the_cap_wait_their_turn(program, site):
    idle = [await program.connect() for _ in range(frames.MAX_CONNECTIONS)]
    waiting = asyncio.create_task(program.sends(get(f"{site.url()}/hello")))
    await asyncio.wait([waiting], timeout=0.1)
    assert site.requests == []
    for _, writer in idle:
        writer.close()
    assert "Hello" in await waiting


async def test_a_download_ends_when_its_reader_goes(program, site):
    _, writer = await program.connect()
    writer.write(get(f"{site.url()}/endless").encode())
    await until(lambda: site.streaming)
    writer.transport.abort()
    await until(lambda: not site.streaming)
    assert site.streamed < 100_000_000


@pytest.fixture
async def gate(program, site):
    """The proxy that the bot itself sits behind. It leads every tunnel to the site."""
    heads = []

    async def copy(reader, writer):
        with closing(writer), suppress(ConnectionError, RuntimeError):
            while data := await reader.read(1 << 16):
                writer.write(data)

    async def serve(reader, writer):
        heads.append((await reader.readuntil(b"\r\n\r\n")).decode())
        port = site.ports["https" if ":443 " in heads[-1] else "http"]
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        if heads[-1].startswith("CONNECT"):
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            far_writer.write(heads[-1].encode())
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

    with closing(await asyncio.start_server(serve, "127.0.0.1", 0)) as server:
        program.dialler.ports = [server.sockets[0].getsockname()[1]]
        yield f"gate.test:{program.dialler.ports[0]}", heads


async def test_it_goes_through_the_bots_own_proxy(program, site, gate, monkeypatch):
    address, heads = gate
    monkeypatch.setenv("HTTP_PROXY", address)
    monkeypatch.setenv("HTTPS_PROXY", f"http://ana:hush@{address}")
    assert "Hello from files.test" in await program.sends(get("http://files.test/hello"))
    await program.shakes_hands("files.test:443", "files.test", site)
    monkeypatch.setenv("HTTP_PROXY", f"http://ana:hush@{address}")
    assert "Hello from files.test" in await program.sends(get("http://files.test/hello"))

    assert [(head.split(" HTTP")[0], "Basic YW5hOmh1c2g=" in head) for head in heads] == [
        ("GET http://files.test/hello", False),
        ("CONNECT files.test:443", True),
        ("CONNECT files.test:80", True),
    ]
    assert set(program.dialler.dialled) == {"10.0.0.2"}
