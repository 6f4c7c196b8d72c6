"""Building a Reply from the events of a Chat Completions stream."""

import json
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Struct

from bot.models import failures
from bot.models.chat_calls import CallJoiner, Fragment
from bot.models.endpoint import Endpoint
from bot.models.exchange import Message, ModelError, Reply, Temporary, Usage
from bot.models.surrogates import mend_json
from bot.models.visible_text import VisibleText

MAX_REPLY_CHARACTERS = 1_000_000


class _Part(Struct):
    type: str = "text"
    text: str = ""


class _Delta(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning_details: list[dict[str, Any]] | None = None
    tool_calls: list[Fragment] | None = None


class _Choice(Struct):
    delta: _Delta | None = None
    message: _Delta | None = None  # from a server that does not stream
    finish_reason: str | None = None
    error: Any = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None


class _Chunk(Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


_decode_chunk = msgspec.json.Decoder(_Chunk).decode


def _decode(data: bytes) -> _Chunk:
    try:
        return _decode_chunk(data)
    except ValueError:
        # msgspec refuses half a surrogate pair, whose other half may be in the next event.
        value = json.loads(data.decode(errors="replace"))
        return msgspec.convert(value[0] if value and isinstance(value, list) else value, _Chunk)


class ReplyBuilder:
    def __init__(self, endpoint: Endpoint, on_text: Callable[[str], None]) -> None:
        self.finish_reason = ""
        self._endpoint = endpoint
        self._text = VisibleText(on_text)
        self._calls = CallJoiner()
        self._reasoning: list[str] = []
        self._details: list[dict[str, Any]] = []
        self._usage: Usage | None = None
        self._characters = 0

    def add(self, data: bytes) -> None:
        try:
            chunk = _decode(data)
        except (ValueError, RecursionError):
            raise Temporary(f"{self._endpoint.server} sent a reply that cannot be read.") from None
        if chunk.error:
            raise failures.from_error(self._endpoint, chunk.error)
        if (usage := chunk.usage) and (read := usage.prompt_tokens or 0) > 0:
            # Gemini counts its thinking in the total alone.
            written = max(usage.completion_tokens or 0, (usage.total_tokens or 0) - read, 0)
            self._usage = Usage(read, written)
        if not chunk.choices:
            return
        choice = chunk.choices[0]
        if choice.error:
            raise failures.from_error(self._endpoint, choice.error)
        if choice.delta:
            self._add_delta(choice.delta)
        elif choice.message and not self._characters:
            for index, fragment in enumerate(choice.message.tool_calls or ()):
                fragment.index = index
            self._add_delta(choice.message)
            self.finish_reason = "stop"
        self.finish_reason = choice.finish_reason or self.finish_reason

    def finish(self) -> Reply:
        server = self._endpoint.server
        if self.finish_reason in ("", "error", "insufficient_system_resource"):
            raise Temporary(f"The reply from {server} broke off.")
        text = self._text.finish()
        calls, extra_content = self._calls.finish()
        filtered = self.finish_reason == "content_filter"
        if filtered and not text:
            raise ModelError(f"The content filter at {server} withheld the reply.")
        kept = {
            "reasoning_content": "".join(self._reasoning),
            "reasoning_details": self._details,
            "extra_content": extra_content,
        }
        if extras := {name: value for name, value in kept.items() if value}:
            made_by = self._endpoint.identity
            message = Message("assistant", text, calls, extras=mend_json(extras), made_by=made_by)
        else:
            message = Message("assistant", text, calls)
        return Reply(message, self._usage, cut_off=filtered or self.finish_reason == "length")

    def _add_delta(self, delta: _Delta) -> None:
        text = delta.content or delta.refusal or ""
        if isinstance(text, list):
            text = "".join(part.text for part in text if part.type == "text")
        self._characters += len(text)
        if delta.reasoning_content:
            self._reasoning.append(delta.reasoning_content)
            self._characters += len(delta.reasoning_content)
        for detail in delta.reasoning_details or ():
            self._add_detail(detail)
        for fragment in delta.tool_calls or ():
            self._characters += self._calls.add(fragment)
        if self._characters > MAX_REPLY_CHARACTERS:
            raise too_large(self._endpoint)
        if text:
            self._text.add(text)

    def _add_detail(self, detail: dict[str, Any]) -> None:
        """OpenRouter streams one block in pieces, and wants it back whole."""
        kind, last = detail.get("type"), self._details[-1] if self._details else {}
        same_block = kind == last.get("type") and detail.get("index") == last.get("index")
        if not same_block or kind not in ("reasoning.text", "reasoning.summary"):
            self._details.append(detail)
            self._characters += len(str(detail))
            return
        field = str(kind).removeprefix("reasoning.")
        words = str(detail.get(field) or "")
        self._characters += len(words)
        joined = f"{last.get(field) or ''}{words}"
        last.update({name: value for name, value in detail.items() if value}, **{field: joined})


def too_large(endpoint: Endpoint) -> ModelError:
    return ModelError(
        f"The reply from {endpoint.server} was too large to keep. "
        "Set GREENROOM_MODEL__MAX_OUTPUT_TOKENS to end it sooner."
    )
