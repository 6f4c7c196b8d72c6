"""Turning a typed function into a tool: its signature and docstring are its schema."""

import inspect
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

import msgspec

from bot.agent.entries import Returned
from bot.models.exchange import ToolCall, ToolSchema

if TYPE_CHECKING:
    from bot.app import App


class Risk(Enum):
    NONE = auto()  # it touches nothing of the person's, so no mode asks
    HARMLESS = auto()  # reads, or can be undone. Safe mode asks, and can allow it for the session
    DANGEROUS = auto()  # asks every time


class ToolError(Exception):
    """Its text goes to the model, which can correct itself."""


@dataclass(frozen=True)
class Question:
    """What a person is asked. Only the title is Markdown."""

    title: str
    details: Mapping[str, Any]


ToolFunction = Callable[..., Coroutine[Any, Any, str | Returned]]
Questioner = Callable[..., Awaitable[Question]]
ChangedSince = Callable[..., Awaitable[bool]]


@dataclass(frozen=True, eq=False)
class Tool:
    function: ToolFunction
    risk: Risk
    schema: ToolSchema
    arguments: type[msgspec.Struct]
    question: Questioner | None
    if_denied: str
    changed_since: ChangedSince | None

    def call(self, **arguments: Any) -> ToolCall:
        """A call by the bot itself."""
        return ToolCall("", self.schema.name, msgspec.json.encode(arguments).decode())

    def parse(self, written: str) -> dict[str, Any]:
        try:
            parsed = msgspec.json.decode(written.strip() or "{}", type=self.arguments, strict=False)
        except (msgspec.DecodeError, RecursionError) as error:
            raise ToolError(f"Bad arguments for {self.schema.name}: {error}") from error
        return msgspec.structs.asdict(parsed)


@dataclass(frozen=True)
class Pack:
    """Tools that a persona is given together."""

    name: str
    tools: tuple[Tool, ...]
    # Offered to every persona that may use the pack. The rest are reached through find_tools.
    core: tuple[Tool, ...] = ()
    needs_sandbox: bool = False
    is_personal: bool = False  # refused where others see the outcome
    # Says why one of its tools cannot be used with these settings, or returns "".
    lacks: Callable[["App", Tool], str] = lambda *_: ""


def tool(
    risk: Risk,
    question: Questioner | None = None,
    if_denied: str = "Not run: it was denied.",
    changed_since: ChangedSince | None = None,
) -> Callable[[ToolFunction], Tool]:
    """The function's first parameter is the Turn. The model supplies the others.

    `question` takes the same ones, and words a prompt that bare arguments would not explain.
    `changed_since` takes the Turn and the prompt's time, and says if the person must be asked anew.
    """

    def build(function: ToolFunction) -> Tool:
        _, *parameters = inspect.signature(function).parameters.values()
        fields: list[Any] = [
            (p.name, p.annotation) if p.default is p.empty else (p.name, p.annotation, p.default)
            for p in parameters
        ]
        arguments = msgspec.defstruct("Arguments", fields, forbid_unknown_fields=True)
        shape = msgspec.json.schema(arguments)["$defs"]["Arguments"]
        offered = {key: shape[key] for key in ("type", "properties", "required")}
        description = " ".join((function.__doc__ or "").split())
        schema = ToolSchema(function.__name__, description, offered)
        return Tool(function, risk, schema, arguments, question, if_denied, changed_since)

    return build
