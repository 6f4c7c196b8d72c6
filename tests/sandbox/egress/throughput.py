"""curl through the proxy, against curl on the host: python -m tests.sandbox.egress.throughput

The server runs in a process of its own, so the processor time is the proxy's alone.
"""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import uvloop

from sandbox.manager import Sandboxes
from sandbox.settings import SandboxSettings
from tests.engines import ENGINE, IMAGE
from tests.sandbox.egress.internet import Rights
from tests.sandbox.support import run

MEGABYTES = 200
ADDRESS = "127.0.0.2"  # Loopback, but not in the sandbox's NO_PROXY.


async def measure(backend, folder, port):
    rights = Rights()
    rights.allow(ADDRESS)
    settings = SandboxSettings(backend=backend, image=IMAGE, private_addresses=f"{ADDRESS}:{port}")
    sandboxes = Sandboxes(settings, folder / backend / "sandboxes", may_reach=rights)
    command = f"curl -fsS -o /dev/null -w '%{{speed_download}}' http://{ADDRESS}:{port}/big"
    try:
        for kind, option in (("plain", ""), ("tunnel", " --proxytunnel")):
            direct = float(
                await asyncio.to_thread(subprocess.getoutput, f"{command} --noproxy '*'")
            )
            await run(sandboxes.session("1"), "true")
            began = time.process_time()
            speed = float(await run(sandboxes.session("1"), command + option))
            cost = (time.process_time() - began) * 1000 / MEGABYTES
            print(
                f"{backend}, {kind}: {speed / 1e6:.0f} MB/s, {speed / direct:.2f} of direct, "
                f"{cost:.1f} ms of the bot's processor time for each MB"
            )
    finally:
        await sandboxes.close()


def main():
    serve = [sys.executable, "-u", "-m", "http.server", "0", "--bind", ADDRESS]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            serve, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as server,
    ):
        try:
            Path(folder, "big").touch()
            os.truncate(Path(folder, "big"), MEGABYTES * 10**6)
            port = int(server.stdout.readline().split()[5])
            for backend in ["docker"] * bool(ENGINE) + ["bubblewrap"]:
                uvloop.run(measure(backend, Path(folder), port))
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
