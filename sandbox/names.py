"""Names for uploads and for turns."""

import hashlib
import os
import re
import unicodedata
from pathlib import PurePosixPath

LABEL_LENGTH = 32
_MAX_BYTES = 200
_MAX_SUFFIX_BYTES = 24
# Controls, lone surrogates, line separators, and the marks that reverse how a name reads.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069]")


def label(key: str | None) -> str:
    """A caller's key in one fixed form. Without one, a fresh label."""
    data = os.urandom(16) if key is None else key.encode(errors="surrogatepass")
    return hashlib.sha256(data).hexdigest()[:LABEL_LENGTH]


def safe_name(name: str, copy: int = 1) -> str:
    """A single name that no program takes for an option. Later copies are `report (2).csv`."""
    last = re.split(r"[/\\]", name)[-1]
    clean = re.sub("^-", "_", unicodedata.normalize("NFC", _UNSAFE.sub("_", last)).strip())
    if not clean.strip("."):
        clean = "file"
    suffix = PurePosixPath(clean).suffix
    if clean.removesuffix(suffix).endswith(".tar"):
        suffix = ".tar" + suffix
    if len(suffix.encode()) > _MAX_SUFFIX_BYTES:
        suffix = ""
    ending = suffix if copy == 1 else f" ({copy}){suffix}"
    stem = clean.removesuffix(suffix).encode()[: _MAX_BYTES - len(ending.encode())]
    return stem.decode(errors="ignore") + ending
