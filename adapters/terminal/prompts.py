"""The questions that a terminal has shown and nobody has answered. They outlive the process."""

import contextlib
from pathlib import Path

import msgspec

from adapters.terminal.wire import Message
from bot.channel import Button

APPROVE, DENY = "yes", "no"


def button(prompt: Message, meaning: str) -> Button | None:
    return next((button for button in prompt.buttons if button.meaning == meaning), None)


def choices(prompt: Message) -> dict[str, Button]:
    """Each button under the key that presses it."""
    letters = {button(prompt, APPROVE): "y", button(prompt, DENY): "n"}
    others = [button for button in prompt.buttons if button not in letters]
    keys = letters | {button: str(number) for number, button in enumerate(others, 1)}
    return {keys[button]: button for button in prompt.buttons}


def chosen(prompt: Message, typed: str) -> Button | None:
    word = typed.strip().lower()
    key = {"yes": "y", "approve": "y", "no": "n", "deny": "n"}.get(word, word)
    return choices(prompt).get(key)


class OpenPrompts:
    """A file each, so that clients need no lock. The service alone decides what a press does."""

    def __init__(self, data_dir: Path) -> None:
        self._folder = data_dir / "prompts"

    def track(self, message: Message) -> None:
        if not message.buttons:
            self.forget(message.id)
            return
        self._folder.mkdir(mode=0o700, exist_ok=True)
        (self._folder / message.id).write_bytes(msgspec.json.encode(message))

    def forget(self, message_id: str) -> None:
        (self._folder / message_id).unlink(missing_ok=True)

    def all(self) -> list[Message]:
        """Oldest first."""
        found = []
        for path in self._folder.glob("*"):
            # Another client may be writing or removing this one.
            with contextlib.suppress(FileNotFoundError, msgspec.DecodeError):
                prompt = msgspec.json.decode(path.read_bytes(), type=Message)
                found.append((path.stat().st_mtime_ns, prompt))
        return [prompt for _, prompt in sorted(found, key=lambda pair: pair[0])]
