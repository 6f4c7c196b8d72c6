"""Encoding a Request. A format says how its head and one message look, and this does the rest."""

import re
import zlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from msgspec import Struct, field

from bot.models.endpoint import Endpoint
from bot.models.exchange import Message, Request, ToolCall, ToolSchema
from bot.models.surrogates import encode_json
from bot.models.wire.calls import offered, replayed
from bot.models.wire.pairing import paired
from bot.models.wire.pictures import MAX_TOTAL_BYTES, Pictures

# A shorter history takes only microseconds to encode afresh.
MIN_CACHED_MESSAGES = 4
MAX_CACHED_BYTES = 4 * 1024 * 1024
MAX_CACHED_HISTORIES = 1024
MAX_CACHED_HEADS = 32

# Several providers refuse blank content, and a history that does not begin and end with a person.
EMPTY = "(empty)"
_OPENING = Message("user", "(Earlier messages are left out.)")
_CLOSING = Message("user", "(Go on.)")

Item = dict[str, Any]


class Encoded(Struct):
    """A history as far as it has been encoded."""

    head: bytes
    messages: list[Message] = field(default_factory=list)
    data: bytes = b""
    call_ids: set[str] = field(default_factory=set)
    last_role: str = ""
    checksum: int = 0  # of all that was sent, where reasoning is bound to it
    pictures: Pictures | None = None  # only while encoding


