"""How a command ended, in the runner's terms and in words."""

import signal
from typing import Literal

from msgspec import Struct

from sandbox.settings import MIB, SandboxSettings


class Answer(Struct, frozen=True, forbid_unknown_fields=True):
    exit_code: int
    output: str
    truncated: bool
    limit: Literal["", "time", "memory", "processes", "output", "disk"]
    background: bool


FILLED_DISK = Answer(128 + signal.SIGKILL, "", truncated=False, limit="disk", background=False)


def sentence(answer: Answer, full: bool, settings: SandboxSettings) -> str:
    if full:
        return disk_is_full(settings.disk_bytes)
    too_large = answer.exit_code == 128 + signal.SIGXFSZ
    return {
        "": "",
        "time": f"The command ran past the time limit of {settings.command_seconds:g} seconds.",
        "memory": f"The sandbox reached its memory limit of {settings.memory_mb} MiB.",
        "processes": f"The sandbox reached its process limit of {settings.processes}, "
        "so all of its processes were ended.",
        "output": f"The command printed more than the output limit of {settings.flood_mb} MiB.",
        "disk": f"The command wrote past the disk limit of {settings.disk_mb} MiB.",
    }[answer.limit or ("disk" if too_large else "")]


def disk_is_full(limit: int) -> str:
    return (
        f"The workspace and $HOME are over the disk limit of {limit // MIB} MiB, "
        "so nothing can be written until files are deleted."
    )
