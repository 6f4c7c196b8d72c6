"""Anthropic's Messages. A thinking block's signature covers all that came before it."""

import json
import re

from tests.fakes.formats.common import (
    TOOL_NAME,
    event,
    fault_in_tool_names,
    quarters,
    seal,
    tokens,
)

STOP_REASONS = {"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens"}


class Messages:
    path = "messages"

    def __init__(self, body, numbers):
        self.body, self.numbers = body, numbers
        self._index, self._open, self._begun = -1, None, False

    def fault(self):
        body, messages = self.body, self.body["messages"]
        if "max_tokens" not in body or {"temperature", "top_p", "top_k"} & body.keys():
            return "'max_tokens' is required, and sampling parameters are refused"
        if "tools" in body and (fault := fault_in_tool_names([t["name"] for t in body["tools"]])):
            return fault
        if json.dumps(body).count('"cache_control":') > 4:
            return "at most 4 blocks may have cache_control"
        if not messages or {messages[0]["role"], messages[-1]["role"]} != {"user"}:
            return "the conversation must begin and end with a user message"
        waiting, seen = [], set()
        for position, message in enumerate(messages):
            blocks = message["content"]
            answered = [block.get("tool_use_id") for block in blocks[: len(waiting)]]
            if not blocks or answered != waiting:
                return f"message {position} is empty, or leaves calls without a result"
            for block in blocks[len(waiting) :]:
                if fault := self._fault_in_block(block, position, seen):
                    return f"message {position}: {fault}"
            waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        return None

    def _fault_in_block(self, block, position, seen):
        match block["type"]:
            case "text" if not block["text"].strip():
                return "text content blocks must contain non-whitespace text"
            case "tool_result":
                return "a result without a call"
            case "thinking" if block["signature"] != self._signature(block["thinking"], position):
                return "the thinking block is bound to a different conversation"
            case "tool_use":
                if block["id"] in seen or not re.fullmatch(r"[\w-]+", block["id"], re.ASCII):
                    return "tool_use ids must be unique and plain"
                seen.add(block["id"])
                if not TOOL_NAME.fullmatch(block["name"]) or not isinstance(block["input"], dict):
                    return "a bad tool name or input"
                if "tools" not in self.body:
                    return "requests with tool_use blocks must define tools"
        return None

    def _signature(self, thought, position=None):
        body = self.body
        prefix = [body["model"], body.get("system"), body.get("tools"), body["messages"][:position]]
        marker = ', "cache_control": {"type": "ephemeral"}'
        return seal(json.dumps(prefix).replace(marker, ""), thought)

    def text(self, piece):
        if self._open != "text":
            yield from self._start("text", text="")
        yield self._delta("text_delta", text=piece)

    def answer(self, answer):
        yield from self._begin()
        if answer.thought:
            yield from self._start("thinking", thinking="", signature="")
            for piece in quarters(answer.thought):
                yield self._delta("thinking_delta", thinking=piece)
            yield self._delta("signature_delta", signature=self._signature(answer.thought))
        for piece in quarters(answer.text):
            yield from self.text(piece)
        for name, arguments in answer.calls:
            yield from self._start(
                "tool_use", id=f"toolu_{next(self.numbers)}", name=name, input={}
            )
            for piece in quarters(arguments):
                yield self._delta("input_json_delta", partial_json=piece)
        if answer.finish is None:
            return
        yield from self._stop()
        ending = {"stop_reason": STOP_REASONS.get(answer.finish, answer.finish)}
        usage = {"output_tokens": tokens(self.body, answer)[1]}
        yield event("message_delta", delta=ending, usage=usage)
        yield event("message_stop")

    def _begin(self):
        if not self._begun:
            self._begun = True
            usage = {"input_tokens": len(json.dumps(self.body)) // 4, "output_tokens": 1}
            fixed = {"id": "msg_1", "type": "message", "role": "assistant", "content": []}
            yield event(
                "message_start", message=fixed | {"model": self.body["model"], "usage": usage}
            )
            yield event("ping")

    def _start(self, kind, **fields):
        yield from self._begin()
        yield from self._stop()
        self._index, self._open = self._index + 1, kind
        yield event(
            "content_block_start", index=self._index, content_block={"type": kind, **fields}
        )

    def _delta(self, kind, **fields):
        return event("content_block_delta", index=self._index, delta={"type": kind, **fields})

    def _stop(self):
        if self._open:
            self._open = None
            yield event("content_block_stop", index=self._index)
