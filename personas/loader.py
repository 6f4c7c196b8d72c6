"""Reading personas from folders that hold a `persona.md`."""

import re
from dataclasses import dataclass
from pathlib import Path

import yaml

LIBRARY = Path(__file__).parent / "library"
DEFAULT_PERSONA = "assistant"
MAX_FILE_BYTES = 256 * 1024

_TEXT_FIELDS = ("name", "description", "avatar", "greeting")
_FIELDS = (*_TEXT_FIELDS, "tools")


@dataclass(frozen=True)
class Persona:
    id: str
    name: str
    description: str
    avatar: str
    greeting: str
    prompt: str
    tools: tuple[str, ...] | None  # names of packs; None allows all, and () none


class PersonaError(Exception):
    """Its text is `file:line: what is wrong`."""

    def __init__(self, path: Path, line: int, problem: str) -> None:
        super().__init__(f"{path}:{line}: {problem}")


def load_library(*extra_folders: Path) -> dict[str, Persona]:
    """The shipped personas by id, the default first. A later folder's persona replaces them."""
    files = (
        file
        for library in (LIBRARY, *extra_folders)
        for file in sorted(library.glob("[!.]*/persona.md"))
    )
    personas = {persona.id: persona for persona in (load_persona(file.parent) for file in files)}
    return {DEFAULT_PERSONA: personas[DEFAULT_PERSONA], **personas}


def load_persona(folder: Path) -> Persona:
    path = folder / "persona.md"
    if not re.fullmatch(r"[\w-]{1,40}", folder.name):
        raise PersonaError(path, 1, "name the folder with up to 40 letters, digits, - or _")
    lines = _read(path).split("\n")
    start = next((number for number, line in enumerate(lines) if line.strip()), 0)
    rules = [number for number, line in enumerate(lines) if line.rstrip() == "---"]
    if start not in rules:
        raise PersonaError(path, start + 1, "the file must begin with a line of ---")
    if len(rules) < 2:
        raise PersonaError(path, start + 1, "the front matter needs a closing line of ---")
    fields = _front_matter(path, "\n".join(lines[: rules[1]]))
    prompt = "\n".join(lines[rules[1] + 1 :]).strip()
    if not prompt:
        raise PersonaError(path, rules[1] + 1, "write the prompt below this line")
    texts = {name: _text(path, fields[name], name) for name in _TEXT_FIELDS if name in fields}
    return Persona(
        id=folder.name,
        name=texts.get("name") or folder.name,
        description=texts.get("description", ""),
        avatar=texts.get("avatar", ""),
        greeting=texts.get("greeting", ""),
        prompt=prompt,
        tools=_packs(path, fields["tools"]) if "tools" in fields else None,
    )


def _read(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise PersonaError(path, 1, f"the file is over {MAX_FILE_BYTES // 1024} KiB")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise PersonaError(path, line, "save the file as UTF-8") from None
    except OSError as error:
        raise PersonaError(path, 1, f"cannot read the file: {error.strerror}") from None


def _front_matter(path: Path, text: str) -> dict[str, yaml.Node]:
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
    if root is None or not root.value:
        return {}
    if not isinstance(root, yaml.MappingNode):
        raise _error_at(path, root, "write each field as `name: value`")
    fields: dict[str, yaml.Node] = {}
    for key, value in root.value:
        name = _text(path, key, "a field's name")
        if name not in _FIELDS:
            raise _error_at(path, key, f"unknown field {name!r}; use {', '.join(_FIELDS)}")
        if name in fields:
            raise _error_at(path, key, f"{name} is given twice")
        fields[name] = value
    return fields


def _text(path: Path, node: yaml.Node, what: str) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise _error_at(path, node, f"{what} must be text; put it in quotes")
    # An emoji copied from JSON is written as two escapes, which YAML does not join.
    return str(node.value).encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip()


def _packs(path: Path, node: yaml.Node) -> tuple[str, ...]:
    if not isinstance(node, yaml.SequenceNode):
        raise _error_at(path, node, "tools must be a list, such as [files, code], or [] for none")
    return tuple(_text(path, item, "a pack's name") for item in node.value)


def _error_at(path: Path, node: yaml.Node, problem: str) -> PersonaError:
    return PersonaError(path, node.start_mark.line + 1, problem)
