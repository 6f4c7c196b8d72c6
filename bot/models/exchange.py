"""What goes to a model and what comes back, in no provider's format."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct


class ToolSchema(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]


class ToolCall(Struct, frozen=True):
    id: str  # unique within its reply
    name: str
    arguments: str  # as the model wrote them, so not always JSON


class Image(Struct, frozen=True):
    path: str  # of a file that the bot wrote, relative to the data folder
    media_type: str


class Message(Struct, frozen=True, omit_defaults=True):
    role: Literal["user", "assistant", "tool"]
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""
    # What a provider wants sent back (reasoning, signatures), and the model that may have it.
    extras: dict[str, Any] | None = None
    made_by: str = ""
    images: tuple[Image, ...] = ()  # on user and tool messages


class Request(Struct, frozen=True):
    system: str
    tools: Sequence[ToolSchema]
    messages: Sequence[Message]
    max_output_tokens: int | None = None


class Usage(Struct, frozen=True):
    input_tokens: int
    output_tokens: int
    # Both are included in `input_tokens`.
    cached_tokens: int = 0
    cache_write_tokens: int = 0


class Estimate(Usage, frozen=True):
    """In place of a count that the provider did not give."""


class Reply(Struct, frozen=True):
    message: Message
    usage: Usage | None
    cut_off: bool = False  # it ran into the output limit, so its calls must not run


class Meter(Struct):
    """How far an attempt got, so that one that fails can be charged too."""

    is_billed: bool = False  # the provider set to work
    characters: int = 0  # written, reasoning and arguments included
    usage: Usage | None = None
    is_whole: bool = True  # no part of the request had to be left out


class ModelError(Exception):
    """Its text is one line for an admin: the cause and the fix, without secrets."""


class Temporary(ModelError):
    """Worth another try, after `wait` seconds if the provider named a time."""

    def __init__(self, reason: str, wait: float | None = None) -> None:
        super().__init__(reason)
        self.wait = wait


class Silent(Temporary):
    """It took the request and sent nothing in time, so it may still bill for it."""


class Refused(ModelError):
    """This request failed. The model may well serve everybody else's."""


class ContextOverflow(Refused):
    """The request is longer than the model can read."""
