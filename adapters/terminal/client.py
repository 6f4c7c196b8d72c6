"""A client's end of the socket."""

import contextlib
import secrets
from pathlib import Path

from msgspec.structs import replace

from adapters.terminal import wire
from adapters.terminal.files import readable
from adapters.terminal.prompts import OpenPrompts
from bot.channel import Attachment, Button, ChannelError, CommandHelp


class Client:
    """Keeps what is unanswered, and sends it to each service that it attaches to."""

    def __init__(self, data_dir: Path) -> None:
        self.prompts = OpenPrompts(data_dir)
        self.commands: tuple[CommandHelp, ...] = ()
        self.waiting: dict[str, wire.Say] = {}
        self._data_dir = data_dir
        self._asked = {prompt.id: prompt.text for prompt in self.prompts.all()}
        self._link: wire.Link[wire.ToClient] | None = None
        self._pressed: dict[str, str] = {}  # a prompt's id, by the key of its press

    async def attach(self) -> None:
        """Raises ConnectionError if no service is listening."""
        self._link = await wire.connect(self._data_dir)
        hello = await self._link.receive()
        assert isinstance(hello, wire.Hello)
        self.commands = hello.commands
        for said in list(self.waiting.values()):
            if said.is_login:  # it ended with the last service, and its key is spent
                del self.waiting[said.key]
                self.say(said.text)
            else:
                self._send(said)

    @property
    def is_logging_in(self) -> bool:
        return any(said.is_login for said in self.waiting.values())

    @property
    def stop_command(self) -> str:
        logins = [said.is_login for said in self.waiting.values()]
        return "/wechat cancel" if logins and all(logins) else "/stop"

    def watch(self) -> None:
        self._send(wire.Watch())

    def say(self, text: str, attachments: tuple[Attachment, ...] = ()) -> None:
        if len(text) > wire.MAX_TEXT:
            raise ChannelError(
                f"A message holds at most {wire.MAX_TEXT:,} characters. "
                "Send it as a file: greenroom files add PATH"
            )
        if self.is_logging_in and "".join(text.split()).isdigit():
            text = f"/wechat code {text}"
        self._submit(wire.Say(secrets.token_hex(16), readable(text), attachments))

    def press(self, prompt: wire.Message, button: Button) -> None:
        said = wire.Say(secrets.token_hex(16), press=button.data)
        self._pressed[said.key] = prompt.id
        self._submit(said)

    async def receive(self) -> wire.ToClient:
        assert self._link
        frame = await self._link.receive()
        match frame:
            case wire.Message():
                frame = self._what_is_new(frame)
                self.prompts.track(frame)
                self._send(wire.Seen(frame.id))
                for key in frame.answers:
                    self.waiting.pop(key, None)
            case wire.Verdict():
                if frame.key in self._pressed:
                    self.prompts.forget(self._pressed.pop(frame.key))
                if not frame.accepted:
                    self.waiting.pop(frame.key, None)
        return frame

    async def leave(self) -> None:
        """Returns when no other client is waiting for an answer."""
        self._send(wire.Leave())
        with contextlib.suppress(ConnectionError):
            while self._link:
                await self._link.receive()  # not marked as seen, so it is kept for the next client

    async def close(self) -> None:
        if self._link:
            await self._link.flush_and_close()

    def _what_is_new(self, message: wire.Message) -> wire.Message:
        """A terminal cannot edit a prompt, so it shows only the outcome that was added."""
        if message.buttons:
            self._asked[message.id] = message.text
            return message
        if asked := self._asked.pop(message.id, ""):
            return replace(message, text=message.text.removeprefix(asked).strip())
        return message

    def _submit(self, said: wire.Say) -> None:
        self.waiting[said.key] = said
        self._send(said)

    def _send(self, frame: wire.ToChannel) -> None:
        if self._link:
            self._link.send(frame)
