"""What the channel and its clients say to each other: JSON lines on a Unix socket."""

import asyncio
import contextlib
import os
import socket
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from bot.channel import Attachment, Button, CommandHelp

SOCKET_NAME = "terminal.sock"
MAX_TEXT = 1_000_000
MAX_FRAME = 64 * 2**20
_MAX_ADDRESS = 100  # 108 bytes on Linux, 104 on macOS


class Frame(Struct, tag=True, frozen=True, omit_defaults=True):
    pass


class Say(Frame, frozen=True):
    """A message or a press. Sent again under the same key, it is still one message."""

    key: str
    text: str = ""
    attachments: tuple[Attachment, ...] = ()
    press: str = ""

    @property
    def is_login(self) -> bool:
        """A login is answered minutes later, and is no turn."""
        return self.text.lower().split(maxsplit=2)[:2] == ["/wechat", "login"]


class Watch(Frame, frozen=True):
    """This client is an open chat: it also wants what answers nobody, such as a reminder."""


class Seen(Frame, frozen=True):
    id: str


class Leave(Frame, frozen=True):
    """Asks the channel to hang up once no other client is waiting for an answer."""


class Hello(Frame, frozen=True):
    commands: tuple[CommandHelp, ...]


class Message(Frame, frozen=True):
    id: str
    text: str = ""
    markdown: bool = False
    buttons: tuple[Button, ...] = ()
    saved_file: str = ""
    qr: str = ""
    replaces: str = ""
    answers: tuple[str, ...] = ()
    stray: bool = False  # not an answer to this client, but nobody else is there to take it


class Preview(Frame, frozen=True):
    text: str


class Verdict(Frame, frozen=True):
    """What came of a press, or why a message was not taken."""

    key: str
    text: str
    accepted: bool


ToChannel = Say | Watch | Seen | Leave
ToClient = Hello | Message | Preview | Verdict
Received = TypeVar("Received")


class Link(Generic[Received]):
    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        decoder: msgspec.json.Decoder[Received],
    ) -> None:
        self._reader = reader
        self._writer = writer
        self._decoder = decoder

    def send(self, frame: Frame) -> None:
        if not self._writer.is_closing():
            self._writer.write(msgspec.json.encode(frame) + b"\n")

    @property
    def backed_up(self) -> bool:
        return self._writer.is_closing() or self._writer.transport.get_write_buffer_size() > 0

    async def receive(self) -> Received:
        """Raises ConnectionError once the other side has gone, or stops making sense."""
        try:
            return self._decoder.decode(await self._reader.readline())
        except (ValueError, OSError) as error:
            raise ConnectionResetError("the other side hung up") from error

    def close(self) -> None:
        self._writer.transport.abort()

    async def flush_and_close(self) -> None:
        self._writer.close()
        with contextlib.suppress(ConnectionError):
            await self._writer.wait_closed()


def listen(data_dir: Path) -> socket.socket:
    """The caller holds the data folder's lock, so a socket already there is a dead one's."""
    path = data_dir / SOCKET_NAME
    path.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    try:
        with _address(data_dir) as address:
            listener.bind(address)
        path.chmod(0o600)  # nobody can connect before `listen`
        listener.listen()
    except OSError:
        listener.close()
        raise
    return listener


async def connect(data_dir: Path) -> Link[ToClient]:
    try:
        with _address(data_dir) as address:
            reader, writer = await asyncio.open_unix_connection(address, limit=MAX_FRAME)
    except FileNotFoundError as error:
        raise ConnectionRefusedError("no service is listening") from error
    return Link(reader, writer, msgspec.json.Decoder(ToClient))


@contextlib.contextmanager
def _address(data_dir: Path) -> Iterator[str]:
    """The socket's path, by way of a short-lived link if it is too long to be an address."""
    if len(os.fsencode(data_dir / SOCKET_NAME)) <= _MAX_ADDRESS:
        yield str(data_dir / SOCKET_NAME)
        return
    with tempfile.TemporaryDirectory(dir="/tmp") as private:  # $TMPDIR may be as long
        shortcut = Path(private, "data")
        shortcut.symlink_to(data_dir)
        yield str(shortcut / SOCKET_NAME)
