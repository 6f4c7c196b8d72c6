"""A mark on disk: "processes may have changed this workspace since it was last compared".

While it is there, a missing file is a loss to put back. Without it, changes are the operator's.
"""

import os
from pathlib import Path

from sandbox.guest.paths import sync_folder
from sandbox.layout import EXPOSED
from sandbox.names import LABEL_LENGTH


class Exposure:
    def __init__(self, session: Path) -> None:
        self._file = session / EXPOSED
        self.is_marked = False
        self.turn: str | None = None
        """The turn whose processes may still be running."""

    def load(self) -> None:
        self.is_marked = self._file.exists()
        text = self._file.read_text(errors="replace") if self.is_marked else ""
        self.turn = text.strip() or None

    def mark(self) -> None:
        if not self.is_marked:
            self._file.touch(0o600)
            sync_folder(self._file.parent)
            self.is_marked = True

    def blame(self, turn: str | None) -> None:
        """Quick, as it is not synced: a power cut costs the turn's name, and none of its files."""
        if turn != self.turn:
            descriptor = os.open(self._file, os.O_WRONLY)
            try:
                os.write(descriptor, (turn or "").ljust(LABEL_LENGTH).encode())
            finally:
                os.close(descriptor)
            self.turn = turn

    def clear(self) -> None:
        self._file.unlink(missing_ok=True)
        self.is_marked, self.turn = False, None
