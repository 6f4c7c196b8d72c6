"""What the formats have in common."""

import hashlib
import json
import re

TOOL_NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9_-]{0,63}")
MAX_TOOLS = 128


def sse(payload):
    return f"data: {json.dumps(payload)}\n\n".encode()


def event(kind, **fields):
    return f"event: {kind}\n".encode() + sse({"type": kind, **fields})


def quarters(text):
    size = len(text) // 4 + 1
    return [text[start : start + size] for start in range(0, len(text), size)]


def tokens(body, answer):
    written = len(answer.text) + sum(len(arguments) for _, arguments in answer.calls)
    return len(json.dumps(body)) // 4, written // 4 + 1


def seal(*bound_to):
    return hashlib.sha256(json.dumps(bound_to, sort_keys=True).encode()).hexdigest()


def text_in(content):
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if "text" in part)


def is_object(text):
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False


def fault_in_tool_names(names):
    if not 0 < len(names) <= MAX_TOOLS:
        return f"'tools' must hold 1 to {MAX_TOOLS} items"
    if len(set(names)) < len(names):
        return "tool names must be unique"
    return next((f"bad tool name {name!r}" for name in names if not TOOL_NAME.fullmatch(name)), "")
