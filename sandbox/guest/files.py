"""The file tools."""

from __future__ import annotations

import os
import re
import stat

from .paths import WORKSPACE, Refused, parts_of, sync_folder

MAX_EDIT_BYTES = 32 * 1024 * 1024
_LINE_END = r"(?:\r\n|(?<!\r)\n|\r(?!\n))"


def read(path: str, offset: int, page: int) -> str:
    if offset < 0:
        raise Refused("The offset cannot be negative.")
    real = _resolve(path)
    size = _regular(path, real).st_size
    try:
        with open(real, encoding="utf-8-sig") as file:
            skipped = 0
            while skipped < offset:
                step = len(file.read(min(offset - skipped, 1 << 20)))
                if not step:
                    raise Refused(f"{path} has only {skipped} characters.")
                skipped += step
            text, more = file.read(page), file.read(1)
    except UnicodeDecodeError:
        raise _not_text(path) from None
    if "\0" in text:
        raise _not_text(path)
    if more:
        text += f"\n[The file has {size} bytes. For the rest, read with offset={offset + page}.]"
    return text


def write(path: str, content: str) -> str:
    real = _resolve(path)
    mode = _regular(path, real).st_mode if os.path.lexists(real) else None
    _replace(real, content.encode(), mode)
    return ""


def edit(path: str, old: str, new: str) -> str:
    if not old:
        raise Refused("The text to replace is empty.")
    real = _resolve(path)
    status = _regular(path, real)
    if status.st_size > MAX_EDIT_BYTES:
        raise Refused(f"{path} is over {MAX_EDIT_BYTES >> 20} MiB. Edit it with the shell.")
    try:
        # Plain UTF-8 without newline translation carries a BOM and CRLF through.
        with open(real, encoding="utf-8", newline="") as file:
            text = file.read()
    except UnicodeDecodeError:
        raise _not_text(path) from None
    pattern = re.compile(_LINE_END.join(map(re.escape, re.split(_LINE_END, old))))
    match = pattern.search(text)
    if not match:
        raise Refused(f"The text to replace is not in {path}. It must match exactly.")
    if pattern.search(text, match.start() + 1):
        raise Refused(f"The text to replace is in {path} more than once. Include more around it.")
    line_end = re.compile(_LINE_END)
    nearest = line_end.search(text, match.start()) or line_end.search(text)
    if nearest:
        new = nearest.group().join(line_end.split(new))
    _replace(real, (text[: match.start()] + new + text[match.end() :]).encode(), status.st_mode)
    return ""


def _resolve(path: str) -> str:
    real = os.path.realpath(os.path.join(WORKSPACE, *parts_of(path)))
    try:
        parts_of(real)
    except Refused:
        raise Refused(f"{path} is a link that leads outside {WORKSPACE}.") from None
    return real


def _regular(path: str, real: str) -> os.stat_result:
    status = os.stat(real)
    if stat.S_ISDIR(status.st_mode):
        raise Refused(f"{path or WORKSPACE} is a folder.")
    if not stat.S_ISREG(status.st_mode):
        raise Refused(f"{path} is not a regular file.")
    return status


def _not_text(path: str) -> Refused:
    return Refused(f"{path} is binary, or text that is not UTF-8. Use the shell to work with it.")


def _replace(real: str, data: bytes, mode: int | None) -> None:
    folder = os.path.dirname(real)
    _make_folder(folder)
    temporary = os.path.join(folder, f".greenroom-{os.urandom(6).hex()}")
    try:
        with open(temporary, "xb") as file:
            file.write(data)
            file.flush()
            if mode is not None:
                os.fchmod(file.fileno(), stat.S_IMODE(mode))
            os.fsync(file.fileno())
        os.replace(temporary, real)
    finally:
        if os.path.lexists(temporary):
            os.unlink(temporary)
    sync_folder(folder)


def _make_folder(folder: str) -> None:
    if not os.path.lexists(folder):
        parent = os.path.dirname(folder)
        _make_folder(parent)
        os.mkdir(folder)
        sync_folder(parent)
