"""What a person is asked to approve. It is built from the real arguments, and shows them all."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from bot.chat.markup import fenced, literal, visible
from bot.language import tr
from bot.tools.tool import Question

LONGEST_PROMPT = 1500
EXCERPT = 300
# Room for the line that is added to the prompt once it is answered.
OUTCOME_ROOM = "\n\n" + "x" * 200


def describe(question: Question, asker: str, fits: Callable[[str], bool]) -> tuple[str, str]:
    """The prompt, in Markdown, and the text of a file to send first if it cannot hold it all."""
    values = {name: _shown(value) for name, value in question.details.items()}
    title = f"🔐 {literal(asker)} · {question.title}" if asker else f"🔐 {question.title}"
    prompt = _laid_out(title, values)
    if not values or (len(prompt) <= LONGEST_PROMPT and fits(prompt + OUTCOME_ROOM)):
        return prompt, ""
    excerpts = {name: v if len(v) <= EXCERPT else v[:EXCERPT] + " …" for name, v in values.items()}
    warning = tr("**This is only the beginning.** The whole request is above.")
    whole = "\n\n".join(f"{name}:\n{value}" for name, value in values.items())
    return f"{_laid_out(title, excerpts)}\n{warning}", f"{question.title}\n\n{whole}\n"


def _laid_out(title: str, values: Mapping[str, str]) -> str:
    return "\n".join([title, *(f"{literal(name)}:\n{fenced(v)}" for name, v in values.items())])


def _shown(value: Any) -> str:
    return visible(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
