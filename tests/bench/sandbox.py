"""The sandbox's speed, as ratios to plain Docker calls in the same run.

Run `python -m tests.bench.sandbox`, with DOCKER_HOST naming an engine that has the image.
"""

import argparse
import asyncio
import itertools
import os
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import docker
import uvloop

from sandbox.manager import Sandboxes
from sandbox.settings import SandboxSettings

IMAGE = os.environ.get("GREENROOM_SANDBOX__IMAGE") or SandboxSettings().image
KEYS = map(str, itertools.count(1))


async def ms(work):
    started = time.perf_counter()
    await work
    return (time.perf_counter() - started) * 1000


async def median_ms(call, rounds):
    return statistics.median([await ms(call()) for _ in range(rounds)])


async def echo(box):
    """Each is a turn of its own, so each pays for a checkpoint too."""
    assert (await box.shell("echo hello")).output == "hello\n"


async def filled(sandboxes, root, files):
    key = next(KEYS)
    for number in range(files):
        path = root / key / "workspace" / f"folder{number // 50}" / f"file{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{number}\n" * 200)
    box = sandboxes.session(key)
    await box.read_file("folder0/file0.txt")
    return box, await ms(echo(box))


def bare_container(client):
    return client.containers.run(IMAGE, "sleep 600", detach=True, network_mode="none")


async def first_commands(sandboxes, client, rounds):
    """Taken in turns, so that both see the same load."""
    bare, ours = [], []
    for _ in range(rounds):
        started = time.perf_counter()
        container = bare_container(client)
        bare.append((time.perf_counter() - started) * 1000)
        container.remove(force=True)
        box = sandboxes.session(next(KEYS))
        ours.append(await ms(echo(box)))
        await box.stop()
    return statistics.median(ours), statistics.median(bare)


async def beside(work, box):
    """Times another session's commands while `work` goes on."""
    task, times = asyncio.create_task(work), []
    while not task.done() or len(times) < 2:
        times.append(await ms(echo(box)))
    await task
    return statistics.quantiles(times, n=100, method="inclusive")[-1]


async def measure(sandboxes, root, client, rounds):
    small, _ = await filled(sandboxes, root, 100)
    container = bare_container(client)
    try:
        exec_run = await median_ms(lambda: asyncio.to_thread(container.exec_run, "echo hi"), rounds)
    finally:
        container.remove(force=True)
    warm = await median_ms(lambda: echo(small), 20 * rounds)
    yield "Warm `echo`, 100 files", warm, exec_run, "at least 10x faster", exec_run >= 10 * warm

    large, checkpoint = await filled(sandboxes, root, 10_000)
    added = await median_ms(lambda: echo(large), 20 * rounds) - warm
    yield "Added by 10,000 files, nothing changed", added, None, "at most 50 ms", added <= 50
    p99 = await beside(median_ms(lambda: echo(large), 20 * rounds), small)
    yield "Another session meanwhile, p99", p99, warm, "", None
    touch = await median_ms(lambda: large.shell("date +%N > changed"), rounds)
    yield "10,000 files, one changed", touch, None, "", None
    p99 = await beside(median_ms(lambda: large.shell("date +%N > changed"), rounds), small)
    yield "Another session meanwhile, p99", p99, warm, "", None
    yield "10,000 files, first checkpoint", checkpoint, None, "", None
    touch = await median_ms(lambda: small.shell("date +%N > changed"), rounds)
    yield "100 files, one changed", touch, None, "", None

    first, bare = await first_commands(sandboxes, client, rounds)
    yield "First command", first, bare, "at most 1.3x", first <= 1.3 * bare


async def main(rounds):
    print("| Back end | | ms | Baseline, ms | Ratio | Target | Result |\n" + "|---" * 7 + "|")
    missed = False
    for backend in ("docker", "bubblewrap"):
        with tempfile.TemporaryDirectory() as folder, closing(docker.from_env()) as client:
            root = Path(folder) / "sandbox"
            sandboxes = Sandboxes(SandboxSettings(backend=backend, image=IMAGE), root)
            try:
                async for title, ours, base, target, met in measure(
                    sandboxes, root, client, rounds
                ):
                    against = f"{base:.1f} | {ours / base:.3g}x" if base else " | "
                    result = {True: "met", False: "missed", None: ""}[met]
                    print(f"| {backend} | {title} | {ours:.1f} | {against} | {target} | {result} |")
                    missed |= met is False
            finally:
                await sandboxes.close()
    return missed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    if not os.environ.get("DOCKER_HOST"):
        sys.exit("Set DOCKER_HOST to the engine to measure; `.ci/engine start` makes one.")
    sys.exit(uvloop.run(main(options.rounds)))
