"""Where memory, schedules and the like join a turn or a command. app.py fills these lists."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bot.agent.turn import Turn
    from bot.chat.people import Person
    from bot.store.database import Transaction

    PersonHook = Callable[[Transaction, Person], Awaitable[None]]


@dataclass
class Hooks:
    # Given a new turn and the person's words, each returns notes that go with that message.
    notes: list[Callable[["Turn", str], Awaitable[list[str]]]] = field(default_factory=list)
    # Each adds its changes for one identity to the transaction of /ban, or of /forgetme.
    banned: list["PersonHook"] = field(default_factory=list)
    forgotten: list["PersonHook"] = field(default_factory=list)
    # Each deletes its files of one conversation, before /clear or /forgetme commits.
    erased: list[Callable[[int], Awaitable[None]]] = field(default_factory=list)
