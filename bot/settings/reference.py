"""Rewrites the table in a page from the models: python -m bot.settings.reference PAGE"""

import re
import sys
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from bot.settings.channels import installed_channels
from bot.settings.schema import Settings, as_text, core_sections, named_sections
from bot.settings.sources import Key, variable

_TABLE = re.compile(r"^\| Variable \| Default .*\n(?:\|.*\n)*", re.MULTILINE)


def with_current_table(page: str) -> str:
    sections = core_sections()
    for name, point in sorted(installed_channels().items()):
        if point.dist and point.dist.name == "greenroom":
            sections[name] = point.load().Settings
    rows = ["| Variable | Default | Meaning |\n", "|---|---|---|\n"]
    below = {n: ("<name>", "*") if inner else ("<name>",) for n, inner in named_sections().items()}
    for name, field in Settings.model_fields.items():
        if name not in sections:
            rows.append(_row((name, *below.get(name, ())), field))
    for section, model in sections.items():
        rows += [_row((section, name), field) for name, field in model.model_fields.items()]
    return _TABLE.sub(lambda _: "".join(rows), page)


def _row(key: Key, field: FieldInfo) -> str:
    default = "" if field.is_required() else as_text(field.get_default(call_default_factory=True))
    default = "" if default == "{}" else default
    meaning = (field.description or "").replace("|", r"\|").rstrip(".") + "."
    if get_origin(field.annotation) is Literal:
        meaning += f" One of {', '.join(f'`{one}`' for one in get_args(field.annotation))}."
    return f"| `{variable(key)}` | {default and f'`{default}`'} | {meaning.strip()} |\n"


if __name__ == "__main__":
    file = Path(sys.argv[1])
    file.write_text(with_current_table(file.read_text(encoding="utf-8")), encoding="utf-8")
