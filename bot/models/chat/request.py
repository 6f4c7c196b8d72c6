"""The body of a Chat Completions call."""

import re
from collections.abc import Sequence

from bot.models.exchange import Message, ToolCall, ToolSchema
from bot.models.wire.request import EMPTY, Encoded, Item, RequestEncoder

_FOREIGN_CALL = {"google": {"thought_signature": "skip_thought_signature_validator"}}
# Many chat templates refuse two turns of the person in a row.
_NO_REPLY = {"role": "assistant", "content": "(no reply)"}


class ChatRequest(RequestEncoder):
    path = "chat/completions"
    call_id = re.compile(r".{1,40}")  # some models need their own, such as functions.shell:0

    def head(self, system: str, tools: Sequence[ToolSchema]) -> Item:
        endpoint = self.endpoint
        head: Item = {
            "model": endpoint.name,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        pattern = endpoint.provider.tools_without_reasoning
        if endpoint.reasoning_effort:
            head["reasoning_effort"] = endpoint.reasoning_effort
        elif tools and pattern and re.match(pattern, endpoint.name):
            head["reasoning_effort"] = "none"
        if tools:
            head["tools"] = [{"type": "function", "function": tool} for tool in tools]
        head["messages"] = [{"role": "system", "content": system}] if system else []
        return head

    def ending(self, cap: int | None) -> bytes:
        return b"" if cap is None else f',"{self.endpoint.provider.cap_field}":{cap}'.encode()

    def text_part(self, text: str) -> Item:
        return {"type": "text", "text": text}

    def picture_part(self, media_type: str, data: str) -> Item:
        return {"type": "image_url", "image_url": {"url": f"data:{media_type};base64,{data}"}}

    def from_person(self, message: Message, so_far: Encoded) -> list[Item]:
        sent = {"role": "user", "content": self.text_or_parts(message, so_far)}
        if so_far.last_role in ("user", "tool"):
            return [_NO_REPLY | self._reasoning({}), sent]
        return [sent]

    def from_model(
        self, message: Message, calls: list[ToolCall], results: Sequence[Message], so_far: Encoded
    ) -> list[Item]:
        extras = self.own_extras(message)
        sent: Item = {"role": "assistant", "content": message.text or (None if calls else EMPTY)}
        sent |= self._reasoning(extras)
        if not calls:
            return [sent]
        items, pictures = [sent], []
        signatures = extras.get("extra_content")
        unsigned = _FOREIGN_CALL if self.endpoint.provider.signs_calls else None
        sent["tool_calls"] = []
        for made, call, result in zip(message.calls, calls, results, strict=True):
            function = {"name": call.name, "arguments": call.arguments}
            one = {"id": call.id, "type": "function", "function": function}
            if extra := signatures.get(made.id) if signatures else unsigned:
                one["extra_content"] = extra
            sent["tool_calls"].append(one)
            text, parts = self.content(result, so_far)
            items.append({"role": "tool", "content": text, "tool_call_id": call.id})
            if parts:
                pictures += [self.text_part(f"[From the call to {call.name}:]"), *parts]
        # In this format only a person's message can hold a picture.
        return [*items, {"role": "user", "content": pictures}] if pictures else items

    def _reasoning(self, extras: Item) -> Item:
        fields = {}
        replays = self.endpoint.provider.replays_reasoning
        if replays == "all" or (replays == "own" and "reasoning_content" in extras):
            fields["reasoning_content"] = extras.get("reasoning_content", "")
        if "reasoning_details" in extras:
            fields["reasoning_details"] = extras["reasoning_details"]
        return fields
