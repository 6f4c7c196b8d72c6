"""The part of a streamed reply that a person should see."""

from collections.abc import Callable

from bot.models.surrogates import mend

_THINKING_TAGS = {"<think>": "</think>", "<thinking>": "</thinking>", "<thought>": "</thought>"}


class VisibleText:
    """Drops the thinking that opens a reply. A tag further on is the answer's own text."""

    def __init__(self, on_text: Callable[[str], None]) -> None:
        self._on_text = on_text
        self._shown: list[str] = []
        self._held = ""  # what may yet become a tag or a whole character
        self._closing_tag = ""
        self._has_thought = False

    def add(self, piece: str) -> None:
        text, self._held = self._held + piece, ""
        if not self._shown:
            text = self._after_thinking(text)
        if not text.isascii():
            if "\ud800" <= text[-1] <= "\udbff":
                text, self._held = text[:-1], text[-1]
            text = mend(text)
        self._show(text)

    def finish(self) -> str:
        if not self._closing_tag and self._held.strip():
            self._show(mend(self._held))
        text = "".join(self._shown)
        # Some chat templates write the opening tag themselves, so only the closing one arrives.
        before, closed, after = text.partition("\n</think>\n")
        if closed and "<think>" not in before and before.count("```") % 2 == 0:
            return after.lstrip()
        return text

    def _show(self, text: str) -> None:
        if text:
            self._shown.append(text)
            self._on_text(text)

    def _after_thinking(self, text: str) -> str:
        while True:
            if self._closing_tag:
                thought, closed, text = text.partition(self._closing_tag)
                if not closed:
                    self._held = thought[-len(self._closing_tag) :]
                    return ""
                self._closing_tag, self._has_thought = "", True
            start = text.lstrip()
            for opening, closing in _THINKING_TAGS.items():
                if opening.startswith(start) and opening != start:
                    self._held = text[-100:]
                    return ""
                if start.startswith(opening):
                    self._closing_tag, text = closing, start[len(opening) :]
                    break
            else:
                return start if self._has_thought else text
