import asyncio
import os
import secrets
from contextlib import closing

import docker
import psutil

from sandbox.containers import INSTALLATION_LABEL, installation_id


class Sleeper:
    """A long `sleep` that the host can tell from every other."""

    def __init__(self):
        self.seconds = f"100.{secrets.randbelow(10**12)}"

    def __str__(self):
        return f"sleep {self.seconds}"

    def processes(self):
        everyone = psutil.process_iter(["cmdline"])
        return [each for each in everyone if each.info["cmdline"] == ["sleep", self.seconds]]

    def runner(self):
        return next(each for each in self.processes()[0].parents() if "-I" in each.cmdline())


def containers(root):
    if os.environ["GREENROOM_SANDBOX__BACKEND"] != "docker":
        return []
    with closing(docker.from_env()) as client:
        label = f"{INSTALLATION_LABEL}={installation_id(root)}"
        return client.api.containers(all=True, filters={"label": label})


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


async def chunks(*pieces):
    for piece in pieces:
        yield piece


async def upload(box, name, content, folder=""):
    return await box.workspace.add(folder, name, chunks(content), 10**7)


async def run(box, command):
    result = await box.shell(command)
    assert result.exit_code == 0, result
    return result.output
