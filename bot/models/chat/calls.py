"""Joining the fragments of Chat Completions tool calls, however a provider labels them."""

from typing import Any

import msgspec
from msgspec import Struct, field

from bot.models.exchange import ToolCall
from bot.models.wire.calls import is_object, received


class _Function(Struct):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class Fragment(Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: Any = None


class _Draft(Struct):
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra_content: Any = None
    # Until it has arguments, this may be the previous call's heading said once more.
    may_be_echo: bool = False


class CallJoiner:
    def __init__(self) -> None:
        self._drafts: list[_Draft] = []
        self._latest: dict[int | None, _Draft] = {}

    def add(self, fragment: Fragment) -> int:
        """Returns how many characters it brought."""
        function = fragment.function or _Function()
        call_id, name, arguments = fragment.id or "", function.name or "", function.arguments
        if isinstance(arguments, dict):
            arguments = msgspec.json.encode(arguments).decode()
        draft = self._latest.get(fragment.index)
        if draft is None or _starts_another(draft, call_id, name, arguments or ""):
            echo = draft is not None and name == draft.name and call_id in ("", draft.id)
            draft = _Draft(may_be_echo=echo)
            self._drafts.append(draft)
        self._latest[fragment.index] = self._latest[None] = draft
        draft.id, draft.name = draft.id or call_id, draft.name or name
        draft.extra_content = draft.extra_content or fragment.extra_content
        if arguments:
            draft.arguments.append(arguments)
        return len(arguments or name)

    def finish(self) -> tuple[tuple[ToolCall, ...], dict[str, Any]]:
        """The calls, and by call id what the provider wants sent back with each."""
        drafts = [d for d in self._drafts if d.arguments or (d.name and not d.may_be_echo)]
        calls = received((draft.id, draft.name, "".join(draft.arguments)) for draft in drafts)
        pairs = zip(calls, drafts, strict=True)
        return calls, {call.id: draft.extra_content for call, draft in pairs if draft.extra_content}


def _starts_another(draft: _Draft, call_id: str, name: str, arguments: str) -> bool:
    if call_id and draft.id and call_id != draft.id:
        return bool(name) or not arguments
    if not (name and draft.name):
        return False
    if name != draft.name:
        return True
    ended = bool(draft.arguments) and draft.arguments[-1].rstrip().endswith("}")
    return ended and is_object("".join(draft.arguments))
