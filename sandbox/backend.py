"""All that a back end does: start the runner in isolation, and carry bytes to and from it."""

from pathlib import Path
from typing import Protocol


class Stream(Protocol):
    complaint: bytes
    """The last of what the runner wrote to standard error. For the log only."""

    async def read(self) -> bytes:
        """The runner's next output, or nothing once it has ended."""

    def write(self, data: bytes) -> None: ...

    async def close(self) -> None:
        """End the sandbox and all its processes, whatever state the runner is in."""


class Backend(Protocol):
    name: str

    async def probe(self) -> str:
        """Say what is in use, or raise a SandboxError that says how to get it."""

    async def start(self, session: Path) -> Stream: ...

    async def clean_up(self, root: Path) -> None:
        """Remove what an earlier run of this installation left behind."""

    async def close(self) -> None: ...
