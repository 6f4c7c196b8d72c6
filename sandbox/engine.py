"""Finding the Docker engine. Every call here blocks.

Importing docker-py costs 11 MiB and delays the first reply, so looking for an engine and an image
does without it.
"""

import http.client
import json
import os
import socket
from contextlib import closing
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode, urlsplit

from sandbox.errors import SandboxError

if TYPE_CHECKING:
    from docker import APIClient

_DEFAULT_ADDRESS = "unix:///var/run/docker.sock"
_LOOK_SECONDS = 5


def has_image(image: str) -> bool:
    """Raises a SandboxError when no engine answers."""
    return _get(f"/images/{image}/json")[0].status == http.HTTPStatus.OK


def containers(label: str) -> list[dict[str, Any]]:
    """Those with this `name=value`, running or not."""
    query = urlencode({"all": 1, "filters": json.dumps({"label": [label]})})
    response, body = _get(f"/containers/json?{query}")
    return list(json.loads(body)) if response.status == http.HTTPStatus.OK else []


def runtimes() -> list[str]:
    return list(json.loads(_get("/info")[1]).get("Runtimes") or ())


def connect() -> "APIClient":
    version = _get("/_ping")[0].getheader("Api-Version")
    from docker import APIClient

    client = APIClient(_address(), version=version)
    client.trust_env = False  # The engine is not behind the bot's proxy.
    return client


def _address() -> str:
    return os.environ.get("DOCKER_HOST") or _DEFAULT_ADDRESS


def _get(path: str) -> tuple[http.client.HTTPResponse, bytes]:
    try:
        with closing(http.client.HTTPConnection("docker")) as connection:
            connection.sock = _dial()
            connection.request("GET", path)
            response = connection.getresponse()
            body = response.read()
    except PermissionError:
        raise SandboxError(
            "This user may not use Docker: add it to the docker group, then log in again."
        ) from None
    except (OSError, ValueError, http.client.HTTPException):
        raise SandboxError(
            "No Docker engine answers: install or start Docker, or set DOCKER_HOST."
        ) from None
    if not response.getheader("Api-Version"):
        raise SandboxError("What answers at DOCKER_HOST is not a Docker engine.")
    return response, body


def _dial() -> socket.socket:
    address = urlsplit(_address())
    if address.scheme == "tcp" and not os.environ.get("DOCKER_TLS_VERIFY"):
        return socket.create_connection((address.hostname, address.port or 2375), _LOOK_SECONDS)
    if address.scheme != "unix":
        raise SandboxError(
            "Docker must run on this machine: set DOCKER_HOST to its unix:// socket."
        )
    with socket.socket(socket.AF_UNIX) as unix:
        unix.settimeout(_LOOK_SECONDS)
        unix.connect(address.netloc + address.path)
        return unix.dup()
