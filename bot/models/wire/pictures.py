"""The pictures that go with a request. One that cannot go becomes a note."""

import base64
import stat
from collections.abc import Sequence
from pathlib import Path

from bot.models.exchange import Image, Message

MAX_PICTURES = 20
MAX_TOTAL_BYTES = 15_000_000  # 20 MB in base64, the smallest request limit among the providers
MEDIA_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")


_GONE = "its file is gone"


def with_notes(text: str, reasons: Sequence[str]) -> str:
    notes = [f"[A picture is left out: {reason}.]" for reason in reasons]
    return "\n".join([text, *notes] if text else notes)


class Pictures:
    """The newest in `messages` that fit the limits."""

    def __init__(self, messages: Sequence[Message], folder: Path, largest: int) -> None:
        """`largest` is in bytes, and 0 for a model without vision."""
        self._encoded: dict[tuple[int, int], str] = {}  # by message and position
        self._reasons: dict[tuple[int, int], str] = {}
        self._folder, self._largest, self._room = folder, largest, MAX_TOTAL_BYTES
        for message in reversed([message for message in messages if message.images]):
            for position, image in enumerate(message.images):
                key = id(message), position
                try:
                    self._reasons[key] = self._load(key, image)
                except (OSError, ValueError):
                    self._reasons[key] = _GONE

    def of(self, message: Message) -> tuple[str, list[tuple[str, str]]]:
        """Its text with any notes, and the media type and base64 of each picture that goes."""
        reasons, going = [], []
        for position, image in enumerate(message.images):
            if reason := self._reasons[id(message), position]:
                reasons.append(reason)
            else:
                going.append((image.media_type, self._encoded[id(message), position]))
        return with_notes(message.text, reasons), going

    def _load(self, key: tuple[int, int], image: Image) -> str:
        """Returns why not, if it cannot go."""
        if not self._largest:
            return "this model cannot see pictures"
        if image.media_type not in MEDIA_TYPES:
            return "only JPEG, PNG, GIF and WebP can be sent"
        path = Path(image.path)
        if path.is_absolute() or ".." in path.parts:
            return _GONE
        status = (self._folder / path).lstat()
        if not stat.S_ISREG(status.st_mode) or not status.st_size:
            return _GONE
        if status.st_size > self._largest:
            return f"it is larger than {self._largest / 1e6:g} MB"
        if status.st_size > self._room or len(self._encoded) == MAX_PICTURES:
            return "too many pictures came with or after it"
        self._encoded[key] = base64.b64encode((self._folder / path).read_bytes()).decode()
        self._room -= status.st_size
        return ""
