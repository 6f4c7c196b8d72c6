"""Fitting recorded changes to a workspace that has moved on. Nothing here touches the disk."""

import itertools
import posixpath
import time

from sandbox.history.areas import Role, area_of, is_trivial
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
    same,
)
from sandbox.names import safe_name


def fit(changes: Changes, now: Snapshot) -> Changes:
    """Those that can be made without touching anything that changed since they were recorded."""
    plan = {}
    for path, (expected, wanted) in changes.items():
        current = now.get(path)
        if alike(current, expected) or (current and is_trivial(path, current)):
            plan[path] = Change(current, wanted)
    _keep_occupied_folders(plan, now)
    for path in sorted(plan):
        if plan[path].wanted and not _make_way(parent_of(path), plan, now, changes):
            del plan[path]
    return {path: change for path, change in plan.items() if not same(*change)}


def for_removal(changes: Changes, now: Snapshot) -> Changes:
    """Half a repository is worthless, so one that changed at all stays whole."""
    inside = {}
    for path, (expected, wanted) in changes.items():
        entry = expected or wanted
        if entry and (area := area_of(path, entry, now)) and area.role is Role.GIT:
            inside[path] = area.top
    changed = {
        top
        for top in set(inside.values())
        for path in below(top, now)
        if not (is_trivial(path, now[path]) or is_folder(now[path]))
        and not (
            alike(now[path], changes[path].expected) if path in changes else top not in changes
        )
    }
    return fit({path: changes[path] for path in changes if inside.get(path) not in changed}, now)


def for_undo(changes: Changes, now: Snapshot) -> Changes:
    """Where something newer has taken a name, it stays, and the old one comes back beside it."""
    changes = {
        path: change if path in now else Change(None, change.wanted)
        for path, change in changes.items()
    }
    plan = fit(changes, now)
    aside: dict[str, str] = {}
    for path, (_, wanted) in sorted(changes.items()):
        if not wanted or path in plan or alike(wanted, now.get(path)) or is_trivial(path, wanted):
            continue
        aside[path] = _new_place(path, aside, plan, now)
        plan[aside[path]] = Change(None, wanted)
    return fit(plan, now)


def set_aside(back: Changes, now: Snapshot) -> Changes:
    """What is in the way of a put-back moves beside it, unless its data is elsewhere too."""
    in_the_way = [
        path for path, (left, old) in back.items() if left and old and left.kind is not old.kind
    ]
    if not in_the_way:
        return {}
    kept = {old.content for _, old in back.values() if old} | {
        entry.content
        for path, entry in now.items()
        if path not in back and not area_of(path, entry, now)
    }
    plan: Changes = {}
    for top in sorted(in_the_way):
        things = {path: now[path] for path in (top, *below(top, now))}
        if any(entry.size and entry.content not in kept for entry in things.values()):
            place = _new_place(top, {}, back | plan, now)
            for path, entry in things.items():
                if entry.kind is not Kind.SPECIAL:
                    plan[place + path.removeprefix(top)] = Change(None, entry)
    return plan


def _new_place(path: str, aside: dict[str, str], plan: Changes, now: Snapshot) -> str:
    parent, name = posixpath.split(path)
    if parent and (parent in aside or path not in now):
        if parent not in aside:
            aside[parent] = _new_place(parent, aside, plan, now)
        return f"{aside[parent]}/{name}"
    names = (posixpath.join(parent, safe_name(name, copy)) for copy in itertools.count(2))
    return next(other for other in names if other not in now and other not in plan)


def _keep_occupied_folders(plan: Changes, now: Snapshot) -> None:
    """A folder goes only if it ends up empty. Caches do not count."""
    leaving = {
        path for path, (one, other) in plan.items() if is_folder(one) and not is_folder(other)
    }
    if not leaving:
        return
    for path in sorted(now):
        if parent_of(path) in leaving and path not in plan and is_trivial(path, now[path]):
            plan[path] = Change(now[path], None)
            leaving.add(path)
    for path in sorted(now, reverse=True):
        stays = path not in plan or plan[path].wanted
        if stays and parent_of(path) in leaving:
            plan.pop(parent_of(path), None)


def _make_way(folder: str, plan: Changes, now: Snapshot, changes: Changes) -> bool:
    """Whether `folder` will be one. If it is merely missing, it is made."""
    missing = []
    while folder and not (folder in plan or folder in now or folder in changes):
        missing.append(folder)
        folder = parent_of(folder)
    if folder and not is_folder(plan[folder].wanted if folder in plan else now.get(folder)):
        return False
    plan.update(dict.fromkeys(missing, Change(None, Entry(Kind.FOLDER, 0o755, time.time_ns()))))
    return True
