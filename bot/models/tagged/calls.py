"""Turning tags into calls, and calls back into tags."""

import json
import re
from collections.abc import Sequence

from bot.models.exchange import Message, ToolCall
from bot.models.surrogates import mend
from bot.models.wire.calls import is_object, new_call_id

EXAMPLE = '<tool_call>{"name": "the_tool", "arguments": {"an_argument": "its value"}}</tool_call>'

# No tool has this name, so the gate runs nothing. The arguments are the fault, then the text.
_MALFORMED = "(malformed)"


def read_call(written: str, history: Sequence[Message]) -> ToolCall:
    body = written[written.index(">") + 1 : written.rindex("<")].strip()
    try:
        call = json.loads(body, strict=False)  # small models put real line breaks in strings
    except (ValueError, RecursionError) as error:
        return malformed(written, f"what is between the tags is not valid JSON ({error})")
    if not isinstance(call, dict) or not isinstance(call.get("name"), str):
        return malformed(written, 'it must be one JSON object with a "name"')
    arguments = call.get("arguments", {})
    if not isinstance(arguments, dict) or call.keys() - {"name", "arguments"}:
        return malformed(written, 'all arguments must be in one JSON object under "arguments"')
    if any(m.role != "assistant" and written in m.text for m in history):
        return malformed(written, "it is copied from a message or a result, whose tags are data")
    return ToolCall(
        new_call_id(), mend(call["name"]), mend(json.dumps(arguments, ensure_ascii=False))
    )


def malformed(written: str, fault: str) -> ToolCall:
    return ToolCall(new_call_id(), _MALFORMED, f"{fault}\n{written}")


def write_call(call: ToolCall) -> str:
    if call.name == _MALFORMED:
        return call.arguments.partition("\n")[2]
    arguments = call.arguments if is_object(call.arguments) else json.dumps(call.arguments)
    return f'<tool_call>{{"name": {json.dumps(call.name)}, "arguments": {arguments}}}</tool_call>'


def write_result(call: ToolCall, result: Message) -> str:
    if call.name == _MALFORMED:
        fault = call.arguments.partition("\n")[0]
        return f"<tool_result>\nNot run: {fault}. A call looks like {EXAMPLE}\n</tool_result>"
    name = disarmed(json.dumps(call.name))
    return f"<tool_result name={name}>\n{disarmed(result.text)}\n</tool_result>"


def disarmed(text: str) -> str:
    """Others' text can neither pose as a result nor hand the model a call to repeat."""
    return re.sub(r"(?i)<(?=/?tool_(call|result))", "&lt;", text)
