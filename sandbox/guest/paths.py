"""What a path in a tool call means. The host reads paths by the same rule."""

from __future__ import annotations

import posixpath

WORKSPACE = "/workspace"


class Refused(Exception):
    """A request that cannot be met. The text says why."""


def parts_of(path: str) -> list[str]:
    """The names that lead from the workspace to `path`; none for the workspace itself."""
    if "\0" in path:
        raise Refused("A path cannot contain a NUL character.")
    absolute = posixpath.normpath(posixpath.join(WORKSPACE, path))
    if not (absolute + "/").startswith(WORKSPACE + "/"):
        raise Refused(f"{path} is outside {WORKSPACE}.")
    return absolute.split("/")[2:]
