"""A small internet on loopback: one site under every `.test` name, over HTTP and HTTPS."""

import asyncio
import datetime
import hashlib
import random
import socket
import ssl

from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from sandbox.egress.policy import Verdict

BIG = random.Random(1).randbytes(6_000_000)
_NAMES = ("files.test", "other.test")


class Rights:
    """What people and admins have decided. Every other host is still to be asked about."""

    def __init__(self):
        self.verdicts = {}

    def allow(self, *hosts, session="1"):
        self.verdicts |= {(session, host): Verdict.ALLOW for host in hosts}

    def bar(self, host, session="1"):
        self.verdicts[session, host] = Verdict.BAR

    async def __call__(self, session, host):
        return self.verdicts.get((session, host), Verdict.ASK)


class Site:
    def __init__(self, folder):
        self.folder = folder
        self.requests, self.looked_up = [], []
        self.streaming = self.streamed = 0
        self.ports = {}

    def url(self, scheme="http", host="files.test"):
        return f"{scheme}://{host}:{self.ports[scheme]}"

    @property
    def addresses(self):
        return ",".join(f"127.0.0.1:{port}" for port in self.ports.values())

    async def getaddrinfo(self, host, port, **_):
        if host != "127.0.0.1":  # uvloop passes the address of each connection through here.
            self.looked_up.append(host)
            if not host.endswith(".test"):
                raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.1", port))]

    async def start(self):
        app = web.Application(middlewares=[self._record])
        app.router.add_get("/hello", self._hello)
        app.router.add_get("/big", self._big)
        app.router.add_get("/endless", self._endless)
        app.router.add_get("/redirect", self._redirect)
        app.router.add_post("/digest", self._digest)
        app.router.add_static("/", self.folder)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        for scheme, context in (("http", None), ("https", self._tls())):
            listener = socket.create_server(("127.0.0.1", 0))
            self.ports[scheme] = listener.getsockname()[1]
            await web.SockSite(self._runner, listener, ssl_context=context).start()

    async def stop(self):
        await self._runner.cleanup()

    @web.middleware
    async def _record(self, request, handler):
        self.requests.append(request)
        return await handler(request)

    async def _hello(self, request):
        return web.Response(text=f"Hello from {request.url.host}")

    async def _big(self, request):
        return web.Response(body=BIG)

    async def _redirect(self, request):
        return web.Response(status=302, headers={"Location": request.query["to"]})

    async def _digest(self, request):
        return web.Response(text=hashlib.sha256(await request.content.read()).hexdigest())

    async def _endless(self, request):
        """As good as endless: it stops at 300 MB, should nothing else stop it."""
        response = web.StreamResponse()
        await response.prepare(request)
        self.streaming += 1
        try:
            for _ in range(3000):
                await response.write(BIG[:100_000])
                self.streamed += 100_000
                await asyncio.sleep(float(request.query.get("pause", 0)))
        finally:
            self.streaming -= 1
        return response

    def _tls(self):
        key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
        name, day = x509.Name.from_rfc4514_string("CN=test"), datetime.timedelta(days=1)
        certificate = (
            x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
            .add_extension(x509.SubjectAlternativeName(map(x509.DNSName, _NAMES)), critical=False)
            .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
            .sign(key, hashes.SHA256())
        )
        pem = serialization.Encoding.PEM
        self.certificate = certificate.public_bytes(pem).decode()
        secret = key.private_bytes(
            pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        chain = self.folder.with_name("chain.pem")
        chain.write_text(self.certificate + secret.decode())
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(chain)
        return context


class Dialler:
    """Records each dial. Whatever the address, it connects only to the test's own ports."""

    def __init__(self, *ports):
        self.ports, self.dialled = ports, []

    async def __call__(self, addresses, port):
        self.dialled += map(str, addresses)
        if port not in self.ports:
            raise ConnectionRefusedError
        return socket.create_connection(("127.0.0.1", port))


def resolving(**names):
    """A resolver that knows `NAME.test` for each keyword."""

    async def resolve(host):
        if found := names.get(host.removesuffix(".test")):
            return found
        raise socket.gaierror

    return resolve
