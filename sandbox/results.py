"""What a sandbox's calls return. Paths are relative to the workspace, and valid Unicode."""

from collections.abc import Sequence

from msgspec import Struct


class Removal(Struct, frozen=True):
    """What a call removed or emptied. It is back in place, and waits for a decision."""

    id: str
    files: Sequence[tuple[str, int]]
    """Paths and sizes. A repository's `.git` counts as one."""


class Applied(Struct, frozen=True):
    removed: Sequence[str]
    skipped: Sequence[str]
    """These changed after the prompt, so they stay."""


class Undone(Struct, frozen=True):
    restored: Sequence[str]
    removed: Sequence[str]


class CommandResult(Struct, frozen=True):
    exit_code: int
    output: str
    """Standard output and error as written. When `truncated`, a marker stands for the middle."""
    truncated: bool = False
    ended_by: str = ""
    """One sentence on the limit that struck, if one did."""
    removal: Removal | None = None
    refused_hosts: tuple[str, ...] = ()
    barred_hosts: tuple[str, ...] = ()
