import asyncio
import os
import secrets
import stat
import subprocess
import sys
import textwrap
from contextlib import closing

import docker
import psutil

from sandbox.containers import INSTALLATION_LABEL, installation_id

_BOT = """
import asyncio, os, pathlib, sys, uvloop
from sandbox.manager import Sandboxes
from sandbox.settings import SandboxSettings

async def main():
    backend, image = (os.environ[f"GREENROOM_SANDBOX__{{name}}"] for name in ("BACKEND", "IMAGE"))
    settings = SandboxSettings(backend=backend, image=image, **{settings})
    sandboxes = Sandboxes(settings, pathlib.Path(sys.argv[1]))
    box = sandboxes.session("1")
{program}
    await sandboxes.close()

uvloop.run(main())
"""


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


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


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


async def run(box, command, turn=None):
    result = await box.shell(command, turn=turn)
    assert (result.exit_code, result.ended_by, result.removal) == (0, "", None), result
    return result.output


async def asked(box, command, turn=None):
    """The paths that a command is asked about, and the removal's id."""
    result = await box.shell(command, turn=turn)
    assert result.removal, result
    return [path for path, _ in result.removal.files], result.removal.id


def state(folder, times=True):
    """All there is to know about a tree, found without the product's code."""
    found = {}
    for path in folder.rglob("*"):
        status = path.lstat()
        data = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        mtime = status.st_mtime_ns if times and not stat.S_ISDIR(status.st_mode) else None
        found[str(path.relative_to(folder))] = data, status.st_mode, mtime
    return found


def contents(folder):
    """Each file's bytes and each link's target."""
    return {path: data for path, (data, *_) in state(folder).items() if data is not False}


def bot_process(root, program, **settings):
    """A bot of its own, to be killed. `program` is the body of an async function, with `box`."""
    source = _BOT.format(settings=settings, program=textwrap.indent(program, "    "))
    return subprocess.Popen([sys.executable, "-c", source, root])