class RequestEncoder(ABC):
    """What changes from turn to turn comes last, so each body begins as the previous one did."""

    path: ClassVar[str]
    call_id = re.compile(r"[a-zA-Z0-9_-]{1,64}")
    largest_picture = MAX_TOTAL_BYTES
    binds_reasoning = False

    def __init__(self, endpoint: Endpoint, data_dir: Path) -> None:
        self.endpoint = endpoint
        self._identity = endpoint.identity
        self._data_dir = data_dir
        self._heads: dict[str, tuple[list[ToolSchema], bytes]] = {}  # by system prompt
        # By the id of a history's first message, least recently used first.
        self._histories: dict[int, Encoded] = {}
        self._cached_bytes = 0

    @abstractmethod
    def head(self, system: str, tools: Sequence[ToolSchema]) -> Item:
        """Its last field is the list that the history continues."""

    @abstractmethod
    def from_person(self, message: Message, so_far: Encoded) -> list[Item]: ...

    @abstractmethod
    def from_model(
        self, message: Message, calls: list[ToolCall], results: Sequence[Message], so_far: Encoded
    ) -> list[Item]:
        """`calls` are the message's own, fit to send. Each has its result in `results`."""

    @abstractmethod
    def text_part(self, text: str) -> Item: ...

    @abstractmethod
    def picture_part(self, media_type: str, data: str) -> Item: ...

    @abstractmethod
    def ending(self, cap: int | None) -> bytes:
        """The fields after the history, each with its leading comma."""

    def encode(self, request: Request) -> tuple[bytes, int]:
        """The body, and the checksum of the prefix that the reply's reasoning will be bound to."""
        messages = list(request.messages)
        last = next((message for message in reversed(messages) if message.role != "tool"), None)
        if not last or (last.role == "assistant" and not last.calls):
            messages.append(_CLOSING)
        head = self._head(request)
        history = self._history(head, messages)
        caps = (request.max_output_tokens, self.endpoint.max_output_tokens)
        ending = self.ending(min((cap for cap in caps if cap is not None), default=None))
        comma = b"," if history.data and not head.endswith(b"[") else b""
        body = b"".join((head, comma, self.marked(history.data), b"]", ending, b"}"))
        return body, history.checksum

    def marked(self, history: bytes) -> bytes:
        """The history with whatever belongs to this request alone."""
        return history

    def own_extras(self, message: Message) -> Item:
        return message.extras if message.extras and message.made_by == self._identity else {}

    def content(self, message: Message, so_far: Encoded) -> tuple[str, list[Item]]:
        """Text that is never blank, and the parts for its pictures."""
        text, parts = message.text, []
        if message.images and so_far.pictures:
            text, going = so_far.pictures.of(message)
            parts = [self.picture_part(*picture) for picture in going]
            text = text or "(picture)"
        return text if text and not text.isspace() else EMPTY, parts

    def text_or_parts(self, message: Message, so_far: Encoded) -> str | list[Item]:
        text, parts = self.content(message, so_far)
        return [self.text_part(text), *parts] if parts else text

    def _head(self, request: Request) -> bytes:
        tools = list(request.tools)
        known = self._heads.get(request.system)
        if known is None or known[0] != tools:
            if len(self._heads) == MAX_CACHED_HEADS:
                self._heads.clear()
            fit = offered(tools, self.endpoint.provider.refused_keywords)
            known = tools, encode_json(self.head(request.system, fit)).removesuffix(b"]}")
            self._heads[request.system] = known
        return known[1]

    def _history(self, head: bytes, messages: list[Message]) -> Encoded:
        if len(messages) < MIN_CACHED_MESSAGES:
            return self._extend(Encoded(head), messages)
        key = id(messages[0])
        known = self._forget(key)
        start = known if known and _begins(known, head, messages) else Encoded(head)
        history = self._extend(start, messages)
        if len(history.data) <= MAX_CACHED_BYTES:
            self._histories[key] = history
            self._cached_bytes += len(history.data)
        while self._cached_bytes > MAX_CACHED_BYTES or len(self._histories) > MAX_CACHED_HISTORIES:
            self._forget(next(iter(self._histories)))
        return history

    def _forget(self, key: int) -> Encoded | None:
        if known := self._histories.pop(key, None):
            self._cached_bytes -= len(known.data)
        return known

    def _extend(self, so_far: Encoded, messages: list[Message]) -> Encoded:
        added = messages[len(so_far.messages) :]
        if any(message.images for message in added):
            largest = self.largest_picture if self.endpoint.vision else 0
            so_far.pictures = Pictures(added, self._data_dir, largest)
        if self.binds_reasoning and not so_far.data:
            so_far.checksum = zlib.crc32(so_far.head)
        items: list[Item] = []
        for message, results in paired(added):
            if message.role == "assistant" and not so_far.last_role:
                items += self._step(_OPENING, (), so_far)
            items += self._step(message, results, so_far)
        if items:
            data = encode_json(items)[1:-1]
            so_far.data = b",".join((so_far.data, data)) if so_far.data else data
        so_far.messages, so_far.pictures = messages, None
        return so_far

    def _step(self, message: Message, results: Sequence[Message], so_far: Encoded) -> list[Item]:
        if message.role == "user":
            items = self.from_person(message, so_far)
        else:
            calls = [replayed(call, self.call_id, so_far.call_ids) for call in message.calls]
            items = self.from_model(message, calls, results, so_far)
        so_far.last_role = "tool" if results else message.role
        if self.binds_reasoning:
            so_far.checksum = zlib.crc32(encode_json(items), so_far.checksum)
        return items


def in_order(layout: Sequence[Item | str], text: list[Item], calls: list[Item]) -> list[Item]:
    """Put reasoning back between the text and the calls, as `ReplyBuilder.layout` recorded it."""
    waiting = {"text": iter(text), "call": iter(calls)}
    placed = [next(waiting[entry], None) if isinstance(entry, str) else entry for entry in layout]
    return [*filter(None, placed), *waiting["text"], *waiting["call"]]


def _begins(known: Encoded, head: bytes, messages: list[Message]) -> bool:
    """A late result or a new picture changes how earlier messages are sent."""
    added = messages[len(known.messages) :]
    if added and (added[0].role == "tool" or any(message.images for message in added)):
        return False
    # Comparing the same objects is nearly free.
    return known.head == head and messages[: len(known.messages)] == known.messages
