"""The body of a Messages call."""

from collections.abc import Sequence

import msgspec

from bot.models.endpoint import MESSAGES_CAP
from bot.models.exchange import Message, Request, ToolCall, ToolSchema
from bot.models.wire.request import EMPTY, Encoded, Item, RequestEncoder, in_order

_CACHE = {"cache_control": {"type": "ephemeral"}}
_CACHE_FIELD = b"," + msgspec.json.encode(_CACHE)[1:-1]
_END_OF_MESSAGE = b"}]}"  # closes its last block, its content and itself
_FAILURES = ("Error:", "Not run:", "Interrupted,")
# A history with calls is refused unless tools are declared, even if none may be used now.
_NO_TOOL = ToolSchema("unavailable", "Never call this.", {})


class MessagesRequest(RequestEncoder):
    path = "messages"
    largest_picture = 3_750_000  # 5 MB in base64
    binds_reasoning = True

    def encode(self, request: Request) -> tuple[bytes, int]:
        if not request.tools and any(message.calls for message in request.messages):
            request = msgspec.structs.replace(request, tools=[_NO_TOOL])
        return super().encode(request)

    def head(self, system: str, tools: Sequence[ToolSchema]) -> Item:
        head: Item = {"model": self.endpoint.name, "stream": True}
        if (effort := self.endpoint.reasoning_effort) == "none":
            head["thinking"] = {"type": "disabled"}
        elif effort:
            head |= {"thinking": {"type": "adaptive"}, "output_config": {"effort": effort}}
        if tools:
            head["tools"] = [
                {
                    "name": tool.name,
                    "description": tool.description,
                    "input_schema": tool.parameters,
                }
                for tool in tools
            ]
        if [tool.description for tool in tools] == [_NO_TOOL.description]:
            head["tool_choice"] = {"type": "none"}
        if system.strip():
            # Everybody who talks to one persona shares the cache up to here.
            head["system"] = [self.text_part(system) | _CACHE]
        return {**head, "messages": []}

    def marked(self, history: bytes) -> bytes:
        """The next request reads the cache up to this one's last block."""
        return history.removesuffix(_END_OF_MESSAGE) + _CACHE_FIELD + _END_OF_MESSAGE

    def ending(self, cap: int | None) -> bytes:
        return b',"max_tokens":%d' % (cap or MESSAGES_CAP)

    def text_part(self, text: str) -> Item:
        return {"type": "text", "text": text}

    def picture_part(self, media_type: str, data: str) -> Item:
        source = {"type": "base64", "media_type": media_type, "data": data}
        return {"type": "image", "source": source}

    def from_person(self, message: Message, so_far: Encoded) -> list[Item]:
        text, pictures = self.content(message, so_far)
        return [{"role": "user", "content": [*pictures, self.text_part(text)]}]

    def from_model(
        self, message: Message, calls: list[ToolCall], results: Sequence[Message], so_far: Encoded
    ) -> list[Item]:
        extras = self.own_extras(message)
        # Thinking is refused unless all that comes before it is as it was when it was made.
        layout = extras.get("layout", ()) if extras.get("prefix") == so_far.checksum else ()
        text = message.text if message.text.strip() else ""
        made = [
            {
                "type": "tool_use",
                "id": c.id,
                "name": c.name,
                "input": msgspec.json.decode(c.arguments),
            }
            for c in calls
        ]
        said = [self.text_part(text or EMPTY)] if text or not calls else []
        items = [{"role": "assistant", "content": in_order(layout, said, made)}]
        if returned := [self._result(*pair, so_far) for pair in zip(calls, results, strict=True)]:
            items.append({"role": "user", "content": returned})
        return items

    def _result(self, call: ToolCall, result: Message, so_far: Encoded) -> Item:
        content = self.text_or_parts(result, so_far)
        block: Item = {"type": "tool_result", "tool_use_id": call.id, "content": content}
        return block | {"is_error": True} if result.text.startswith(_FAILURES) else block
