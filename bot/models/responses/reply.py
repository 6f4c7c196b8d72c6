"""Reading the events of a Responses stream."""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Struct

from bot.models import failures
from bot.models.endpoint import Endpoint
from bot.models.exchange import ToolCall, Usage
from bot.models.wire.calls import received
from bot.models.wire.reply import InputDetails, ReplyBuilder


class _Part(Struct):
    text: str | None = None
    refusal: str | None = None


class _Item(Struct):
    type: str = ""
    id: str | None = None
    status: str | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: Any = None
    content: list[_Part] | None = None
    phase: str | None = None
    summary: list[dict[str, Any]] | None = None
    encrypted_content: str | None = None


class _Usage(Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None
    input_tokens_details: InputDetails | None = None


class _Response(Struct):
    status: str | None = None
    output: list[_Item] | None = None
    usage: _Usage | None = None
    incomplete_details: dict[str, Any] | None = None
    error: Any = None


class _Event(_Response):
    """From a server that does not stream, this is the response itself."""

    type: str = ""
    delta: Any = None
    item: _Item | None = None
    response: _Response | None = None
    code: Any = None
    message: Any = None


_EVENTS = msgspec.json.Decoder(_Event)
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")


class ResponsesReply(ReplyBuilder):
    def __init__(self, endpoint: Endpoint, on_text: Callable[[str], None], prefix: int) -> None:
        super().__init__(endpoint, on_text, prefix)
        self._items: list[_Item] = []  # finished ones
        self._open_calls: dict[str | None, _Item] = {}
        self._in_text = False  # deltas have brought the current message's text
        self._phase: str | None = None

    def add(self, data: bytes) -> None:
        event = self.decode(data, _EVENTS)
        kind = event.type
        if kind in ("response.output_text.delta", "response.refusal.delta"):
            if not self._in_text:
                self._in_text = True
                self.begin_text()
            self.write(str(event.delta or ""))
        elif isinstance(event.delta, str):
            self.count(len(event.delta))
        elif kind == "error" or event.error:
            error = event.error or {"code": event.code, "message": event.message}
            raise failures.from_error(self.endpoint, error)
        elif event.item and kind == "response.output_item.done":
            self._add_item(event.item)
        elif event.item and event.item.type == "function_call":
            self._open_calls[event.item.call_id] = event.item
        elif event.response and kind in _ENDINGS:
            self._end(event.response, kind.removeprefix("response."))
        elif event.status and not kind:
            self._end(event, event.status)

    def calls_and_extras(self) -> tuple[tuple[ToolCall, ...], dict[str, Any]]:
        calls = received(
            (item.call_id or "", item.name or "", str(item.arguments or ""))
            for item in (*self._items, *self._open_calls.values())
            if item.type == "function_call"
        )
        return calls, {"layout": self.has_reasoning() and self.layout, "phase": self._phase}

    def _add_item(self, item: _Item) -> None:
        self._items.append(item)
        if item.type == "function_call":
            self._open_calls.pop(item.call_id, None)
            self.layout.append("call")
        elif item.type == "message":
            if not self._in_text:
                self.begin_text()
                self.write("".join(p.text or p.refusal or "" for p in item.content or ()))
            self._in_text, self._phase = False, item.phase
        elif item.type == "reasoning" and item.encrypted_content:
            # Without its content, the id would name an item that was never stored.
            self.count(len(item.encrypted_content))
            self.layout.append(
                {
                    "type": "reasoning",
                    "id": item.id,
                    "summary": item.summary or [],
                    "encrypted_content": item.encrypted_content,
                }
            )

    def _end(self, response: _Response, status: str) -> None:
        if (usage := response.usage) and usage.input_tokens:
            details = usage.input_tokens_details or InputDetails()
            self.usage = Usage(usage.input_tokens, usage.output_tokens or 0, *details.counts())
        if response.error:
            raise failures.from_error(self.endpoint, response.error)
        for item in (response.output or [])[len(self._items) :]:
            self._add_item(item)
        self.over = True
        unfinished = self._open_calls or any(item.status == "incomplete" for item in self._items)
        if (response.incomplete_details or {}).get("reason") == "content_filter":
            self.finish_reason = "content_filter"
        elif status == "completed":
            self.finish_reason = "length" if unfinished else "stop"
        else:
            self.finish_reason = "length" if status == "incomplete" else "error"
