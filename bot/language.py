"""The bot's own words, in the language of the person they are for."""

import contextlib
import functools
import gettext
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

LANGUAGES = {"en": "English", "zh": "简体中文"}
TRANSLATED = [language for language in LANGUAGES if language != "en"]
LOCALES = Path(__file__).with_name("locales")

_language = ContextVar("language", default="en")


def tr(template: str, /, **values: object) -> str:
    """Every sentence for a person passes through here. Values are never read as templates."""
    return _catalogue(_language.get()).gettext(template).format(**values)


def translations(sentence: str) -> dict[str, str]:
    """For a platform that chooses among languages itself."""
    return {language: _catalogue(language).gettext(sentence) for language in TRANSLATED}


def current() -> str:
    return _language.get()


@contextlib.contextmanager
def speaking(language: str) -> Iterator[None]:
    token = _language.set(language)
    try:
        yield
    finally:
        _language.reset(token)


def from_hint(hint: str) -> str:
    """The nearest that we have to a platform's tag, such as "zh-hans"."""
    language = hint[:2].lower()
    return language if language in LANGUAGES else "en"


@functools.cache
def _catalogue(language: str) -> gettext.NullTranslations:
    return gettext.translation("greenroom", LOCALES, [language], fallback=True)
