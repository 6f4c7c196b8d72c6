"""A lorebook: facts that the model is given only when a message touches on them."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from personas.text import has_word


class Entry(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    content: str
    keys: tuple[str, ...] = ()
    secondary_keys: tuple[str, ...] = ()  # if there are any, one of these must occur as well
    constant: bool = False  # needs no key
    case_sensitive: bool = False


def touched_on(entries: Iterable[Entry], message: str) -> Iterator[str]:
    folded = message.casefold()

    def occurs(keys: Iterable[str], exactly: bool) -> bool:
        if exactly:
            return any(has_word(message, key) for key in keys if key)
        return any(has_word(folded, key.casefold()) for key in keys if key)

    for entry in entries:
        if entry.constant or (
            occurs(entry.keys, entry.case_sensitive)
            and (not entry.secondary_keys or occurs(entry.secondary_keys, entry.case_sensitive))
        ):
            yield entry.content
