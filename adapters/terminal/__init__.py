"""The chat in the terminal: a channel inside the service, and the console that talks to it."""

from adapters.terminal.channel import TerminalChannel

__all__ = ["TerminalChannel"]
