"""What comes of reading a file: a persona that is not saved yet, or the reason why not."""

from dataclasses import dataclass, field
from typing import Literal

from personas.loader import FILE, LINE_LENGTHS
from personas.saving import as_file
from personas.text import in_one_line

Problem = Literal[
    "unknown kind",
    "photo",
    "damaged png",
    "not utf-8",
    "not json",
    "not a card",
    "not text",
    "empty",
    "too long",
]


class Unreadable(Exception):
    def __init__(self, problem: Problem, place: str = "") -> None:
        super().__init__(problem, place)
        self.problem = problem
        self.place = place  # a line's number or a field's name


@dataclass
class Draft:
    name: str
    prompt: str
    description: str = ""
    greeting: str = ""
    avatar: str = ""
    unused: list[str] = field(default_factory=list)
    beside: dict[str, bytes] = field(default_factory=dict)  # other files for its folder

    def files(self) -> dict[str, bytes]:
        fields = {
            "name": shortened(self.name, "name"),
            "description": shortened(self.description, "description") or None,
            "avatar": shortened(self.avatar, "avatar") or None,
            "greeting": self.greeting or None,
            "tools": (),  # only an admin grants them
            "prompt": self.prompt,
        }
        return {FILE: as_file(fields).encode(), **self.beside}


def shortened(text: str, field_name: str) -> str:
    line, longest = in_one_line(text), LINE_LENGTHS[field_name]
    return line if len(line) <= longest else f"{line[: longest - 1]}…"


def decoded(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Unreadable("not utf-8") from None
