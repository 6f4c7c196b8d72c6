"""The body of a Responses call. Nothing is stored there, so each holds the whole history."""

import re
from collections.abc import Sequence

from bot.models.exchange import Message, ToolCall, ToolSchema
from bot.models.wire.request import EMPTY, Encoded, Item, RequestEncoder, in_order

NAMESPACE = "greenroom"  # a subscription takes function tools only in one

_WITHOUT_REASONING = r"gpt-[34]|-chat"


class ResponsesRequest(RequestEncoder):
    path = "responses"

    def head(self, system: str, tools: Sequence[ToolSchema]) -> Item:
        endpoint = self.endpoint
        head: Item = {"model": endpoint.name, "stream": True, "store": False}
        if not re.search(_WITHOUT_REASONING, endpoint.name):
            head["include"] = ["reasoning.encrypted_content"]
        if endpoint.reasoning_effort:
            head["reasoning"] = {"effort": endpoint.reasoning_effort}
        if tools:
            head["tools"] = [_function(tool) for tool in tools]
        if tools and endpoint.owner_only:
            group = {"type": "namespace", "name": NAMESPACE, "description": "Your tools."}
            head["tools"] = [{**group, "tools": head["tools"]}]
        if system:
            head["instructions"] = system
        return {**head, "input": []}

    def ending(self, cap: int | None) -> bytes:
        if cap is None or not self.endpoint.takes_output_cap:
            return b""
        return b',"max_output_tokens":%d' % max(cap, self.endpoint.smallest_cap)

    def text_part(self, text: str) -> Item:
        return {"type": "input_text", "text": text}

    def picture_part(self, media_type: str, data: str) -> Item:
        url = f"data:{media_type};base64,{data}"
        return {"type": "input_image", "image_url": url, "detail": "auto"}

    def from_person(self, message: Message, so_far: Encoded) -> list[Item]:
        return [{"role": "user", "content": self.text_or_parts(message, so_far)}]

    def from_model(
        self, message: Message, calls: list[ToolCall], results: Sequence[Message], so_far: Encoded
    ) -> list[Item]:
        extras = self.own_extras(message)
        said = {"role": "assistant", "content": message.text or EMPTY}
        if "phase" in extras:
            said["phase"] = extras["phase"]
        namespace = {"namespace": NAMESPACE} if self.endpoint.owner_only else {}
        made = [
            {"type": "function_call", "call_id": c.id, "name": c.name, "arguments": c.arguments}
            | namespace
            for c in calls
        ]
        items = in_order(
            extras.get("layout", ()), [said] if message.text or not calls else [], made
        )
        for call, result in zip(calls, results, strict=True):
            output = self.text_or_parts(result, so_far)
            items.append({"type": "function_call_output", "call_id": call.id, "output": output})
        return items


def _function(tool: ToolSchema) -> Item:
    # Strict is the default, and would make every optional argument required.
    return {
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters,
        "strict": False,
    }
