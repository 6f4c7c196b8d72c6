"""Changing a workspace from the host. What is no longer as expected is left alone.

Things are made outside the sandbox's view, and enter whole, under one name.
"""

import os
import shutil
import stat
from contextlib import closing
from pathlib import Path

from sandbox import layout, tree
from sandbox.history.contents import Contents
from sandbox.history.entries import (
    Changes,
    Entry,
    Kind,
    Snapshot,
    identity,
    is_folder,
    mtime_of,
    parent_of,
)

_SYNCED_ONE_BY_ONE = 200


def rewrite(
    workspace: Path, staging: Path, changes: Changes, now: Snapshot, contents: Contents
) -> None:
    """`now` is a snapshot just taken, which the changes' `expected` come from."""
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(0o700)
    try:
        with closing(tree.Cursor(workspace, tree.WRITE)) as cursor:
            _Rewrite(cursor, staging, changes, now, contents).run()
    finally:
        shutil.rmtree(staging, ignore_errors=True)


class _Rewrite:
    def __init__(
        self,
        cursor: tree.Cursor,
        staging: Path,
        changes: Changes,
        now: Snapshot,
        contents: Contents,
    ) -> None:
        self._cursor, self._staging, self._contents = cursor, staging, contents
        self._changes = sorted(changes.items())
        self._sync_each = len(changes) <= _SYNCED_ONE_BY_ONE
        self._staged: dict[tuple[object, ...], Path] = {}
        self._staying = {identity(now[path]): path for path in now.keys() - changes.keys()}

    def run(self) -> None:
        for path, (expected, wanted) in reversed(self._changes):
            if expected and not (wanted and is_folder(wanted) == is_folder(expected)):
                with tree.unless_changed():
                    self._remove(path, expected)
        for path, (expected, wanted) in self._changes:
            with tree.unless_changed():
                if wanted and is_folder(wanted) and not is_folder(expected):
                    self._make_folder(path, wanted)
                elif wanted and wanted.kind in (Kind.FILE, Kind.LINK):
                    self._place(path, expected, wanted)
        for path, (_, wanted) in reversed(self._changes):
            if wanted and is_folder(wanted):
                with tree.unless_changed():
                    self._finish_folder(path, wanted)
        if not self._sync_each:
            os.sync()
            return
        for parent in sorted({parent_of(path) for path, _ in self._changes}):
            with tree.unless_changed():
                os.fsync(self._cursor.folder(parent))

    def _remove(self, path: str, expected: Entry) -> None:
        folder, name = self._cursor.beside(path)
        if is_folder(expected):
            os.rmdir(name, dir_fd=folder)
        elif _still_is(expected, name, folder):
            os.unlink(name, dir_fd=folder)

    def _make_folder(self, path: str, entry: Entry) -> None:
        staged = self._staging / "folder"
        staged.mkdir(exist_ok=True)
        os.chown(staged, *layout.owner())
        staged.chmod(entry.mode | stat.S_IRWXU)
        folder, name = self._cursor.beside(path)
        os.rename(staged, name, dst_dir_fd=folder)

    def _place(self, path: str, expected: Entry | None, wanted: Entry) -> None:
        staged = self._stage(wanted)
        folder, name = self._cursor.beside(path)
        if expected and not is_folder(expected) and _still_is(expected, name, folder):
            spare = self._staging / "next"
            spare.unlink(missing_ok=True)
            os.link(staged, spare, follow_symlinks=False)
            os.rename(spare, name, dst_dir_fd=folder)
        else:
            os.link(staged, name, dst_dir_fd=folder, follow_symlinks=False)

    def _stage(self, entry: Entry) -> Path:
        """Names that shared an inode share one again."""
        key = identity(entry)
        if key not in self._staged:
            staged = self._staged[key] = self._staging / str(len(self._staged))
            if entry.kind is Kind.LINK:
                staged.symlink_to(os.fsdecode(entry.content))
                os.chown(staged, *layout.owner(), follow_symlinks=False)
                os.utime(staged, ns=(entry.mtime, entry.mtime), follow_symlinks=False)
            elif not self._link_to_sibling(entry, staged):
                self._write(entry, staged)
        return self._staged[key]

    def _link_to_sibling(self, entry: Entry, staged: Path) -> bool:
        if sibling := self._staying.get(identity(entry)):
            with tree.unless_changed():
                folder, name = self._cursor.beside(sibling)
                if _still_is(entry, name, folder):
                    os.link(name, staged, src_dir_fd=folder, follow_symlinks=False)
                    if _still_is(entry, str(staged), None):
                        return True
                    staged.unlink()
        return False

    def _write(self, entry: Entry, staged: Path) -> None:
        with staged.open("xb") as file:
            for offset, data in self._contents.chunks(entry):
                file.seek(offset)
                file.write(data)
            file.truncate(entry.size)
            file.flush()
            self._finish(file.fileno(), entry)

    def _finish_folder(self, path: str, entry: Entry) -> None:
        # Unlike the cursor, this must not take back the rights that it borrows.
        with tree.opened(*self._cursor.beside(path), stat.S_IRUSR, os.O_DIRECTORY) as borrowed:
            folder = os.dup(borrowed)
        try:
            self._finish(folder, entry)
        finally:
            os.close(folder)

    def _finish(self, descriptor: int, entry: Entry) -> None:
        layout.hand_over(descriptor)
        os.fchmod(descriptor, entry.mode)
        os.utime(descriptor, ns=(entry.mtime, entry.mtime))
        if self._sync_each:
            os.fsync(descriptor)


def _still_is(entry: Entry, name: str, folder: int | None) -> bool:
    status = os.lstat(name, dir_fd=folder)
    size = status.st_size if stat.S_ISREG(status.st_mode) else 0
    return (status.st_ino, size, mtime_of(status)) == (entry.inode, entry.size, entry.mtime)
