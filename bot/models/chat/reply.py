"""Reading the events of a Chat Completions stream."""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Struct

from bot.models import failures
from bot.models.chat.calls import CallJoiner, Fragment
from bot.models.endpoint import Endpoint
from bot.models.exchange import ToolCall, Usage
from bot.models.wire.reply import InputDetails, ReplyBuilder


class _Part(Struct):
    type: str = "text"
    text: str = ""


class _Delta(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning_details: list[dict[str, Any]] | None = None
    reasoning: Any = None  # never sent back, but paid for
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
    prompt_tokens_details: InputDetails | None = None


class _Chunk(Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


_CHUNKS = msgspec.json.Decoder(_Chunk)


class ChatReply(ReplyBuilder):
    def __init__(self, endpoint: Endpoint, on_text: Callable[[str], None], prefix: int) -> None:
        super().__init__(endpoint, on_text, prefix)
        self._calls = CallJoiner()
        self._reasoning: list[str] = []
        self._details: list[dict[str, Any]] = []

    def add(self, data: bytes) -> None:
        chunk = self.decode(data, _CHUNKS)
        if chunk.error:
            raise failures.from_error(self.endpoint, chunk.error)
        if (usage := chunk.usage) and (read := usage.prompt_tokens or 0) > 0:
            # Gemini counts its thinking in the total alone.
            written = max(usage.completion_tokens or 0, (usage.total_tokens or 0) - read, 0)
            details = usage.prompt_tokens_details or InputDetails()
            self.usage = Usage(read, written, *details.counts())
        if not chunk.choices:
            return
        choice = chunk.choices[0]
        if choice.error:
            raise failures.from_error(self.endpoint, choice.error)
        if choice.delta:
            self._add_delta(choice.delta)
        elif choice.message and not self.characters:
            for index, fragment in enumerate(choice.message.tool_calls or ()):
                fragment.index = index
            self._add_delta(choice.message)
            self.finish_reason = "stop"
        self.finish_reason = choice.finish_reason or self.finish_reason

    def calls_and_extras(self) -> tuple[tuple[ToolCall, ...], dict[str, Any]]:
        calls, extra_content = self._calls.finish()
        return calls, {
            "reasoning_content": "".join(self._reasoning),
            "reasoning_details": self._details,
            "extra_content": extra_content,
        }

    def _add_delta(self, delta: _Delta) -> None:
        text = delta.content or delta.refusal or ""
        if isinstance(text, list):
            text = "".join(part.text for part in text if part.type == "text")
        if delta.reasoning_content:
            self._reasoning.append(delta.reasoning_content)
            self.count(len(delta.reasoning_content))
        elif delta.reasoning and not delta.reasoning_details:
            self.count(len(str(delta.reasoning)))
        for detail in delta.reasoning_details or ():
            self._add_detail(detail)
        for fragment in delta.tool_calls or ():
            self.count(self._calls.add(fragment))
        if text:
            self.write(text)

    def _add_detail(self, detail: dict[str, Any]) -> None:
        """OpenRouter streams one block in pieces, and wants it back whole."""
        kind, last = detail.get("type"), self._details[-1] if self._details else {}
        same_block = kind == last.get("type") and detail.get("index") == last.get("index")
        if not same_block or kind not in ("reasoning.text", "reasoning.summary"):
            self._details.append(detail)
            self.count(len(str(detail)))
            return
        field = str(kind).removeprefix("reasoning.")
        words = str(detail.get(field) or "")
        self.count(len(words))
        joined = f"{last.get(field) or ''}{words}"
        last.update({name: value for name, value in detail.items() if value}, **{field: joined})
