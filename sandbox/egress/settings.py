import re
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import NamedTuple

from pydantic import BaseModel, Field, field_validator

_WITH_PORT = r"(?:\[(.+)\]|([^:]+))(?::([0-9]{1,5}))?"


class Opening(NamedTuple):
    network: IPv4Network | IPv6Network
    port: int | None


class EgressSettings(BaseModel):
    private_addresses: str = Field(
        default="",
        description="Private addresses that an allowed host may have, comma-separated: "
        "10.0.0.5, 10.0.0.5:8080, 192.168.1.0/24 or [fd00::5]:443",
    )

    @field_validator("private_addresses")
    @classmethod
    def _must_parse(cls, text: str) -> str:
        openings(text)
        return text


def openings(text: str) -> list[Opening]:
    return [_opening(entry.strip()) for entry in text.split(",") if entry.strip()]


def _opening(entry: str) -> Opening:
    match = re.fullmatch(_WITH_PORT, entry)
    network, port = (match[1] or match[2], match[3]) if match else (entry, None)
    if port and not 0 < int(port) < 65536:
        raise ValueError(f"the port of {entry!r} is not between 1 and 65535")
    try:
        return Opening(ip_network(network), int(port) if port else None)
    except ValueError:
        raise ValueError(
            f"{entry!r} is not an address or a network, such as 10.0.0.5:8080 or 192.168.1.0/24"
        ) from None
