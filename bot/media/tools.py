"""What the tools of the `media` pack do."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from bot.agent.entries import Returned
from bot.agent.turn import Turn
from bot.channel import File
from bot.media import hearing, making, seeing
from bot.media.copies import write_durably
from bot.media.errors import FAILURES, reason
from bot.media.formats import LARGEST_PICTURE, LARGEST_RECORDING
from bot.store.ids import new_id
from bot.tools.files import recipient
from bot.tools.tool import ToolError
from sandbox.errors import SandboxError


@contextmanager
def _told_to_the_model() -> Iterator[None]:
    try:
        yield
    except FAILURES as error:
        raise ToolError(reason(error)) from None


async def look(turn: Turn, path: str, question: str) -> str | Returned:
    with _told_to_the_model():
        image = await seeing.as_image(turn, await _read(turn, path, LARGEST_PICTURE))
        if await seeing.model_sees(turn):
            return Returned(f"This is {path}.", images=(image,))
        return await seeing.describe(turn, [image], question)


async def transcribe(turn: Turn, path: str) -> str:
    with _told_to_the_model():
        words = await hearing.transcribe(turn, await _read(turn, path, LARGEST_RECORDING))
    page = turn.app.settings.sandbox.output_bytes
    if len(words) <= page:
        return words or "[No words were heard]"
    saved = await _save(turn, f"{Path(path).stem}.txt", words.encode())
    return f"{words[:page]}\n[It goes on. The whole transcript is in /workspace/{saved}]"


async def draw(turn: Turn, prompt: str) -> str:
    with _told_to_the_model():
        content, format = await making.draw(turn, prompt)
    name = f"picture_{new_id():x}.{format.suffix}"
    try:
        saved = f"is saved as /workspace/{await _save(turn, name, content)}"
    except SandboxError as error:  # it is paid for, so the person still gets it
        saved = f"could not be saved: {error}"
    await _send(turn, name, content, "photo")
    return f"The picture was sent to the person, and {saved}"


async def speak(turn: Turn, text: str) -> str:
    with _told_to_the_model():
        content, format = await making.speak(turn, turn.app.secrets.hide(text))
    await _send(turn, f"speech.{format.suffix}", content, "voice")
    return "The recording was sent to the person."


async def _read(turn: Turn, path: str, limit: int) -> bytes:
    copy = turn.outbox.spool_path()
    try:
        await turn.sandbox.workspace.copy_out(path, copy, limit)
        return await asyncio.to_thread(copy.read_bytes)
    finally:
        copy.unlink(missing_ok=True)


async def _save(turn: Turn, name: str, content: bytes) -> str:
    async def chunks() -> AsyncIterator[bytes]:
        yield content

    return await turn.sandbox.workspace.add("", name, chunks(), len(content))


async def _send(turn: Turn, name: str, content: bytes, kind: Literal["photo", "voice"]) -> None:
    to, copy = await recipient(turn), turn.outbox.spool_path()
    await asyncio.to_thread(write_durably, copy, content)
    file = File(name, str(copy), kind)
    turn.outbox.post_file(turn.transaction, to, file)
