"""OpenAI's Responses. Nothing is stored, and reasoning opens only for the model that sealed it."""

import itertools

from tests.fakes.formats.common import (
    TOOL_NAME,
    event,
    fault_in_tool_names,
    quarters,
    seal,
    tokens,
)


class Responses:
    path = "responses"

    def __init__(self, body, numbers):
        self.body, self.numbers = body, numbers
        self._output, self._open = [], None
        self._sequence = itertools.count()
        self._begun = False

    def fault(self):
        body = self.body
        if body.get("store") is not False or body.get("max_output_tokens", 16) < 16:
            return "'store' must be false, and 'max_output_tokens' at least 16"
        if "tools" in body:
            names = [one["name"] for tool in body["tools"] for one in tool.get("tools", [tool])]
            if fault := fault_in_tool_names(names):
                return fault
        waiting, seen = set(), set()
        for item, following in zip(body["input"], [*body["input"][1:], {}], strict=True):
            kind, call_id = item.get("type"), item.get("call_id")
            if kind == "reasoning":
                if item.get("encrypted_content") != seal(body["model"], item["id"]):
                    return "The encrypted content could not be verified."
                if not following or following.get("role") == "user":
                    return "reasoning was provided without its required following item"
            elif kind == "function_call":
                if call_id in seen or len(call_id) > 64 or not TOOL_NAME.fullmatch(item["name"]):
                    return f"bad call {call_id}"
                seen.add(call_id)
                waiting.add(call_id)
            elif kind == "function_call_output":
                if call_id not in waiting:
                    return f"{call_id} is a result without a call"
                waiting.remove(call_id)
        return f"calls without a result: {sorted(waiting)}" if waiting else None

    def text(self, piece):
        if not self._open:
            yield from self._add("message", role="assistant", content=[], status="in_progress")
            part = {"type": "output_text", "text": "", "annotations": []}
            yield self._within("content_part.added", content_index=0, part=part)
            self._open["content"] = [part]
        self._open["content"][0]["text"] += piece
        yield self._within("output_text.delta", content_index=0, delta=piece, logprobs=[])

    def answer(self, answer):
        if answer.thought:
            yield from self._add("reasoning", summary=[], encrypted_content="unfinished")
            yield self._within(
                "reasoning_summary_text.delta", summary_index=0, delta=answer.thought
            )
            summary = [{"type": "summary_text", "text": answer.thought}]
            sealed = seal(self.body["model"], self._open["id"])
            yield from self._close(summary=summary, encrypted_content=sealed)
        for piece in quarters(answer.text):
            yield from self.text(piece)
        yield from self._close(
            status="completed", phase="commentary" if answer.calls else "final_answer"
        )
        for name, arguments in answer.calls:
            call_id = f"call_{next(self.numbers)}"
            yield from self._add("function_call", call_id=call_id, name=name, arguments="")
            for piece in quarters(arguments):
                yield self._within("function_call_arguments.delta", delta=piece)
            yield from self._close(arguments=arguments, status="completed")
        if answer.finish is None:
            return
        yield from self._begin()
        read, written = tokens(self.body, answer)
        usage = {
            "input_tokens": read,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": written,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": read + written,
        }
        cut = {"reason": "max_output_tokens"} if answer.finish == "length" else None
        yield self._response(
            "incomplete" if cut else "completed", usage=usage, incomplete_details=cut
        )

    def _begin(self):
        if not self._begun:
            self._begun = True
            yield self._response("created", status="in_progress")

    def _add(self, kind, **fields):
        yield from self._begin()
        yield from self._close()
        self._open = {"type": kind, "id": f"{kind}_{next(self.numbers)}", **fields}
        yield self._event("output_item.added", output_index=len(self._output), item=self._open)

    def _close(self, **fields):
        if self._open:
            item, self._open = self._open | fields, None
            yield self._event("output_item.done", output_index=len(self._output), item=item)
            self._output.append(item)

    def _within(self, kind, **fields):
        return self._event(kind, item_id=self._open["id"], output_index=len(self._output), **fields)

    def _response(self, kind, **fields):
        fixed = {"id": "resp_1", "object": "response", "created_at": 0, "error": None}
        tools = {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
        own = {"model": self.body["model"], "status": kind, "output": self._output}
        return self._event(kind, response=fixed | tools | own | fields)

    def _event(self, kind, **fields):
        return event(f"response.{kind}", sequence_number=next(self._sequence), **fields)
