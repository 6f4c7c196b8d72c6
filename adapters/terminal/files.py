"""Local files on their way into the workspace, and the files that come back."""

import asyncio
import filecmp
import itertools
import os
import shutil
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from bot.channel import Attachment, ChannelError, File, Refused
from bot.channel.files import chunks_of

MAX_BYTES = 2 * 2**30
MAX_FILES = 10_000
RECEIVED = "received"
_MAX_STEM = 200  # bytes, which leaves room for a number and a suffix


def readable(text: str) -> str:
    """Without the stand-ins Python uses for bytes of a name or argument that are not UTF-8."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def collect(paths: Sequence[Path], note: Callable[[str], None]) -> tuple[Attachment, ...]:
    """Every file at or under `paths`. Raises before anything is sent if one cannot be."""
    try:
        found = itertools.chain.from_iterable(_under(path, note) for path in paths)
        attachments = tuple(dict.fromkeys(itertools.islice(found, MAX_FILES + 1)))
    except OSError as error:
        raise ChannelError(f"Cannot read {error.filename}: {error.strerror}") from None
    if len(attachments) > MAX_FILES:
        raise ChannelError(f"That is over {MAX_FILES:,} files. Add fewer, or one archive.")
    if not attachments:
        raise ChannelError("There are no files there to add.")
    return attachments


def _under(path: Path, note: Callable[[str], None]) -> Iterator[Attachment]:
    path = Path(os.path.normpath(path.absolute())) if path.name in ("", "..") else path.absolute()
    if not path.is_dir():
        yield _attachment(path, "")
        return
    folders = [path]
    for folder in folders:
        for entry in sorted(folder.iterdir()):
            # A link could lead anywhere, to keys that nobody meant to hand over.
            if entry.is_symlink() or not (entry.is_dir() or entry.is_file()):
                note(f"Skipped {entry}: it is a link or a special file.")
            elif entry.is_dir():
                folders.append(entry)
            else:
                yield _attachment(entry, str(folder.relative_to(path.parent)))


def _attachment(path: Path, folder: str) -> Attachment:
    size = path.stat().st_size
    if not path.is_file():
        raise ChannelError(f"{path} is not a file or a folder.")
    if size > MAX_BYTES:
        raise ChannelError(f"{path} is over the limit of {MAX_BYTES // 2**30} GiB a file.")
    path.open("rb").close()
    ref = quote(os.fsencode(path.resolve()))
    return Attachment(name=readable(path.name), ref=ref, size=size, folder=readable(folder))


async def read(attachment: Attachment) -> AsyncIterator[bytes]:
    path = Path(os.fsdecode(unquote_to_bytes(attachment.ref)))
    try:
        with await asyncio.to_thread(path.open, "rb") as source:
            async for chunk in chunks_of(source):
                yield chunk
    except OSError as error:
        raise Refused(f"The service cannot read {readable(str(path))}: {error.strerror}") from None


def save(file: File, data_dir: Path) -> Path:
    """Not into the current folder, where a name of the model's choosing might be run."""
    try:
        (data_dir / RECEIVED).mkdir(mode=0o700, exist_ok=True)
        target = next(
            path
            for path in _names(data_dir / RECEIVED, file.name)
            if not os.path.lexists(path) or _same(path, file)
        )
        if not target.exists():
            partial = target.with_name(".partial")
            shutil.copyfile(file.path, partial)
            partial.replace(target)
    except OSError as error:
        raise Refused(f"Cannot save the file in {data_dir / RECEIVED}: {error.strerror}") from None
    return target


def _same(path: Path, file: File) -> bool:
    return path.is_file() and filecmp.cmp(path, file.path, shallow=False)


def _names(folder: Path, wanted: str) -> Iterator[Path]:
    printable = "".join(c if c.isprintable() else "_" for c in wanted)
    name = Path(Path(printable).name.lstrip(".") or "file")
    stem = name.stem.encode()[:_MAX_STEM].decode(errors="ignore")
    suffix = name.suffix[:10]
    yield folder / f"{stem}{suffix}"
    yield from (folder / f"{stem}-{number}{suffix}" for number in itertools.count(2))
