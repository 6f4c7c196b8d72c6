"""What became of a repository, judged from its files. Running git would run its configuration."""

import hashlib
import re

from sandbox.history.contents import Contents
from sandbox.history.entries import Entry, Kind, Snapshot, alike, below, is_folder, is_gone

_OBJECT = re.compile(r"/objects/(?:[0-9a-f]{2}/[0-9a-f]+|pack/[^/]+\.pack)\Z")
_READ_LIMIT = 32 * 1024 * 1024


def essence(git: str, snapshot: Snapshot) -> list[str]:
    """The files that hold a repository's history."""
    head = [f"{git}/HEAD"] if f"{git}/HEAD" in snapshot else []
    return _objects(git, snapshot) or head


def is_destroyed(git: str, before: Snapshot, now: Snapshot) -> bool:
    for part in (git, f"{git}/HEAD", f"{git}/objects", f"{git}/refs"):
        if part in before and is_gone(before[part], now.get(part)):
            return True
    if all(path in now for path in _objects(git, before)):
        return False
    # Only `git init` and `git clone` write this file, so a new one means another repository.
    old, new = before.get(f"{git}/description"), now.get(f"{git}/description")
    return not _objects(git, now) or bool(old and not (new and new.mtime == old.mtime))


def switched_away(gone: Snapshot, before: Snapshot, now: Snapshot, contents: Contents) -> set[str]:
    """The files that left with a change of branch, and whose very content git still holds."""
    found = set()
    for head in [path for path in before if f"/{path}".endswith("/.git/HEAD")]:
        git, top = head.removesuffix("/HEAD"), head.removesuffix(".git/HEAD")
        index = f"{git}/index"
        if not (index in before and index in now and is_folder(now.get(git))):
            continue
        if alike(before[head], now.get(head)) or is_destroyed(git, before, now):
            continue
        old, new = (contents.start_of(each[index], _READ_LIMIT) for each in (before, now))
        packs = [now[path] for path in below(f"{git}/objects/pack", now) if path.endswith(".idx")]
        missing = {}
        for path, entry in gone.items():
            if path.startswith(top) and entry.kind is not Kind.FOLDER and entry.size <= _READ_LIMIT:
                blob = _blob_id(entry, contents)
                # An index row is the id, two bytes of flags, and the path.
                name = path[len(top) :].encode(errors="surrogateescape") + b"\0"
                if _tracks(old, blob, name) and not _tracks(new, blob, name):
                    found.add(path)
                    if f"{git}/objects/{blob[:1].hex()}/{blob[1:].hex()}" not in now:
                        missing[path] = blob
        for pack in packs:
            ids = contents.start_of(pack, _READ_LIMIT) if missing else b""
            missing = {path: blob for path, blob in missing.items() if blob not in ids}
        found -= missing.keys()
    return found


def _objects(git: str, snapshot: Snapshot) -> list[str]:
    return [path for path in below(f"{git}/objects", snapshot) if _OBJECT.search(path)]


def _tracks(index: bytearray, blob: bytes, name: bytes) -> bool:
    at = index.find(name)
    while at >= 0 and not index.startswith(blob, at - len(blob) - 2):
        at = index.find(name, at + 1)
    return at >= 0


def _blob_id(entry: Entry, contents: Contents) -> bytes:
    data = entry.content if entry.kind is Kind.LINK else contents.start_of(entry, entry.size)
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).digest()
