"""Completing commands, and the paths after /add."""

from collections.abc import Iterator, Sequence

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

from bot.channel import CommandHelp

_OWN_COMMANDS = (
    CommandHelp("add", "Copy local files or folders into the workspace"),
    CommandHelp("quit", "Leave the chat"),
)


class Commands(Completer):
    def __init__(self, commands: Sequence[CommandHelp]) -> None:
        self._commands = (*commands, *_OWN_COMMANDS)

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor
        if typed.startswith("/add "):
            path = Document(typed.removeprefix("/add "))
            yield from PathCompleter(expanduser=True).get_completions(path, event)
        elif typed.startswith("/"):
            for command in self._commands:
                if f"/{command.name}".startswith(typed):
                    yield Completion(f"/{command.name}", -len(typed), display_meta=command.summary)
