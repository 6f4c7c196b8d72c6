"""A lorebook: facts that the model is given only when a message touches on them."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from personas.text import with_words_marked


class Entry(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    content: str
    keys: tuple[str, ...] = ()
    secondary_keys: tuple[str, ...] = ()  # if there are any, one of these must occur as well
    constant: bool = False  # needs no key
    case_sensitive: bool = False


def touched_on(entries: Iterable[Entry], message: str) -> Iterator[str]:
    forms = {True: message, False: message.casefold()}
    marked = {exactly: with_words_marked(text) for exactly, text in forms.items()}

    def occurs(keys: Iterable[str], exactly: bool) -> bool:
        wanted = keys if exactly else map(str.casefold, keys)
        likely = (key for key in wanted if key and key in forms[exactly])  # marking is slower
        return any(with_words_marked(key) in marked[exactly] for key in likely)

    for entry in entries:
        if entry.constant or (
            occurs(entry.keys, entry.case_sensitive)
            and (not entry.secondary_keys or occurs(entry.secondary_keys, entry.case_sensitive))
        ):
            yield entry.content
