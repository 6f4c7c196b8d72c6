"""All that an adapter sees of the bot.

An adapter translates and delivers. Splitting, pacing, retries and access are the bot's work.
What several adapters need is in the submodules: `text`, `markdown`, `files` and `network`.
"""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, Protocol

from msgspec import Struct, field

if TYPE_CHECKING:
    from aiohttp import ClientSession, web
    from pydantic import BaseModel


def translatable(sentence: str) -> str:
    """Puts a sentence in the catalogues, for `tr` or `Host.translate` to look up later."""
    return sentence


def _now_as_position() -> int:
    return time.time_ns() // 1000


class Attachment(Struct, frozen=True, omit_defaults=True):
    """A file that the platform holds. `Channel.download` fetches it by `ref`."""

    name: str
    ref: str
    size: int | None = None
    media_type: str = ""
    folder: str = ""  # where in the workspace it goes
    voice: bool = False  # spoken into the app, in place of typing


class Press(Struct, frozen=True, omit_defaults=True):
    data: str  # as the platform reported it, so possibly forged
    ref: str = ""  # what `Channel.acknowledge` needs


class Allowance(Struct, frozen=True):
    """What the platform now lets the bot send to a chat, in place of whatever was left."""

    sends: int
    until: float  # Unix time


class Incoming(Struct, frozen=True, omit_defaults=True):
    """A message meant for the bot, or a button press."""

    key: str  # the same on every redelivery, and unique within the channel
    sender: str  # also serves as the address of that person's private chat
    chat: str
    text: str = ""  # without the bot's name: "/help", never "/help@bot"
    sender_name: str = ""
    private: bool = True
    thread: str = ""
    message_id: str = ""
    quote: str = ""
    attachments: tuple[Attachment, ...] = ()
    album: str = ""  # shared by messages that were sent as one
    press: Press | None = None
    language: str = ""  # the platform's hint, such as "zh-hans"
    allowance: Allowance | None = None  # on a channel whose Limits are `metered`
    # Orders this message and a Receipt in one chat. Use the platform's own order if it has one.
    position: int = field(default_factory=_now_as_position)


class Button(Struct, frozen=True):
    label: str
    data: str  # at most 64 bytes
    # Only a button with a meaning can be typed. Others are shortcuts for what the text offers.
    meaning: Literal["", "yes", "no", "always"] = ""


class Speaker(Struct, frozen=True):
    name: str
    avatar: str  # an emoji, an image's URL, or ""


class File(Struct, frozen=True):
    name: str
    path: str  # a private copy on the host, which no sandbox can reach
    kind: Literal["", "photo", "voice"] = ""  # to be shown or played, where the platform can


class Outgoing(Struct, frozen=True, omit_defaults=True):
    """One platform message: text that `Channel.fits`, or a file."""

    chat: str
    text: str = ""
    markdown: bool = False  # otherwise every character is shown as it is
    thread: str = ""
    reply_to: str = ""
    buttons: tuple[Button, ...] = ()
    file: File | None = None
    replaces: str = ""  # the id of a message to edit; if it is gone, send a new one
    # Keys of the incoming messages for which nothing more will come until the person acts.
    answers: tuple[str, ...] = ()
    id: str = ""  # the same on every try to send this message, and on no other
    speaker: Speaker | None = None  # the persona whose words these are
    outcome: str = ""  # when it replaces a prompt: what came of it, in a few plain words
    qr: str = ""  # when the file is a QR code: what it encodes, for a channel that draws its own


class Receipt(Struct, frozen=True):
    message_id: str
    position: int = field(default_factory=_now_as_position)
    confirmed: bool = True  # False if the platform took it without saying that it will show


class Rate(Struct, frozen=True):
    """`sends` in any `seconds`."""

    sends: int
    seconds: float


class Limits(Struct, frozen=True):
    """What the platform allows. Sends, edits and previews all count against the rates."""

    max_text: int  # no longer text can fit, in characters
    max_file_out: int
    max_file_in: int
    overall: tuple[Rate, ...] = ()
    per_private_chat: tuple[Rate, ...] = ()
    per_group: tuple[Rate, ...] = ()
    # A turn that ends sooner shows no typing status and no preview.
    preview_delay: float = 0.5
    preview_interval: float = 1.2
    group_preview_interval: float = 4
    # Every send spends the chat's Allowance. The bot merges, reserves and holds to keep within it.
    metered: bool = False
    buttons: bool = True  # otherwise the adapter gets none
    shortcuts: bool = True  # otherwise it gets only the buttons that have a meaning
    documents: bool = True  # otherwise it takes only pictures and the like, and no text file
    typed_codes: bool = False  # the bot adds a code to each prompt, which can be typed instead
    toasts: bool = True  # otherwise `acknowledge` is never called, and a refusal is a reply
    edits: bool = True  # otherwise what replaces a prompt has only its `outcome` as text


class CommandHelp(Struct, frozen=True):
    name: str
    summary: str
    admin_only: bool = False
    translations: dict[str, str] = field(default_factory=dict)  # of the summary, by language


