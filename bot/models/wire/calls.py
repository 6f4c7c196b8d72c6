"""Tools and calls in a form that every provider accepts."""

import functools
import logging
import re
import secrets
import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from bot.models.exchange import ToolCall, ToolSchema
from bot.models.surrogates import encode_json, mend

log = logging.getLogger(__name__)

MAX_TOOLS = 128


def is_object(arguments: str) -> bool:
    try:
        return isinstance(msgspec.json.decode(arguments), dict)
    except (ValueError, RecursionError):
        return False


def new_call_id() -> str:
    return f"call_{secrets.token_hex(8)}"


def received(written: Iterable[tuple[str, str, str]]) -> tuple[ToolCall, ...]:
    """One reply's calls, from each id, name and arguments. Some providers repeat or omit ids."""
    calls: dict[str, ToolCall] = {}
    for given_id, name, arguments in written:
        call_id = mend(given_id)
        if not call_id or call_id in calls:
            call_id = new_call_id()
        calls[call_id] = ToolCall(call_id, mend(name), mend(arguments).strip() or "{}")
    return tuple(calls.values())


@functools.lru_cache(maxsize=1024)
def wire_name(name: str) -> str:
    """The hash keeps `a.b` apart from `a_b`."""
    if re.fullmatch(r"[a-zA-Z][a-zA-Z0-9_-]{0,63}", name):
        return name
    plain = re.sub(r"[^a-zA-Z0-9_-]", "_", name)
    plain = plain if plain[:1].isalpha() else f"tool{plain}"
    return f"{plain[:55]}_{zlib.crc32(encode_json(name)):08x}"


def offered(tools: Sequence[ToolSchema], refused_keywords: Sequence[str]) -> list[ToolSchema]:
    unique: dict[str, ToolSchema] = {}
    for tool in tools:
        name = wire_name(tool.name)
        parameters = {"type": "object", "properties": {}, **tool.parameters}
        if refused_keywords:
            parameters = _without(refused_keywords, parameters)
        unique.setdefault(name, ToolSchema(name, tool.description, parameters))
    if len(unique) > MAX_TOOLS:
        log.warning(
            "Providers take %d tools, so %d are left out.", MAX_TOOLS, len(unique) - MAX_TOOLS
        )
    return list(unique.values())[:MAX_TOOLS]


def with_real_names(calls: Sequence[ToolCall], tools: Sequence[ToolSchema]) -> tuple[ToolCall, ...]:
    real = {wire_name(tool.name): tool.name for tool in tools}
    return tuple(ToolCall(c.id, real.get(c.name, c.name), c.arguments) for c in calls)


def replayed(call: ToolCall, id_pattern: re.Pattern[str], used_ids: set[str]) -> ToolCall:
    """Providers check the calls in a history too, even those that their own model made up."""
    call_id, number = call.id, len(used_ids)
    while call_id in used_ids or not id_pattern.fullmatch(call_id):
        call_id, number = f"earlier_{number}", number + 1
    used_ids.add(call_id)
    arguments = call.arguments or "{}"
    if not is_object(arguments):
        arguments = encode_json({"invalid_json": arguments}).decode()
    return ToolCall(call_id, wire_name(call.name), arguments)


def _without(keywords: Sequence[str], schema: Any, *, of_names: bool = False) -> Any:
    if isinstance(schema, list):
        return [_without(keywords, item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _without(keywords, value, of_names=not of_names and key == "properties")
        for key, value in schema.items()
        if of_names or key not in keywords
    }
