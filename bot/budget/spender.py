"""Whom a model call is for."""

from typing import NamedTuple

from bot.chat.people import Person


class Spender(NamedTuple):
    person: Person
    persona: str  # its id
    schedule: str = ""  # its id, if a schedule started this work
    private: bool = False  # they wait in a private chat, where a failure will be shown

    @property
    def sees_causes(self) -> bool:
        return self.person.is_admin and self.private