class ChannelError(Exception):
    """Its text is one line that a person may see: the cause, the fix, and no secret."""


class TryAgain(ChannelError):
    """A passing fault. With `wait`, the platform asked for that many quiet seconds."""

    def __init__(self, reason: str, wait: float | None = None) -> None:
        super().__init__(reason)
        self.wait = wait


class Held(ChannelError):
    """The chat takes nothing until its person writes, or the adapter calls `Host.release`."""


class Refused(ChannelError):
    """Trying again cannot help."""


class ChatMoved(ChannelError):
    def __init__(self, new_chat: str) -> None:
        super().__init__(f"the chat is now {new_chat}")
        self.new_chat = new_chat


class LoginDialog(Protocol):
    """Whoever is showing a QR code to the person who logs in."""

    async def show_code(self, url: str) -> None:
        """Called again for each fresh code."""

    async def scanned(self) -> None: ...

    async def ask_digits(self, *, again: bool) -> str: ...

    async def confirmed(self, sender: str) -> None:
        """Called before any of that person's messages is accepted."""


class Accounts(Protocol):
    """A channel on which each person binds the bot by scanning a code."""

    async def login(self, dialog: LoginDialog) -> None:
        """Raises ChannelError if nobody completes it."""

    async def status(self) -> Mapping[str, str | None]:
        """Each account's sender, and its problem if it has one."""

    async def logout(self, sender: str) -> None: ...


class Host(Protocol):
    """The bot, as one adapter sees it."""

    @property
    def http(self) -> ClientSession:
        """Shared, with no cap on connections and no default time-out. It honours proxies."""

    @property
    def data_dir(self) -> Path: ...

    @property
    def commands(self) -> Sequence[CommandHelp]: ...

    async def accept(
        self, messages: Sequence[Incoming], state: Mapping[str, str | None] | None = None
    ) -> None:
        """Returns once both are committed. Only then acknowledge the messages to the platform.

        `state` updates this channel's own storage, where None deletes a key.
        """

    async def stored(self, prefix: str) -> dict[str, str]:
        """What this channel has stored under keys that begin with `prefix`."""

    async def alert(self, text: str) -> None:
        """Tell the admins of something that only they can mend."""

    async def translate(self, sender: str, text: str) -> str:
        """A fixed English sentence, in that person's language."""

    def hide(self, secret: str) -> None:
        """Keep a token that no setting holds out of every chat."""

    def route(
        self, method: str, path: str, handler: Callable[[web.Request], Awaitable[web.Response]]
    ) -> None:
        """Serve `path` on the bot's web server. Call it from the adapter's constructor."""

    def report(self, problem: str | None, note: str = "") -> None:
        """Say whether the channel works; `None` means it does. `note` is advice or a name."""

    def release(self, chat: str) -> None:
        """Send what was `Held` for this chat."""

    async def move_chat(self, old: str, new: str) -> None:
        """The platform gave a chat a new address."""


class Channel(ABC):
    """One platform. The entry point's name is the channel's name and its settings' section."""

    Settings: ClassVar[type[BaseModel]]
    limits: Limits
    accounts: Accounts | None = None
    # What people type before a command's name. `Incoming.text` always has "/" instead.
    command_prefix = "/"

    @abstractmethod
    def __init__(self, settings: BaseModel, host: Host) -> None:
        """Does no I/O."""

    @classmethod
    @abstractmethod
    async def check(cls, settings: BaseModel, http: ClientSession) -> str:
        """Try the credentials without disturbing a running bot. Describes them, or raises."""

    @classmethod
    def check_logins(cls, stored: Mapping[str, str]) -> None:
        """Raise if the channel's own storage shows a login that no longer works."""

    @abstractmethod
    async def run(self) -> None:
        """Receive until cancelled. If it raises, the bot reports that and runs it again later."""

    @abstractmethod
    async def send(self, message: Outgoing) -> Receipt:
        """Make one attempt, in bounded time. It may be called before `run` has connected."""

    @abstractmethod
    def download(self, attachment: Attachment) -> AsyncIterator[bytes]: ...

    async def acknowledge(self, press: Incoming, text: str, *, accepted: bool) -> None:
        """Tell the presser alone what came of a press. If not `accepted`, nothing follows."""

    def fits(self, text: str, markdown: bool) -> bool:
        """Whether one message can hold this text, once it is rendered."""
        return len(text) <= self.limits.max_text

    async def forget(self, chat: str) -> None:
        """Erase any copies of that chat's messages from the channel's own storage."""

    async def typing(self, chat: str, thread: str) -> None:
        """Show that the bot is at work. Called about every four seconds."""

    async def preview(self, message: Outgoing, *, private: bool) -> str:
        """Show the unfinished text of a reply, in place of the last preview.

        Returns the id of a lasting message, which later previews and the final text will name
        in `replaces`, or "" if the preview leaves nothing behind.
        """
        return ""
