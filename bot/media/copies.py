"""A conversation's pictures, kept where no sandbox can change them."""

import asyncio
import hashlib
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from bot.agent.turn import Turn
from bot.models.exchange import Image
from sandbox.guest.paths import sync_folder

FOLDER = "pictures"


async def keep(
    turn: Turn, content: bytes, media_type: str, not_yet_recorded: Sequence[Image] = ()
) -> Image:
    """Harmless to repeat. It also deletes the copies that the model is no longer shown."""
    recorded = (image for message in turn.history.messages for image in message.images)
    wanted = {Path(image.path).name for image in (*recorded, *not_yet_recorded)}
    folder = Path(FOLDER, str(turn.conversation.id))
    name = await asyncio.to_thread(_add, turn.app.settings.data_dir / folder, content, wanted)
    return Image(str(folder / name), media_type)


async def erase(data_dir: Path, conversation: int) -> None:
    with suppress(FileNotFoundError):
        await asyncio.to_thread(shutil.rmtree, data_dir / FOLDER / str(conversation))


def write_durably(path: Path, content: bytes) -> None:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    sync_folder(path.parent)


def _add(folder: Path, content: bytes, wanted: set[str]) -> str:
    for old in folder.glob("*"):
        if old.name not in wanted:
            old.unlink()
    name = hashlib.sha256(content).hexdigest()
    if not (folder / name).exists():
        write_durably(folder / name, content)
    return name
