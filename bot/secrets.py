"""Keeping keys and tokens out of logs and chats."""

from collections.abc import Iterable

# Anything shorter is a placeholder such as "none", and hiding it would garble ordinary text.
SHORTEST = 12


class Secrets:
    def __init__(self, values: Iterable[str] = ()) -> None:
        self._values: set[str] = set()
        for value in values:
            self.add(value)

    def add(self, value: str) -> None:
        if len(value) >= SHORTEST:
            self._values = self._values | {value}  # a new set, as other threads log too

    def hide(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, "[hidden]")
        return text
