"""The fields that the bot reads in Slack's messages, and the meaning of their text."""

import re
from collections.abc import Mapping

from msgspec import Struct

_REFERENCE = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
MENTION = re.compile(r"<@([UW]\w+)(?:\|[^<>]*)?>")


class SharedFile(Struct):
    id: str
    name: str | None = None
    size: int | None = None
    mimetype: str | None = None
    subtype: str | None = None  # "slack_audio" for a clip recorded in Slack


class Forward(Struct):
    """One of a message's `attachments`: another message if `is_share`, or else a link preview."""

    is_share: bool = False
    text: str = ""


class Message(Struct):
    ts: str
    user: str | None = None
    text: str = ""
    subtype: str | None = None
    bot_id: str | None = None
    thread_ts: str | None = None
    latest_reply: str | None = None
    files: list[SharedFile] = []
    attachments: list[Forward] = []

    @property
    def parent(self) -> str:
        """A message at the top names itself as `thread_ts` once it has replies."""
        return self.thread_ts if self.thread_ts and self.thread_ts != self.ts else ""

    @property
    def is_from_a_person(self) -> bool:
        return (
            self.subtype in (None, "file_share", "thread_broadcast", "me_message")
            and self.user not in (None, "USLACKBOT")
            and not self.bot_id
        )


def position(ts: str) -> int:
    """Microseconds since 1970. A float would lose the last digits."""
    seconds, _, fraction = ts.partition(".")
    return int(seconds + fraction.ljust(6, "0"))


def timestamp(position: int) -> str:
    return f"{position // 10**6}.{position % 10**6:06}"


def as_typed(text: str, names: Mapping[str, str]) -> str:
    """Undo the markup and escapes that Slack adds to what a person types."""

    def plain(reference: re.Match[str]) -> str:
        target, label = reference[1], reference[2] or ""
        match target[0]:
            case "@":
                return "@" + (names.get(target[1:]) or label or target[1:])
            case "#":
                return "#" + (label or target[1:])
            case "!":
                return label or f"@{target[1:]}"
        if label and target.removesuffix(label) not in (
            "",
            "http://",
            "https://",
            "mailto:",
            "tel:",
        ):
            return f"{label} ({target})"
        return label or target

    text = _REFERENCE.sub(plain, text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
