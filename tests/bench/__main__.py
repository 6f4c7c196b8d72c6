"""Measure Greenroom and the bare relay in one run, and compare them with the targets."""

import argparse
import asyncio
import contextlib
import os
import platform
import re
import resource
import shlex
import signal
import sys
from pathlib import Path

import psutil

from tests.bench.report import faults, table
from tests.rig import relay
from tests.rig.run import run_once
from tests.rig.scenarios import SCENARIOS, Settings

# The rig fills in the placeholders.
SETTINGS = {
    "DATA_DIR": "{data_dir}",
    "ACCESS": "open",
    "MODEL__BASE_URL": "{model_url}",
    "MODEL__NAME": "{model_name}",
    "TELEGRAM__TOKEN": "{telegram_token}",
    "TELEGRAM__API_URL": "{telegram_url}",
    "TELEGRAM__SENDS_PER_SECOND": "0",
    "LIMITS__MESSAGES_PER_MINUTE": "0",
    "WEB__PORT": "0",
}
# By its path, so that the relay does not pay for importing the rest of the rig.
RELAY = f"exec {shlex.join([sys.executable, '-P', relay.__file__])}"


def greenroom_command(backend):
    """It runs in its empty data folder, where no `.env` can point it at a real service."""
    inherited = [name for name in os.environ if name.upper().startswith("GREENROOM_")]
    unset = [shlex.join(["-u", name]) for name in inherited if name != "GREENROOM_SANDBOX__IMAGE"]
    settings = {**SETTINGS, "SANDBOX__BACKEND": backend}
    variables = [f"GREENROOM_{name}={value}" for name, value in settings.items()]
    program = shlex.quote(str(Path(sys.executable).with_name("greenroom")))
    return f"cd {{data_dir}} && exec env {' '.join(unset + variables)} {program} serve"


async def measure(commands, scenarios, repeat, keep):
    # The bots have their own process groups, so SIGTERM must unwind for them to be ended too.
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
    results = {bot: {scenario: [] for scenario in scenarios} for bot in commands}
    for number in range(1, repeat + 1):
        for scenario in scenarios:
            for bot, command in commands.items():
                print(f"Run {number} of {repeat}: {scenario}, {bot}", file=sys.stderr)
                results[bot][scenario].append(await run_once(command, scenario, Settings(), keep))
    return results


def hardware():
    processor = platform.machine()
    with contextlib.suppress(OSError):
        if named := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            processor = named[1]
    return (
        f"{processor}, {os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB, "
        f"{platform.system()}, Python {platform.python_version()}"
    )


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    parser.add_argument("--repeat", type=int, default=3, help="runs of each scenario (default 3)")
    parser.add_argument("--scenario", nargs="+", action="extend", choices=list(SCENARIOS))
    parser.add_argument("--keep", type=Path, help="keep each run's log and data in this folder")
    args = parser.parse_args()
    if args.repeat < 1:
        parser.error("--repeat must be at least 1")
    with contextlib.suppress(OSError, ValueError):  # hundreds of chats need hundreds of sockets
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    backend = "docker" if os.environ.get("DOCKER_HOST") else "bubblewrap"
    commands = {"Greenroom": greenroom_command(backend), "relay": RELAY}
    load = os.getloadavg()[0]
    try:
        results = asyncio.run(measure(commands, args.scenario or SCENARIOS, args.repeat, args.keep))
    except (asyncio.CancelledError, KeyboardInterrupt):
        return 130

    print(table(results["Greenroom"], results["relay"]))
    print(f"\nMedians of {args.repeat}. Sandbox: {backend}. Load before the run: {load:.1f}.")
    print(f"{hardware()}.")
    problems = [
        f"{bot}, {scenario}: {fault}"
        for bot, scenarios in results.items()
        for scenario, runs in scenarios.items()
        for fault in dict.fromkeys(faults(runs))
    ]
    for problem in problems:
        print(f"\n{problem}")
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
