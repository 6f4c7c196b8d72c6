"""Paths and folders, handled by the same rules here and on the host."""

from __future__ import annotations

import os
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


def sync_folder(folder: str | os.PathLike[str]) -> None:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
