"""Reading the three places where settings are written, and remembering which said what."""

import io
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from bot.errors import StartupError

PREFIX = "GREENROOM_"
TOML_NAME = "greenroom.toml"
GROUPS = ("models", "budgets")  # they hold sections, under names that the operator gives

# What the model providers, the HTTP client and the Docker client read from the environment.
_SHARED_NAME = re.compile(
    r"\w+_(API_KEY|BASE_URL|PROXY)|OLLAMA_HOST|GITHUB_TOKEN|(AWS|DOCKER)_\w+", re.IGNORECASE
)
_QUOTES = ('""', "''", "“”", "‘’")

Key = tuple[str, ...]  # ("access",), ("model", "name") or ("models", "fast", "name")


class Entry(NamedTuple):
    value: object
    file: Path | None = None


def variable(key: Key) -> str:
    return PREFIX + "__".join(key).upper()


def describe(key: Key, file: Path | None) -> str:
    """The setting's name, as its owner wrote it."""
    if file is None:
        return variable(key)
    if file.name == TOML_NAME:
        return f"{variable(key)} ({'.'.join(key)} in {file})"
    return f"{variable(key)} (in {file})"


def read_entries() -> dict[Key, Entry]:
    """Every setting that has a value, from the place that wins. `data_dir` is always there."""
    entries = _read_variables()
    data_dir = _make_data_dir(entries)
    file = data_dir / TOML_NAME
    saved = table_entries(read_toml(file), file)
    if ("data_dir",) in saved:
        raise StartupError(
            f"{describe(('data_dir',), file)}: set it in the environment or in .env, "
            "because this file is itself in the data folder"
        )
    return saved | entries | {("data_dir",): Entry(data_dir)}


def find_data_dir() -> Path:
    return _make_data_dir(_read_variables())


def read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(file))
    except tomllib.TOMLDecodeError as error:
        raise StartupError(
            f'{file} is not valid TOML: {error}. Write each setting once, as name = "value"'
        ) from None


def table_entries(table: Mapping[str, object], file: Path | None = None) -> dict[Key, Entry]:
    values: dict[Key, object] = {}
    for name, value in table.items():
        values |= _flattened(_key(name), value)
    return _entries(values, file)


def _flattened(key: Key, value: object) -> dict[Key, object]:
    if not isinstance(value, dict) or len(key) == _depth(key[0]):
        return {key: value}
    parts = (_flattened((*key, name.lower()), inner) for name, inner in value.items())
    return {key: value for part in parts for key, value in part.items()}


def _depth(first: str) -> int:
    return 3 if first in GROUPS else 2


def _read_variables() -> dict[Key, Entry]:
    file = Path(".env").absolute()
    dotenv = _read_dotenv(file)
    for name, value in dotenv.items():
        if _SHARED_NAME.fullmatch(name) and _tidy(value) and not os.environ.get(name):
            os.environ[name] = _tidy(value)
    return _variable_entries(dotenv, file) | _variable_entries(os.environ, None)


def _variable_entries(variables: Mapping[str, str], file: Path | None) -> dict[Key, Entry]:
    ours = {_key(n): value for n, value in variables.items() if n.upper().startswith(PREFIX)}
    return _entries(ours, file)


def _key(name: str) -> Key:
    name = name.strip().lower().removeprefix(PREFIX.lower())
    return tuple(name.split("__", _depth(name.partition("__")[0]) - 1))


def _entries(values: Mapping[Key, object], file: Path | None) -> dict[Key, Entry]:
    tidied = {key: _tidy(v) if isinstance(v, str) else v for key, v in values.items()}
    return {key: Entry(value, file) for key, value in tidied.items() if value != ""}


def _tidy(value: str) -> str:
    # `docker run --env-file` keeps the quotes that a shell would have removed.
    value = value.strip()
    return value[1:-1].strip() if value[:1] + value[1:][-1:] in _QUOTES else value


def _read_dotenv(file: Path) -> dict[str, str]:
    text = "" if file.is_dir() else read_text(file)  # some people call their virtualenv .env
    if not text:
        return {}
    from dotenv import dotenv_values
    from dotenv.parser import parse_stream

    for binding in parse_stream(io.StringIO(text)):
        written = binding.original.string
        ours = PREFIX in (binding.key or "").upper()
        if binding.error or (ours and (binding.value is None or "\n" in binding.value.strip())):
            blank_lines = written[: len(written) - len(written.lstrip())].count("\n")
            name = re.search(rf"{PREFIX}[A-Z_]+", written)
            raise StartupError(
                f"{file}, line {binding.original.line + blank_lines}: write "
                f"{name[0] if name else 'NAME'}=value on one line, and close any quotes"
            )
    return {name: value or "" for name, value in dotenv_values(stream=io.StringIO(text)).items()}


def read_text(file: Path) -> str:
    try:
        text = file.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise StartupError(f"{file} is not UTF-8 text: save it again as UTF-8") from None
    except OSError as error:
        raise StartupError(f"{file} cannot be read: {error.strerror}") from None
    if "\0" in text:
        raise StartupError(f"{file} holds NUL bytes: save it again as UTF-8")
    return text


def _make_data_dir(entries: Mapping[Key, Entry]) -> Path:
    share = os.environ.get("XDG_DATA_HOME", "")
    default = f"{share if share.startswith('/') else '~/.local/share'}/greenroom"
    value, file = entries.get(("data_dir",), Entry(default))
    try:
        folder = Path(str(value)).expanduser().resolve()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except FileExistsError:
        problem = "it is a file"
    except (OSError, RuntimeError) as error:
        problem = getattr(error, "strerror", None) or str(error)
    else:
        if os.access(folder, os.R_OK | os.W_OK | os.X_OK):
            return folder
        problem = "this user cannot write there"
    raise StartupError(
        f"{describe(('data_dir',), file)}: {value!r} cannot be the data folder: {problem}"
    )
