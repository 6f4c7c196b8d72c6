"""Asking, and saving the answers. Ctrl-D raises EOFError, which skips the step."""

import asyncio
from collections.abc import Mapping, Sequence

from prompt_toolkit import PromptSession, print_formatted_text
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.formatted_text import FormattedText

from bot.settings import Settings, saving
from bot.settings.sources import TOML_NAME, describe, read_entries


def heading(text: str) -> None:
    print_formatted_text(FormattedText([("bold", f"\n{text}")]))


async def ask(question: str, *, secret: bool = False, offers: Sequence[str] = ()) -> str:
    completer = WordCompleter(list(offers), match_middle=True, sentence=True) if offers else None
    session = PromptSession[str](
        f"{question}: ", is_password=secret, completer=completer, reserve_space_for_menu=4
    )
    try:
        return (await session.prompt_async(handle_sigint=False)).strip()
    except KeyboardInterrupt:
        raise asyncio.CancelledError from None


async def confirm(question: str, *, default: bool) -> bool:
    answers = {"": default, "y": True, "yes": True, "n": False, "no": False}
    question += " [Y/n]" if default else " [y/N]"
    while (typed := (await ask(question)).lower()) not in answers:
        print("Type y or n.")
    return answers[typed]


def save(settings: Settings, section: str, values: Mapping[str, str | None]) -> None:
    file = settings.data_dir / TOML_NAME
    saving.save_section(file, section, values)
    entries = read_entries()
    for name, value in values.items():
        entry = entries.get((section, name))
        if entry and entry.file != file and entry.value != value:
            print(f"Saved, but {describe((section, name), entry.file)} wins until you unset it.")
