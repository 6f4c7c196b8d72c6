"""Host names, and the answers to "may this session reach that host?"."""

import enum
import ipaddress
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress

_LONGEST_NAME = 253
_LABEL = re.compile(r"(?!-)[a-z0-9_-]{1,63}")
# Resolvers read a name that ends in a number as an address: 127.1, 2130706433, 0x7f.1.
_NUMBER = re.compile(r"[0-9]+|0x[0-9a-f]*")


class Verdict(enum.Enum):
    ALLOW = "allow"
    ASK = "ask"
    BAR = "bar"


MayReach = Callable[[str, str], Awaitable[Verdict]]
"""Takes a session's key and a host. It is asked again while a connection is open."""


def host_name(text: str) -> str:
    """The one normal form of a host, made of `a-z0-9._:-` alone. Raises ValueError for all else."""
    with suppress(ValueError):
        return _normal(text)
    raise ValueError("A host is a name such as example.org, or an IP address, and nothing more.")


def _normal(text: str) -> str:
    if len(text) > _LONGEST_NAME + 1 or "%" in text:
        raise ValueError
    if ":" in text:
        address = ipaddress.IPv6Address(text[1:-1] if text[0] + text[-1] == "[]" else text)
        return str(address.ipv4_mapped or address)
    if not text.isascii():
        import idna  # The standard codec turns ß into ss, which is another host.

        text = idna.encode(text, uts46=True).decode()
    name = text.lower().removesuffix(".")
    labels = name.split(".")
    if _NUMBER.fullmatch(labels[-1]):
        return str(ipaddress.IPv4Address(name))
    if len(name) > _LONGEST_NAME or not all(map(_LABEL.fullmatch, labels)):
        raise ValueError
    return name
