"""What people ask of a workspace's history. What takes a keeper runs in `Keeper.run`."""

from contextlib import closing
from pathlib import Path

from msgspec import json

from sandbox.errors import SandboxError, one_line
from sandbox.history import plans
from sandbox.history.areas import area_of, listing, matters, shown
from sandbox.history.contents import Contents
from sandbox.history.database import Database
from sandbox.history.entries import (
    Change,
    Changes,
    Entry,
    Kind,
    Snapshot,
    alike,
    below,
    is_folder,
    parent_of,
)
from sandbox.history.keeper import Keeper, named_in
from sandbox.history.records import KEPT_DAYS, Record, Records
from sandbox.names import label
from sandbox.results import Applied, Removal, Undone


def removal(session: Path, id: str) -> Removal:
    """It only reads, so it needs no lock."""
    with closing(Database(session)) as database:
        record = _removal(Records(database, Contents(database)), id)
    return json.decode(record.summary, type=Removal)


def apply_removal(keeper: Keeper, id: str) -> Applied:
    keeper.settle()
    records = keeper.head.records
    record = _removal(records, id)
    if receipt := records.find("receipt", id):
        return json.decode(receipt.summary, type=Applied)
    changes, now = records.changes("removal", id), keeper.head.snapshot
    plan = plans.for_removal(changes, now)
    asked = [path for path, _ in json.decode(record.summary, type=Removal).files]
    left = {
        path: Change(now[path], wanted)
        for path, (_, wanted) in changes.items()
        if path in now and path not in plan and not alike(now[path], wanted)
    }
    stays = named_in(left, now).keys() | map(shown, left)
    skipped = [path for path in asked if path in stays]
    applied = Applied([path for path in asked if path not in stays], skipped)
    keeper.carry_out(id, record.turn, plan, json.encode(applied))
    return applied


def undo(keeper: Keeper, name: str) -> Undone | None:
    records = keeper.head.records
    keeper.settle()
    if receipt := records.find("receipt", name):
        repeated: Undone | None = json.decode(receipt.summary, type=Undone | None)
        return repeated
    now = keeper.head.snapshot
    for turn in records.checkpoints():
        plan = plans.for_undo(records.changes("checkpoint", turn), now)
        if told := {path: change for path, change in plan.items() if matters(path, change)}:
            undone = _describe(told, now)
            keeper.carry_out(name, name, plan, json.encode(undone))
            return undone
    records.save("receipt", name, summary=json.encode(None))
    return None


def _describe(told: Changes, now: Snapshot) -> Undone:
    parents = set(map(parent_of, told))
    restored: dict[str, Entry] = {}
    removed: dict[str, Entry] = {}
    for path, (current, wanted) in told.items():
        if (entry := wanted or current) and not (is_folder(entry) and path in parents):
            (restored if wanted else removed)[path] = entry
    # A repository or a set of packages that merely shrinks is restored, not removed.
    for path, entry in list(removed.items()):
        if (area := area_of(path, entry, now)) and told.get(area.top, (None, entry))[1]:
            restored[path] = removed.pop(path)
    known = now | restored
    return Undone(list(listing(restored.items(), known)), list(listing(removed.items(), known)))


def delete(keeper: Keeper, parts: list[str], turn: str) -> str:
    keeper.settle(turn)
    path, now = "/".join(parts), keeper.head.snapshot
    name = one_line(shown(path), 300)
    if not (entry := now.get(path)):
        while path and path not in now:
            path = parent_of(path)
        if path and now[path].kind is Kind.LINK:
            raise SandboxError(
                f"{name} is behind a link, which is not followed. Use the real path."
            )
        raise SandboxError(f"{name}: No such file or directory.")
    inside = below(path, now)
    keeper.carry_out(label(None), turn, {at: Change(now[at], None) for at in (path, *inside)}, b"")
    if path in keeper.head.snapshot:
        raise SandboxError(f"{name} is still there. It is in use, or too deep: use the shell.")
    if is_folder(entry):
        count = sum(not is_folder(now[each]) for each in inside)
        return f"Deleted the folder {name} ({count} file{'' if count == 1 else 's'})."
    if entry.kind is Kind.LINK:
        return f"Deleted the link {name}."
    return f"Deleted {name} ({entry.size} bytes)."


def list_files(now: Snapshot) -> list[tuple[str, int]]:
    return sorted(
        (shown(path), entry.size)
        for path, entry in now.items()
        if entry.kind in (Kind.FILE, Kind.LINK) and not area_of(path, entry, now)
    )


def _removal(records: Records, id: str) -> Record:
    record = records.find("removal", id) if id.isascii() else None
    if not (record and record.summary):
        raise SandboxError(f"That removal is unknown, or more than {KEPT_DAYS} days old.")
    return record
