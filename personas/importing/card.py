"""Character cards, versions 1 to 3."""

import json
import re
from typing import Any

import msgspec

from personas import lore
from personas.importing.draft import Draft, Unreadable, decoded, shortened
from personas.loader import FILE, LOREBOOK, MAX_BYTES
from personas.text import filled, well_formed

CARD = "card.json"  # the whole card as it came, with its extensions
MAX_CARD_BYTES = 4 * 2**20
MOST_KEYS = 20_000
DESCRIPTION_CHARACTERS = 60

# What a card's own system prompt replaces, or includes as {{original}}.
_ORIGINAL = (
    "You play {{char}} in a conversation with {{user}}. Stay in character, never speak or act for "
    "{{user}}, and answer in the language they write in."
)
_SECTIONS = {"description": "About {{char}}", "personality": "Personality", "scenario": "Scenario"}
_USED = {
    *("name", "nickname", "first_mes", "mes_example", "character_book", *_SECTIONS),
    *("system_prompt", "post_history_instructions"),
}
_ORIGINAL_MARK = re.compile(r"\{\{original\}\}", re.I)
_ANGLED = re.compile("<(?:bot|char|user)>", re.I)
_COMMENT = re.compile(r"\{\{(?://|comment:|hidden_key:)[^{}]*\}\}", re.I)
_MACRO = re.compile(r"\{\{(?!user\}\})(\w{1,30})[^{}]{0,2000}\}\}")
_DECORATOR = re.compile(r"^@@.*\n?", re.M)
_PATTERN_KEY = re.compile(r"/.+/[a-z]{0,6}")

Json = dict[str, Any]


def read_card(content: bytes) -> Draft:
    card = _fields(content)
    name = shortened(_text(card, "name"), "name")
    if not name:
        raise Unreadable("not a card")
    char = shortened(_text(card, "nickname"), "name") or name
    prompt = _resolved(_prompt(card), char)
    greeting = _resolved(_text(card, "first_mes"), char)
    if len((prompt + greeting).encode()) > MAX_BYTES[FILE]:
        raise Unreadable("too long")
    unused = [well_formed(key) for key, value in card.items() if value and key not in _USED]
    entries = _lorebook(card.get("character_book") or {}, char, unused)
    texts = (prompt, greeting, *(entry.content for entry in entries))
    unused += ["{{" + macro + "}}" for text in texts for macro in _MACRO.findall(text)]
    beside = {CARD: content}
    if entries:
        beside[LOREBOOK] = msgspec.json.format(msgspec.json.encode(entries))
    about = _resolved(_text(card, "personality") or _text(card, "description"), char)
    description = _opening(filled(about, char, "you"))
    return Draft(name, prompt, description, greeting, "", list(dict.fromkeys(unused)), beside)


def _fields(content: bytes) -> Json:
    if len(content) > MAX_CARD_BYTES:
        raise Unreadable("too long")
    try:
        # Unlike msgspec, this takes the half emoji and raw line breaks that editors leave.
        card = json.loads(decoded(content), strict=False)
    except json.JSONDecodeError as error:
        raise Unreadable("not json", str(error.lineno)) from None
    except (ValueError, RecursionError):
        raise Unreadable("not a card") from None
    # Later versions often repeat the first one's fields beside `data`, where they go stale.
    if isinstance(card, dict) and str(card.get("spec")).startswith("chara_card_"):
        card = card.get("data")
    elif isinstance(card, dict) and not card.keys() & {"personality", "first_mes", "scenario"}:
        card = None  # a name and a description are in many a file, such as package.json
    if not isinstance(card, dict):
        raise Unreadable("not a card")
    return card


def _prompt(card: Json) -> str:
    system = _text(card, "system_prompt")
    sections = [(title, _text(card, key)) for key, title in _SECTIONS.items()]
    examples = re.split("<START>", _text(card, "mes_example"), flags=re.I)
    sections += [("Example conversation", example.strip()) for example in examples]
    sections.append(("Above all", _ORIGINAL_MARK.sub("", _text(card, "post_history_instructions"))))
    parts = [f"## {title}\n{text.strip()}" for title, text in sections if text.strip()]
    if not (system or parts or _text(card, "first_mes") or card.get("character_book")):
        raise Unreadable("empty")
    return "\n\n".join([_ORIGINAL_MARK.sub(_ORIGINAL, system, count=1) or _ORIGINAL, *parts])


def _lorebook(book: object, char: str, unused: list[str]) -> list[lore.Entry]:
    written = (book.get("entries") or []) if isinstance(book, dict) else None
    if isinstance(written, dict):  # numbered, as SillyTavern keeps them
        written = list(written.values())
    if not isinstance(written, list) or not all(isinstance(entry, dict) for entry in written):
        unused.append("character_book")
        return []
    if len(written) > MOST_KEYS:
        raise Unreadable("too long")
    entries = []
    for entry in sorted(written, key=_order):
        content = _resolved(_DECORATOR.sub("", _text(entry, "content")), char)
        if not content or entry.get("enabled") is False:
            continue
        keys = _keys(entry, "keys", char)
        secondary = _keys(entry, "secondary_keys", char) if entry.get("selective") else ()
        # A stranger's pattern could run for ever, so keys are only ever matched as text.
        if any(map(_PATTERN_KEY.fullmatch, keys + secondary)):
            unused.append("character_book: /regex/")
        if _DECORATOR.search(_text(entry, "content")):
            unused.append("character_book: @@decorators")
        flags = (entry.get("constant") is True, entry.get("case_sensitive") is True)
        entries.append(lore.Entry(content, keys, secondary, *flags))
    if sum(1 + len(entry.keys + entry.secondary_keys) for entry in entries) > MOST_KEYS:
        raise Unreadable("too long")
    return entries


def _order(entry: Json) -> float:
    order = entry.get("insertion_order")
    return order if isinstance(order, int | float) else 0


def _keys(entry: Json, field: str, char: str) -> tuple[str, ...]:
    written = entry.get(field) or []
    keys = written if isinstance(written, list) else _text(entry, field).split(",")
    return tuple(filter(None, (_resolved(_as_text(key, field), char) for key in keys)))


def _text(fields: Json, key: str) -> str:
    return _as_text(fields.get(key), key)


def _as_text(value: object, key: str) -> str:
    if isinstance(value, list | dict | bool) and value:
        raise Unreadable("not text", key)
    return re.sub(r"\r\n?", "\n", well_formed(str(value or ""))).strip()


def _resolved(text: str, char: str) -> str:
    """Only {{user}} is left, for when it is known who is talking."""
    text = _ANGLED.sub(lambda mark: mark[0].upper(), _ORIGINAL_MARK.sub("", text))
    return _COMMENT.sub("", filled(text, char)).strip()


def _opening(text: str) -> str:
    line = text.partition("\n")[0]
    return line if len(line) <= DESCRIPTION_CHARACTERS else f"{line[:DESCRIPTION_CHARACTERS]}…"
