"""The service's end of the socket."""

from __future__ import annotations

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from pydantic import BaseModel

from adapters.terminal import files, wire
from bot.channel import (
    Attachment,
    Channel,
    ChannelError,
    Held,
    Host,
    Incoming,
    Limits,
    Outgoing,
    Press,
    Receipt,
)

if TYPE_CHECKING:
    from aiohttp import ClientSession

    from adapters.terminal.console import Console

log = logging.getLogger(__name__)

OPERATOR = "operator"
_SEEN_TIMEOUT = 20  # seconds; a client that stays silent so long is suspended, or stuck


class TerminalSettings(BaseModel):
    """The terminal is always on, and has nothing to set."""


@dataclass(eq=False)
class _Client:
    link: wire.Link[wire.ToChannel]
    watching: bool = False
    leaving: bool = False
    receipts: dict[str, asyncio.Future[bool]] = field(default_factory=dict)

    async def show(self, message: wire.Message) -> bool:
        """Whether the client got it."""
        seen: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self.receipts[message.id] = seen
        self.link.send(message)
        try:
            async with asyncio.timeout(_SEEN_TIMEOUT):
                return await seen
        except TimeoutError:
            self.link.close()
            return False

    def settle(self, message_id: str, *, seen: bool) -> None:
        receipt = self.receipts.pop(message_id, None)
        if receipt and not receipt.done():
            receipt.set_result(seen)


class TerminalChannel(Channel):
    Settings = TerminalSettings
    limits = Limits(
        max_text=wire.MAX_TEXT,
        max_file_out=files.MAX_BYTES,
        max_file_in=files.MAX_BYTES,
        shortcuts=False,
        preview_delay=0,
        preview_interval=0.05,
    )

    def __init__(self, settings: BaseModel, host: Host) -> None:
        self._host = host
        self._clients: list[_Client] = []
        self._waiting: dict[str, _Client] = {}  # by the key of an unanswered message, oldest first
        self._logins: set[str] = set()  # the keys among them that no turn will answer

    @staticmethod
    def console(data_dir: Path) -> Console:
        """The other end, for the `greenroom` program."""
        from adapters.terminal.console import Console

        return Console(data_dir)

    @classmethod
    async def check(cls, settings: BaseModel, http: ClientSession) -> str:
        return "`greenroom chat` needs no set-up"

    async def run(self) -> None:
        path = self._host.data_dir / wire.SOCKET_NAME
        try:
            listener = wire.listen(self._host.data_dir)
        except OSError as error:
            raise ChannelError(f"Cannot listen on {path}: {error.strerror}") from None
        server = await asyncio.start_unix_server(self._serve, sock=listener, limit=wire.MAX_FRAME)
        self._host.report(None)
        try:
            await asyncio.Event().wait()
        finally:
            server.close()
            path.unlink(missing_ok=True)
            for client in self._clients:
                client.link.close()

    async def send(self, message: Outgoing) -> Receipt:
        frame = wire.Message(
            id=message.replaces or secrets.token_hex(4),
            text=message.text,
            markdown=message.markdown,
            buttons=message.buttons,
            replaces=message.replaces,
            answers=message.answers,
            qr=message.qr,
        )
        if message.file and not message.qr and self._audience(message):
            saved = await asyncio.to_thread(files.save, message.file, self._host.data_dir)
            frame = msgspec.structs.replace(frame, saved_file=files.readable(str(saved)))
        receipt = Receipt(frame.id)  # before the person can have seen it, and replied
        while audience := self._audience(message):
            shown = await asyncio.gather(
                *(
                    client.show(msgspec.structs.replace(frame, stray=stray))
                    for client, stray in audience.items()
                )
            )
            if any(shown):
                self._finish(*message.answers)
                return receipt
        raise Held("No terminal is open. `greenroom chat` shows what is waiting.")

    async def preview(self, message: Outgoing, *, private: bool) -> str:
        for client, stray in self._audience(message).items():
            if client.watching and not stray and not client.link.backed_up:
                client.link.send(wire.Preview(message.text))
        return ""

    def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        return files.read(attachment)

    async def acknowledge(self, press: Incoming, text: str, *, accepted: bool) -> None:
        if client := self._waiting.get(press.key):
            client.link.send(wire.Verdict(press.key, text, accepted))
        if not accepted:
            self._finish(press.key)

    def _audience(self, message: Outgoing) -> dict[_Client, bool]:
        """Who gets this message, and for each whether it is a stray."""
        named = [key for key in (*message.answers, message.reply_to) if key]
        # What names no message belongs to the running turn, which is the oldest one waiting.
        keys = named or [key for key in self._waiting if key not in self._logins][:1]
        askers = {self._waiting[key]: False for key in keys if key in self._waiting}
        watchers = {client: False for client in self._clients if client.watching}
        if message.replaces:
            askers = watchers | askers
        return askers or watchers or dict.fromkeys(list(self._waiting.values())[:1], True)

    def _finish(self, *keys: str) -> None:
        for key in keys:
            self._waiting.pop(key, None)
            self._logins.discard(key)
        for client in self._clients:
            if client.leaving and all(other is client for other in self._waiting.values()):
                client.link.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        client = _Client(wire.Link(reader, writer, msgspec.json.Decoder(wire.ToChannel)))
        self._clients.append(client)
        client.link.send(wire.Hello(tuple(self._host.commands)))
        try:
            while True:
                await self._handle(client, await client.link.receive())
        except ConnectionError:
            pass
        finally:
            client.link.close()
            self._clients.remove(client)
            self._finish(*(key for key, asker in self._waiting.items() if asker is client))
            for message_id in list(client.receipts):
                client.settle(message_id, seen=False)

    async def _handle(self, client: _Client, frame: wire.ToChannel) -> None:
        match frame:
            case wire.Seen():
                client.settle(frame.id, seen=True)
            case wire.Watch():
                client.watching = True
                self._host.release(OPERATOR)
            case wire.Leave():
                client.leaving = True
                self._finish()
            case wire.Say():
                self._waiting[frame.key] = client
                if frame.is_login:
                    self._logins.add(frame.key)
                self._host.release(OPERATOR)
                try:
                    await self._host.accept([_incoming(frame)])
                except Exception:
                    log.exception("A message from the terminal could not be stored")
                    problem = "The message could not be stored. `greenroom doctor` may say why."
                    client.link.send(wire.Verdict(frame.key, problem, accepted=False))
                    self._finish(frame.key)


def _incoming(said: wire.Say) -> Incoming:
    return Incoming(
        key=said.key,
        message_id=said.key,
        sender=OPERATOR,
        sender_name="Operator",
        chat=OPERATOR,
        text=said.text,
        attachments=said.attachments,
        press=Press(said.press) if said.press else None,
    )
