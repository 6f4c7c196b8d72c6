"""Building a Reply. A format reads its own events, and this keeps what they bring."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from bot.models.endpoint import Endpoint
from bot.models.exchange import Message, Refused, Reply, Temporary, ToolCall, Usage
from bot.models.surrogates import mend_json
from bot.models.wire.visible_text import VisibleText

MAX_REPLY_CHARACTERS = 1_000_000

E = TypeVar("E")


class InputDetails(msgspec.Struct):
    """Of the usage, in both of OpenAI's formats."""

    cached_tokens: int | None = None
    cache_write_tokens: int | None = None

    def counts(self) -> tuple[int, int]:
        return self.cached_tokens or 0, self.cache_write_tokens or 0


class ReplyBuilder(ABC):
    def __init__(self, endpoint: Endpoint, on_text: Callable[[str], None], prefix: int) -> None:
        self.endpoint = endpoint
        self.prefix = prefix  # the checksum of the request
        self.finish_reason = ""  # in the words of Chat Completions
        self.over = False  # the stream has sent its last event
        self.usage: Usage | None = None
        self.characters = 0
        # The reply in order: each piece of reasoning whole, "text" and "call".
        self.layout: list[dict[str, Any] | str] = []
        self._text = VisibleText(on_text)

    @abstractmethod
    def add(self, data: bytes) -> None:
        """Take one event, or the whole body of a server that does not stream."""

    @abstractmethod
    def calls_and_extras(self) -> tuple[tuple[ToolCall, ...], dict[str, Any]]: ...

    def finish(self) -> Reply:
        server = self.endpoint.server
        if self.finish_reason in ("", "error", "insufficient_system_resource"):
            raise Temporary(f"The reply from {server} broke off.")
        text = self._text.finish()
        calls, kept = self.calls_and_extras()
        filtered = self.finish_reason == "content_filter"
        if filtered and not text:
            raise Refused(f"The content filter at {server} withheld the reply.")
        if extras := {name: value for name, value in kept.items() if value}:
            made_by = self.endpoint.identity
            message = Message("assistant", text, calls, extras=mend_json(extras), made_by=made_by)
        else:
            message = Message("assistant", text, calls)
        return Reply(message, self.usage, cut_off=filtered or self.finish_reason == "length")

    def decode(self, data: bytes, decoder: "msgspec.json.Decoder[E]") -> E:
        try:
            return decoder.decode(data)
        except (ValueError, RecursionError):
            pass
        try:
            # msgspec refuses half a surrogate pair, whose other half may be in the next event.
            value = json.loads(data.decode(errors="replace"))
            value = value[0] if value and isinstance(value, list) else value
            event: E = msgspec.convert(value, decoder.type)
        except (ValueError, RecursionError):
            raise Temporary(f"{self.endpoint.server} sent a reply that cannot be read.") from None
        return event

    def write(self, text: str) -> None:
        self.count(len(text))
        self._text.add(text)

    def begin_text(self) -> None:
        """A reply can hold several blocks of text."""
        if "text" in self.layout:
            self.write("\n\n")
        else:
            self.layout.append("text")

    def has_reasoning(self) -> bool:
        return any(isinstance(entry, dict) for entry in self.layout)

    def count(self, characters: int) -> None:
        self.characters += characters
        if self.characters > MAX_REPLY_CHARACTERS:
            raise too_large(self.endpoint)


def too_large(endpoint: Endpoint) -> Refused:
    return Refused(
        f"The reply from {endpoint.server} was too large to keep. "
        "Set GREENROOM_MODEL__MAX_OUTPUT_TOKENS to end it sooner."
    )
