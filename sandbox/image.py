"""Building the sandbox's image. Every call here blocks."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from sandbox import engine
from sandbox.errors import SandboxError, one_line
from sandbox.settings import SandboxSettings

# The engine gives these to the build's steps and keeps them out of the image.
_PROXY_NAMES = ("http_proxy", "https_proxy", "no_proxy")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def image_missing(settings: SandboxSettings) -> bool:
    """Whether an engine that the settings would use answers, and lacks the image."""
    try:
        return settings.backend in ("auto", "docker") and not engine.has_image(settings.image)
    except SandboxError:
        return False


def build_image(settings: SandboxSettings, progress: Callable[[str], None]) -> None:
    """Build the image, and hand each line of the build's output to `progress`."""
    arguments = {"BASE": settings.base_image}
    for name in _PROXY_NAMES:
        if value := os.environ.get(name) or os.environ.get(name.upper()):
            arguments[name] = value
    with engine.connect() as client, Path(__file__).with_name("Dockerfile").open("rb") as recipe:
        from docker.errors import DockerException
        from urllib3.exceptions import HTTPError

        try:
            # The host's network also works on an engine without a bridge, and with a local proxy.
            for event in client.build(
                fileobj=recipe,
                tag=settings.image,
                buildargs=arguments,
                network_mode="host",
                forcerm=True,
                rm=True,
                decode=True,
            ):
                if "error" in event:
                    progress(one_line(event["error"]))
                    raise SandboxError(_advice(settings))
                # A download reports its every step; only its milestones are worth a line.
                text = "" if event.get("progress") else event.get("stream", event.get("status", ""))
                for line in filter(None, map(one_line, _COLOUR.sub("", text).splitlines())):
                    progress(line)
        except (OSError, DockerException, HTTPError) as error:
            progress(one_line(str(error)))
            raise SandboxError(
                f"Docker refused or dropped the build of {settings.image}. Check the engine and "
                "GREENROOM_SANDBOX__IMAGE, then run `greenroom setup` again."
            ) from None


def _advice(settings: SandboxSettings) -> str:
    if not engine.has_image(settings.base_image):
        return (
            f"Docker could not fetch {settings.base_image}. Check its network and proxy, or set "
            "GREENROOM_SANDBOX__BASE_IMAGE to a Debian image it can get, then run "
            "`greenroom setup` again."
        )
    return (
        f"Installing the sandbox's programs on {settings.base_image} failed. Check the network, "
        "HTTPS_PROXY and free disk space, then run `greenroom setup` again; or set "
        "GREENROOM_SANDBOX__IMAGE to any image with python3 and sh."
    )
