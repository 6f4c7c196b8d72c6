"""Reading an uploaded document. Only plain text is decoded on the host."""

import asyncio
import re
import shlex
from pathlib import Path, PurePosixPath

from bot.agent.turn import Turn
from bot.language import tr
from bot.memory import limits, passages
from bot.memory.knowledge import Passage
from bot.memory.limits import NotKept

_SPLITTERS = {
    ".txt": passages.of_text,
    ".md": passages.of_text,
    ".markdown": passages.of_text,
    ".csv": passages.of_table,
    ".tsv": passages.of_table,
    ".pdf": passages.of_pages,
    ".docx": passages.of_text,
}
_PARSED = (".pdf", ".docx")
_EXTRACT = Path(__file__).with_name("extract.py")
_FILE_NAME = re.compile(r".*\.(txt|md|markdown|[ct]sv|pdf|docx?|xlsx?|pptx?|odt|rtf)", re.I)


async def named_in(turn: Turn, text: str) -> str:
    """The path that `text` is, or nothing if it is a note, which may well end in a file's name."""
    path = text.strip("\"'“”`").removeprefix("/workspace/")
    if not _FILE_NAME.fullmatch(path) or "://" in path:
        return ""
    if any(path == known for known, _ in await turn.sandbox.list_files()):
        return path
    if " " not in path:
        raise NotKept(tr("It is not among your /files. Send it to me first."))
    return ""


async def read(turn: Turn, path: str, title: str, key: str) -> list[Passage]:
    """`path` is in the turn's workspace. `key` is the same if this is done again after a crash."""
    kind = PurePosixPath(path).suffix.lower()
    if kind not in _SPLITTERS:
        raise NotKept(tr("Save it as one of these: {kinds}", kinds=" ".join(_SPLITTERS)))
    content = await (_extracted(turn, path, key) if kind in _PARSED else _copied(turn, path))
    found = await asyncio.to_thread(split, title, kind, content)
    if not found and kind == ".pdf":
        raise NotKept(tr("It has no text. If it is a scan, run text recognition (OCR) on it."))
    return found


def split(title: str, kind: str, content: bytes) -> list[Passage]:
    not_text = NotKept(tr("It is not UTF-8 text. Save it again with the encoding UTF-8."))
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise not_text from None
    if "\0" in text and kind not in _PARSED:
        raise not_text
    if len(text) > limits.DOCUMENT_CHARACTERS:
        raise NotKept(tr("It has over {n} characters. Split it.", n=limits.DOCUMENT_CHARACTERS))
    return list(_SPLITTERS[kind](title, text))


async def _copied(turn: Turn, path: str) -> bytes:
    copy = turn.outbox.spool_path()
    try:
        await turn.sandbox.workspace.copy_out(path, copy, limits.DOCUMENT_BYTES)
        return await asyncio.to_thread(copy.read_bytes)
    finally:
        copy.unlink(missing_ok=True)


async def _extracted(turn: Turn, path: str, key: str) -> bytes:
    status = await turn.app.registry.sandbox_status()
    if not status.backend:
        reason = tr("PDF and Word files are read in the sandbox, and there is none.")
        raise NotKept(f"{reason} {status.detail}")
    output = f".knowledge-{key}.txt"
    script = await asyncio.to_thread(_EXTRACT.read_text, "utf-8")
    arguments = [f"/workspace/{path}", f"/workspace/{output}", str(limits.DOCUMENT_CHARACTERS)]
    # From the root, where no file of the workspace can pass for a module.
    command = f"cd / && {shlex.join(['python3', '-c', script, *arguments])}"
    result = await turn.sandbox.shell(command, turn=key)
    if result.exit_code or result.ended_by:
        raise NotKept(result.ended_by or _cause(result.exit_code))
    try:
        return await _copied(turn, output)
    finally:
        await turn.sandbox.delete_file(output, turn=key)


def _cause(exit_code: int) -> str:
    from bot.memory.extract import LOCKED, NO_LIBRARY

    if exit_code == NO_LIBRARY:
        return tr("The sandbox has no pypdf. Send /sh pip install pypdf, or send the text.")
    if exit_code == LOCKED:
        return tr("It needs a password, or is in an old format. Save a copy without one.")
    return tr("It is damaged, or is not the kind of file that its name says.")
