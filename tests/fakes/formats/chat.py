"""Chat Completions."""

from tests.fakes.formats.common import (
    TOOL_NAME,
    fault_in_tool_names,
    is_object,
    quarters,
    sse,
    tokens,
)

DONE = b"data: [DONE]\n\n"


def delta(finish=None, **fields):
    return sse({"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]})


class Chat:
    path = "chat/completions"

    def __init__(self, body, numbers):
        self.body, self.numbers = body, numbers

    def fault(self):
        if "tools" in self.body:
            names = [tool["function"]["name"] for tool in self.body["tools"]]
            if fault := fault_in_tool_names(names):
                return fault
        return _fault_in_messages(self.body["messages"])

    def text(self, piece):
        yield delta(content=piece)

    def answer(self, answer):
        yield delta(role="assistant", content="")
        for piece in quarters(answer.thought):
            yield delta(reasoning_content=piece)
        for piece in quarters(answer.text):
            yield from self.text(piece)
        for index, (name, arguments) in enumerate(answer.calls):
            head = {"index": index, "id": f"call_{next(self.numbers)}", "type": "function"}
            yield delta(tool_calls=[{**head, "function": {"name": name, "arguments": ""}}])
            for piece in quarters(arguments):
                yield delta(tool_calls=[{"index": index, "function": {"arguments": piece}}])
        if answer.finish is None:
            return
        yield delta(answer.finish)
        if self.body.get("stream_options", {}).get("include_usage"):
            read, written = tokens(self.body, answer)
            usage = {"prompt_tokens": read, "completion_tokens": written}
            yield sse({"choices": [], "usage": usage})
        yield DONE


def _fault_in_messages(messages):
    waiting = set()
    for position, message in enumerate(messages):
        if message["role"] == "tool":
            if message.get("tool_call_id") not in waiting:
                return f"message {position} is a result without a call"
            waiting.remove(message["tool_call_id"])
        elif waiting:
            break
        elif message["role"] == "system" and position:
            return "a system message must come first"
        made = message.get("tool_calls", [])
        if not made and not isinstance(message.get("content"), str | list):
            return f"message {position} has no content"
        for one in made:
            if not one["id"] or one["id"] in waiting:
                return f"message {position} has a missing or repeated call id"
            if not TOOL_NAME.fullmatch(one["function"]["name"]):
                return f"message {position} has a bad tool name"
            if not is_object(one["function"]["arguments"]):
                return f"message {position} has arguments that are not a JSON object"
            waiting.add(one["id"])
    return f"calls without a result: {sorted(waiting)}" if waiting else None
