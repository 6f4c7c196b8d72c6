"""Reads the server name from the start of a TLS connection. Nothing is decrypted."""

import ssl
from contextlib import suppress

from sandbox.egress.guard import literal
from sandbox.egress.policy import host_name
from sandbox.egress.wire import MAX_HEAD, Side

HANDSHAKE = b"\x16"
ACCESS_DENIED = b"\x15\x03\x03\x00\x02\x02\x31"  # A fatal alert.


async def hello_for(host: str, client: Side, start: bytes) -> bytes | None:
    """The client's hello, if it asks for this host and no other site at the same address."""
    names: list[str | None] = []

    def note(_: object, name: str | None, __: object) -> int:
        names.append(name)
        return ssl.ALERT_DESCRIPTION_ACCESS_DENIED  # OpenSSL is only here to parse.

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.sni_callback = note
    incoming = ssl.MemoryBIO()
    parser = context.wrap_bio(incoming, ssl.MemoryBIO(), server_side=True)
    hello, data = bytearray(), start
    while data and len(hello) < MAX_HEAD:
        hello += data
        incoming.write(data)
        try:
            parser.do_handshake()
        except ssl.SSLWantReadError:
            data = await client.read()
        except ssl.SSLError:
            break
    return bytes(hello) if names and _means(host, names[0]) else None


def _means(host: str, name: str | None) -> bool:
    if name is None:
        return bool(literal(host))
    with suppress(ValueError):
        return host_name(name) == host
    return False
