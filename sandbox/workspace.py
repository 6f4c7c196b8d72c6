"""The host's side of a workspace: files in and out, with or without a back end.

The sandbox can change the workspace at any moment. So each step starts from an open folder, and
no step follows a link.
"""

import asyncio
import errno
import itertools
import os
import stat
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING

from sandbox import layout
from sandbox.errors import SandboxError, one_line
from sandbox.guest.paths import Refused, parts_of, sync_folder
from sandbox.lifetime import Lifetime
from sandbox.names import safe_name
from sandbox.settings import MIB

if TYPE_CHECKING:
    from sandbox.history.keeper import Keeper

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_ABANDONED_SECONDS = 3600


class Workspace:
    def __init__(self, lifetime: Lifetime) -> None:
        self._life = lifetime
        self._session = lifetime.folder

    async def add(self, folder: str, name: str, chunks: AsyncIterator[bytes], limit: int) -> str:
        """Store an upload and return its path. It never overwrites, and is harmless to repeat.

        An error raised by `chunks` passes through unchanged.
        """
        shown = safe_name(name)
        with explained(shown):
            parts = parts_of(folder)
            staged = await asyncio.to_thread(self._stage)
        try:
            size = 0
            async for chunk in chunks:
                size += len(chunk)
                with explained(shown):
                    _check_size(shown, size, limit)
                    await asyncio.to_thread(staged.write, chunk)
            return await self._life.on_host(partial(self._admit, staged, size, parts, name))
        finally:
            with suppress(OSError):  # A full disk fails the last flush too.
                await asyncio.to_thread(staged.close)

    async def copy_out(self, path: str, destination: Path, limit: int) -> int:
        """Copy a file to the host, whole or not at all, and return its size."""
        await self._life.recover()
        with explained(path):
            return await asyncio.to_thread(self._copy_out, path, destination, limit)

    def _stage(self) -> IO[bytes]:
        """An upload grows outside the sandbox's view, so half of one is never seen."""
        layout.make_folders(self._session)
        incoming = self._session / "incoming"
        incoming.mkdir(0o700, exist_ok=True)
        for leftover in incoming.iterdir():
            with suppress(FileNotFoundError):
                if leftover.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    leftover.unlink()
        return tempfile.NamedTemporaryFile(dir=incoming)

    def _admit(
        self, staged: IO[bytes], size: int, parts: list[str], name: str, keeper: "Keeper"
    ) -> str:
        keeper.settle()
        shown, quota = safe_name(name), self._life.quota
        with explained("/".join([*parts, shown])):
            if not quota.has_room(size):
                raise Refused(
                    f"{shown} does not fit within the disk limit of {quota.limit // MIB} MiB. "
                    "Delete some files first."
                )
            path = "/".join([*parts, self._publish(staged, parts, name)])
        keeper.admit(path)
        return path

    def _publish(self, staged: IO[bytes], parts: list[str], name: str) -> str:
        staged.flush()
        os.fchmod(staged.fileno(), 0o644)
        layout.hand_over(staged.fileno())
        os.fsync(staged.fileno())
        with self._folder(parts, create=True) as folder:
            for copy in itertools.count(1):
                candidate = safe_name(name, copy)
                try:
                    os.link(staged.name, candidate, dst_dir_fd=folder)
                    break
                except FileExistsError:
                    if _same_content(staged, folder, candidate):
                        break
            os.fsync(folder)
        return candidate

    def _copy_out(self, path: str, destination: Path, limit: int) -> int:
        *parents, name = parts_of(path) or ["."]
        with self._folder(parents) as folder, _open_regular(folder, name) as source:
            _check_size(path, os.fstat(source.fileno()).st_size, limit)
            destination.parent.mkdir(parents=True, exist_ok=True)
            descriptor, temporary = tempfile.mkstemp(dir=destination.parent)
            try:
                with os.fdopen(descriptor, "wb") as target:
                    size = 0
                    while chunk := source.read(MIB):
                        size += target.write(chunk)
                        _check_size(path, size, limit)  # It may be growing.
                    target.flush()
                    os.fsync(descriptor)
                Path(temporary).replace(destination)
            finally:
                Path(temporary).unlink(missing_ok=True)
        sync_folder(destination.parent)
        return size

    @contextmanager
    def _folder(self, parts: list[str], create: bool = False) -> Iterator[int]:
        folder = os.open(self._session / "workspace", _FOLDER)
        try:
            for part in parts:
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(part, 0o755, dir_fd=folder)
                        os.fsync(folder)
                _status(folder, part)
                parent, folder = folder, os.open(part, _FOLDER, dir_fd=folder)
                os.close(parent)
                if create:
                    layout.hand_over(folder)
            yield folder
        finally:
            os.close(folder)


def _status(folder: int, name: str) -> os.stat_result:
    status = os.stat(name, dir_fd=folder, follow_symlinks=False)
    if stat.S_ISLNK(status.st_mode):
        raise Refused(f"{name} is a link, and links are not followed. Use the real path.")
    return status


@contextmanager
def _open_regular(folder: int, name: str) -> Iterator[IO[bytes]]:
    _require_regular(name, _status(folder, name))
    # The flags and the second look cover a swap after the first.
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    try:
        _require_regular(name, os.fstat(descriptor))
        with os.fdopen(descriptor, "rb", closefd=False) as file:
            yield file
    finally:
        os.close(descriptor)


def _require_regular(name: str, status: os.stat_result) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise Refused(f"{name} is a folder. Pack it into an archive first.")
    if not stat.S_ISREG(status.st_mode):
        raise Refused(f"{name} is not a regular file.")


def _same_content(staged: IO[bytes], folder: int, name: str) -> bool:
    staged.seek(0)
    with suppress(OSError, Refused), _open_regular(folder, name) as existing:
        while (chunk := staged.read(MIB)) == existing.read(MIB):
            if not chunk:
                return True
    return False


def _check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        allowed = f"{limit / MIB:.3g} MiB" if MIB <= limit < 1000 * MIB else f"{limit:,} bytes"
        raise Refused(f"{name} is larger than the limit of {allowed}.")


@contextmanager
def explained(path: str) -> Iterator[None]:
    """An OSError's own text would name paths of the host."""
    try:
        yield
    except Refused as error:
        raise SandboxError(one_line(str(error))) from None
    except UnicodeEncodeError:
        raise SandboxError("The path is not valid Unicode.") from None
    except OSError as error:
        reason = os.strerror(error.errno or errno.EIO)
        raise SandboxError(f"{one_line(path, 300)}: {reason}.") from None
