"""An unsent outbox row."""

from typing import NamedTuple

from bot.channel import Outgoing


class Letter(NamedTuple):
    id: int
    message: Outgoing
    edits: int | None  # the row whose message this one replaces
    minor: bool  # neither a prompt nor an answer, so it can wait where sends are scarce
    language: str  # of whatever has to be said about it
