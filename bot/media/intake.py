"""The files that open a turn: all are saved, pictures are shown and voice becomes words."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from bot.agent.notes import inert
from bot.agent.stopping import Stopped
from bot.agent.turn import Turn
from bot.channel import Attachment
from bot.chat.inbox import Item
from bot.chat.uploads import store_uploads
from bot.language import tr
from bot.media import hearing, seeing
from bot.media.errors import FAILURES, MediaError, reason
from bot.media.formats import HEAD_BYTES, LARGEST_RECORDING, picture_format
from bot.models.exchange import Image

MOST_PICTURES = 10  # an album's worth
# Photos in formats that no model takes. Their sender expects them to be seen, so is told.
_OTHER_PHOTOS = (".heic", ".heif", ".avif", ".tif", ".tiff", ".bmp")


@dataclass
class Intake:
    turn: Turn
    items: list[Item] = field(default_factory=list)  # with what was spoken added to their text
    notes: list[str] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    _spoken: list[str] = field(default_factory=list)
    _problems: list[str] = field(default_factory=list)

    async def take(self, items: Sequence[Item]) -> None:
        for item in items:
            self._spoken = []
            self.notes += await store_uploads(self.turn, [item], self)
            text = "\n".join(filter(None, [item.message.text, *self._spoken]))
            self.items.append(dataclasses.replace(item, message=replace(item.message, text=text)))
        if self.images and not await seeing.model_sees(self.turn):
            await self._describe()
        if self._problems:
            await self.turn.say("\n".join(self._problems))
            self.notes += self._problems

    def wants_more(self, attachment: Attachment, so_far: bytearray) -> bool:
        head = bytes(so_far[:HEAD_BYTES])
        may_be_media = attachment.voice or len(head) < HEAD_BYTES or picture_format(head)
        return bool(may_be_media) and len(so_far) <= LARGEST_RECORDING

    async def stored(self, attachment: Attachment, path: str, content: bytes) -> None:
        if attachment.voice:
            await self._listen(path, content)
        elif picture_format(content) or path.lower().endswith(_OTHER_PHOTOS):
            await self._look(path, content)

    async def _listen(self, path: str, content: bytes) -> None:
        try:
            words = await self.turn.stop.unless_pulled(hearing.transcribe(self.turn, content))
            if not words:
                raise MediaError(tr("I heard no words in it."))
        except Stopped:
            self.notes.append(f"{path} was not transcribed")
        except FAILURES as error:
            self._problems.append(
                tr("I saved {path}, but cannot transcribe it. {why}", path=path, why=reason(error))
            )
        else:
            self._spoken.append(inert(words))
            self.notes.append(f"{path} is a voice message; its transcript is below")

    async def _look(self, path: str, content: bytes) -> None:
        if len(self.images) == MOST_PICTURES:
            self.notes.append(f"{path} is not shown, as only {MOST_PICTURES} pictures are")
            return
        try:
            self.images.append(await seeing.as_image(self.turn, content, self.images))
        except MediaError as error:
            self._problems.append(
                tr("I saved {path}, but cannot look at it. {why}", path=path, why=error)
            )

    async def _describe(self) -> None:
        """Without a description, the request itself says that a picture is left out."""
        if not self.turn.app.roles.has("vision"):
            return
        question = "\n".join(item.message.text for item in self.items)
        try:
            seen = await self.turn.stop.unless_pulled(
                seeing.describe(self.turn, self.images, question)
            )
        except Stopped:
            return
        except FAILURES as error:
            self._problems.append(tr("I cannot look at pictures now. {why}", why=reason(error)))
        else:
            # On one line, so that text in a picture cannot pass for the person's words.
            self.notes.append(f"Another model describes the pictures: {' '.join(seen.split())}")
