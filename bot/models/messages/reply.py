"""Reading the events of a Messages stream."""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Struct, field

from bot.models import failures
from bot.models.endpoint import Endpoint
from bot.models.exchange import ToolCall, Usage
from bot.models.surrogates import encode_json
from bot.models.wire.calls import received
from bot.models.wire.reply import ReplyBuilder

_FINISH_REASONS = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": "length",
    "refusal": "content_filter",
    "schema_enforcement_failed": "error",
}


class _Delta(Struct):
    text: str | None = None
    partial_json: str | None = None
    thinking: str | None = None
    signature: str | None = None
    stop_reason: str | None = None


class _Message(Struct):
    content: list[dict[str, Any]] | None = None
    stop_reason: str | None = None
    usage: dict[str, Any] | None = None


class _Event(_Message):
    """From a server that does not stream, this is the message itself."""

    type: str = ""
    index: int = 0
    delta: _Delta | None = None
    content_block: dict[str, Any] | None = None
    message: _Message | str | None = None
    error: Any = None


class _Block(Struct):
    start: dict[str, Any]
    pieces: list[str] = field(default_factory=list)  # of its arguments or its thinking


_EVENTS = msgspec.json.Decoder(_Event)


class MessagesReply(ReplyBuilder):
    def __init__(self, endpoint: Endpoint, on_text: Callable[[str], None], prefix: int) -> None:
        super().__init__(endpoint, on_text, prefix)
        self._blocks: dict[int, _Block] = {}
        self._counts: dict[str, int] = {}

    def add(self, data: bytes) -> None:
        event = self.decode(data, _EVENTS)
        kind, delta = event.type, event.delta
        if kind == "content_block_delta" and delta:
            if delta.text:
                self.write(delta.text)
            elif block := self._blocks.get(event.index):
                self._extend(block, delta)
        elif kind == "content_block_start" and event.content_block:
            self._begin(event.index, event.content_block)
        elif kind == "message_start" and isinstance(event.message, _Message):
            self._count_tokens(event.message.usage)
        elif kind == "message_delta" and delta:
            self._end(delta.stop_reason, event.usage)
        elif kind == "message_stop":
            self.over = True
        elif kind == "message":
            for index, start in enumerate(event.content or ()):
                self._begin(index, start)
            self._end(event.stop_reason, event.usage)
        elif event.error:
            raise failures.from_error(self.endpoint, event.error)

    def calls_and_extras(self) -> tuple[tuple[ToolCall, ...], dict[str, Any]]:
        written = []
        for block in self._blocks.values():
            start, joined = block.start, "".join(block.pieces)
            if start.get("type") == "tool_use":
                arguments = joined or encode_json(start.get("input") or {}).decode()
                written.append(
                    (str(start.get("id") or ""), str(start.get("name") or ""), arguments)
                )
            elif start.get("type") == "thinking":
                start["thinking"] = f"{start.get('thinking') or ''}{joined}"
                if not start.get("signature"):  # it was cut off, and would be refused
                    self.layout.remove(start)
        extras = {"layout": self.layout, "prefix": self.prefix} if self.has_reasoning() else {}
        return received(written), extras

    def _begin(self, index: int, start: dict[str, Any]) -> None:
        self._blocks[index] = _Block(start)
        if start.get("type") == "text":
            self.begin_text()
            self.write(str(start.get("text") or ""))
            return
        self.count(len(str(start)))
        if start.get("type") == "tool_use":
            self.layout.append("call")
        elif start.get("type") in ("thinking", "redacted_thinking"):
            self.layout.append(start)

    def _extend(self, block: _Block, delta: _Delta) -> None:
        piece = delta.partial_json or delta.thinking or ""
        self.count(len(piece) + len(delta.signature or ""))
        block.pieces.append(piece)
        if delta.signature:
            block.start["signature"] = f"{block.start.get('signature') or ''}{delta.signature}"

    def _count_tokens(self, usage: dict[str, Any] | None) -> None:
        """Each count is a total so far. Some servers repeat the earlier ones as 0."""
        self._counts |= {k: n for k, n in (usage or {}).items() if isinstance(n, int) and n > 0}

    def _end(self, stop_reason: str | None, usage: dict[str, Any] | None) -> None:
        self._count_tokens(usage)
        if stop_reason:
            self.finish_reason = _FINISH_REASONS.get(stop_reason, "stop")
        cached = self._counts.get("cache_read_input_tokens", 0)
        stored = self._counts.get("cache_creation_input_tokens", 0)
        if read := self._counts.get("input_tokens", 0) + cached + stored:
            self.usage = Usage(read, self._counts.get("output_tokens", 0), cached, stored)
