"""Encoding a Request as the body of a Chat Completions call."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec

from bot.models.chat_calls import is_object
from bot.models.endpoint import Endpoint
from bot.models.exchange import Message, Request, ToolCall
from bot.models.surrogates import mend_json

# A shorter history takes only microseconds to encode afresh.
MIN_CACHED_MESSAGES = 16
MAX_CACHED_BYTES = 4 * 1024 * 1024

_FOREIGN_CALL = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def _encode(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return msgspec.json.encode(mend_json(value))


class RequestEncoder:
    """What changes from turn to turn comes last, so each body begins as the previous one did."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._identity = endpoint.identity
        pattern = endpoint.provider.tools_without_reasoning
        self._effort_with_tools = endpoint.reasoning_effort or (
            "none" if pattern and re.match(pattern, endpoint.name) else ""
        )
        # By the id of a history's first message, least recently used first.
        self._histories: dict[int, tuple[list[Message], bytes]] = {}
        self._cached_bytes = 0

    def encode(self, request: Request) -> bytes:
        endpoint = self._endpoint
        head: dict[str, Any] = {
            "model": endpoint.name,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if effort := self._effort_with_tools if request.tools else endpoint.reasoning_effort:
            head["reasoning_effort"] = effort
        if request.tools:
            head["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
        head["messages"] = [{"role": "system", "content": request.system}] if request.system else []
        history = self._history(list(request.messages))
        comma = b"," if request.system and history else b""
        caps = (request.max_output_tokens, endpoint.max_output_tokens)
        cap = min((cap for cap in caps if cap is not None), default=None)
        tail = "]}" if cap is None else f'],"{endpoint.provider.cap_field}":{cap}}}'
        return b"".join((_encode(head).removesuffix(b"]}"), comma, history, tail.encode()))

    def _history(self, messages: list[Message]) -> bytes:
        if len(messages) < MIN_CACHED_MESSAGES:
            return self._messages(messages)
        known, encoded = self._forget(id(messages[0]))
        # Comparing the same objects is nearly free.
        if not known or messages[: len(known)] != known:
            encoded = self._messages(messages)
        elif added := messages[len(known) :]:
            encoded = b",".join((encoded, self._messages(added)))
        self._histories[id(messages[0])] = messages, encoded
        self._cached_bytes += len(encoded)
        while self._cached_bytes > MAX_CACHED_BYTES:
            self._forget(next(iter(self._histories)))
        return encoded

    def _forget(self, key: int) -> tuple[list[Message], bytes]:
        known, encoded = self._histories.pop(key, ([], b""))
        self._cached_bytes -= len(encoded)
        return known, encoded

    def _messages(self, messages: Sequence[Message]) -> bytes:
        return _encode([self._message(message) for message in messages])[1:-1]

    def _message(self, message: Message) -> dict[str, Any]:
        # Several providers refuse empty content, and would do so on every later turn.
        content = message.text or (None if message.calls else "(empty)")
        sent: dict[str, Any] = {"role": message.role, "content": content}
        if message.role == "tool":
            sent["tool_call_id"] = message.call_id
        if message.role != "assistant":
            return sent
        extras = message.extras if message.extras and message.made_by == self._identity else {}
        if message.calls:
            sent["tool_calls"] = self._calls(message.calls, extras.get("extra_content", {}))
        replays = self._endpoint.provider.replays_reasoning
        if replays == "all" or (replays == "own" and "reasoning_content" in extras):
            sent["reasoning_content"] = extras.get("reasoning_content", "")
        if "reasoning_details" in extras:
            sent["reasoning_details"] = extras["reasoning_details"]
        return sent

    def _calls(self, calls: Sequence[ToolCall], extra_content: dict[str, Any]) -> list[Any]:
        unsigned = _FOREIGN_CALL if self._endpoint.provider.signs_calls else None
        sent = []
        for call in calls:
            one = {"id": call.id, "type": "function", "function": _acceptable(call)}
            if extra := extra_content.get(call.id) if extra_content else unsigned:
                one["extra_content"] = extra
            sent.append(one)
        return sent


def _acceptable(call: ToolCall) -> dict[str, str]:
    """Providers check the calls in a history too, even those that their own model made up."""
    name = re.sub(r"[^a-zA-Z0-9_-]", "_", call.name)
    arguments = call.arguments or "{}"
    if not is_object(arguments):
        arguments = _encode({"invalid_json": arguments}).decode()
    return {"name": (name if name[:1].isalpha() else f"tool{name}")[:64], "arguments": arguments}
