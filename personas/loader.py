"""Reading a persona from a folder that holds a `persona.md`."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import yaml

from personas import lore
from personas.text import filled, in_one_line, well_formed

DEFAULT_PERSONA = "assistant"
FILE, LOREBOOK = "persona.md", "lorebook.json"
MAX_BYTES = {FILE: 256 * 1024, LOREBOOK: 4 * 1024 * 1024}
ID = re.compile(r"[\w-]{1,40}")
LINE_LENGTHS = {"name": 64, "description": 200, "avatar": 500, "role": 40}
LISTS = ("aliases", "tools", "skills")
FIELDS = (
    *("name", "aliases", "description", "avatar", "greeting"),
    *("role", "tools", "skills", "budget"),
)

_TOKENS = re.compile(r"(\d{1,12}|\d{1,3}(?:[,_]\d{3}){1,3})(?: ?tokens)?", re.ASCII)
_DOLLARS = re.compile(r"\$ ?(\d{1,9}(?:\.\d{1,6})?)", re.ASCII)


class DailyBudget(NamedTuple):
    """For everybody who talks to the persona, together. 0 is no cap."""

    tokens: int = 0
    usd: float = 0

    def __str__(self) -> str:
        return f"${self.usd:f}".rstrip("0").rstrip(".") if self.usd else str(self.tokens)


@dataclass(frozen=True)
class Persona:
    id: str
    name: str
    description: str = ""
    avatar: str = ""
    greeting: str = ""
    prompt: str = ""
    tools: tuple[str, ...] | None = None  # names of packs; None allows all, and () none
    aliases: tuple[str, ...] = ()
    role: str = "chat"  # which of the model roles answers
    skills: tuple[str, ...] = ()
    budget: DailyBudget | None = None
    lorebook: tuple[lore.Entry, ...] = ()

    def speaking_to(self, user: str) -> "Persona":
        """With the placeholders filled in."""
        prompt, greeting = (filled(text, self.name, user) for text in (self.prompt, self.greeting))
        if (prompt, greeting) == (self.prompt, self.greeting):
            return self
        return replace(self, prompt=prompt, greeting=greeting)


class PersonaError(Exception):
    """Its text is `file:line: what is wrong`."""

    def __init__(self, path: Path, line: int, problem: str) -> None:
        super().__init__(f"{path}:{line}: {problem}")
        self.problem = problem


def load_persona(folder: Path) -> Persona:
    persona = parse(folder / FILE, _read(folder / FILE))
    path = folder / LOREBOOK
    if not path.exists():
        return persona
    text = _read(path)
    try:
        return replace(persona, lorebook=msgspec.json.decode(text, type=tuple[lore.Entry, ...]))
    except msgspec.DecodeError as error:
        offset = re.search(r"\(byte (\d+)\)", str(error))
        line = text.encode().count(b"\n", 0, int(offset[1])) + 1 if offset else 1
        raise PersonaError(path, line, str(error)) from None


def parse(path: Path, text: str) -> Persona:
    """`text` is, or is about to be, the file at `path`."""
    if not ID.fullmatch(path.parent.name):
        raise PersonaError(path, 1, "name the folder with up to 40 letters, digits, - or _")
    nodes, prompt = split(path, text)
    fields: dict[str, Any] = {}
    for key, node in nodes:
        name = _text(path, key, "a field's name")
        if name not in FIELDS:
            raise _error_at(path, key, f"unknown field {name!r}; use {', '.join(FIELDS)}")
        if name in fields:
            raise _error_at(path, key, f"{name} is given twice")
        fields[name] = _value(path, name, node)
    given = {name: value for name, value in fields.items() if value != ""}
    given.setdefault("name", path.parent.name)
    return Persona(path.parent.name, prompt=prompt, **given)


def split(path: Path, text: str) -> tuple[list[tuple[yaml.Node, yaml.Node]], str]:
    """The front matter's keys and values, and the prompt."""
    lines = text.split("\n")
    start = next((number for number, line in enumerate(lines) if line.strip()), 0)
    rules = [number for number, line in enumerate(lines) if line.rstrip() == "---"]
    if start not in rules:
        raise PersonaError(path, start + 1, "the file must begin with a line of ---")
    if len(rules) < 2:
        raise PersonaError(path, start + 1, "the front matter needs a closing line of ---")
    nodes = _front_matter(path, "\n" * (start + 1) + "\n".join(lines[start + 1 : rules[1]]))
    prompt = "\n".join(lines[rules[1] + 1 :]).strip()
    if not prompt:
        raise PersonaError(path, rules[1] + 1, "write the prompt below this line")
    return nodes, prompt


def _read(path: Path) -> str:
    try:
        check_size(path, path.stat().st_size)
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise PersonaError(path, line, "save the file as UTF-8") from None
    except OSError as error:
        raise PersonaError(path, 1, f"cannot read the file: {error.strerror}") from None


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES.get(path.name, size):
        raise PersonaError(path, 1, f"the file is over {MAX_BYTES[path.name] // 1024} KiB")


def _front_matter(path: Path, text: str) -> list[tuple[yaml.Node, yaml.Node]]:
    """Nodes know their lines, and keep `name: No` or `name: 007` as they were written."""
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        # An unclosed quote is noticed far below the line that holds it.
        scanning = isinstance(error, yaml.scanner.ScannerError)
        mark = (scanning and error.context_mark) or error.problem_mark
        problem = f"{error.problem}; put text that holds punctuation in quotes"
        raise PersonaError(path, mark.line + 1 if mark else 1, problem) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise PersonaError(path, line, "remove the control character") from None
    except (RecursionError, ValueError, OverflowError):
        raise PersonaError(path, 1, "the front matter has a bad escape or nests too deep") from None
    if root is None or not root.value:
        return []
    if not isinstance(root, yaml.MappingNode):
        raise _error_at(path, root, "write each field as `name: value`")
    return list(root.value)


def _value(path: Path, name: str, node: yaml.Node) -> object:
    if name in LISTS:
        if not isinstance(node, yaml.SequenceNode):
            raise _error_at(path, node, f"{name} must be a list, as [one, two], or [] for none")
        items = (_text(path, item, f"each of the {name}") for item in node.value)
        # A Chinese keyboard's commas mean nothing to YAML.
        parts = (in_one_line(part) for item in items for part in re.split("[，、]", item))
        return tuple(filter(None, parts))
    text = _text(path, node, name)
    if name == "budget" and text:
        return _budget(path, node, text)
    if name in LINE_LENGTHS:
        text = in_one_line(text)
        if len(text) > LINE_LENGTHS[name]:
            raise _error_at(path, node, f"{name} is over {LINE_LENGTHS[name]} characters")
    return text.lower() if name == "role" else text


def _budget(path: Path, node: yaml.Node, text: str) -> DailyBudget:
    if tokens := _TOKENS.fullmatch(text):
        return DailyBudget(tokens=int(re.sub("[,_]", "", tokens[1])))
    if dollars := _DOLLARS.fullmatch(text):
        return DailyBudget(usd=float(dollars[1]))
    raise _error_at(path, node, "write a day's budget in tokens, as 200000, or dollars, as $0.50")


def _text(path: Path, node: yaml.Node, what: str) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise _error_at(path, node, f"{what} must be text; put it in quotes")
    return well_formed(str(node.value)).strip()


def _error_at(path: Path, node: yaml.Node, problem: str) -> PersonaError:
    return PersonaError(path, node.start_mark.line + 1, problem)
