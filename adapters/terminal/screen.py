"""The open chat. Finished messages scroll by; the reply being written sits above the input."""

import asyncio
import shlex
import time
from pathlib import Path

from prompt_toolkit import PromptSession, print_formatted_text
from prompt_toolkit.application import get_app_session, in_terminal
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import FormattedText
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import create_output

from adapters.terminal import files, prompts, qr, render, wire
from adapters.terminal.client import Client
from adapters.terminal.completion import Commands
from adapters.terminal.render import ASKING, DIM, Styled
from adapters.terminal.wrapping import rows
from bot.channel import Button, ChannelError

_WELCOME = "/help lists commands, /add PATH sends a file. Ctrl-C stops, Ctrl-D leaves."
_YOU = ("ansigreen bold", "> ")
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_PREVIEW_CHARACTERS = 20_000  # more than any screen shows


class Screen:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._asked = client.prompts.all()
        self._answerable: wire.Message | None = None  # the open prompt that was shown last
        self._preview = ""
        self._finished: asyncio.Queue[Styled] = asyncio.Queue()
        keys = KeyBindings()
        keys.add("c-c")(self._interrupt)
        self._session = PromptSession[str](
            self._prompt,
            completer=Commands(client.commands),
            key_bindings=keys,
            erase_when_done=True,
            output=create_output(),  # or TERM=dumb gets a prompt that runs no background job
            complete_while_typing=Condition(self._typing_a_command),  # the menu takes room
        )
        # One prompt stays up throughout, so nothing typed between two messages is lost.
        self._session.default_buffer.accept_handler = self._entered

    async def run(self) -> None:
        self._client.watch()
        self._show([(DIM, _WELCOME + "\n")])
        self._show_open_prompt()
        try:
            await self._session.prompt_async(pre_run=self._start, handle_sigint=False)
        except EOFError:
            pass
        finally:
            while not self._finished.empty():
                _write(self._finished.get_nowait())

    def _start(self) -> None:
        for job in (self._listen(), self._write_finished(), self._spin()):
            self._session.app.create_background_task(job)

    async def _listen(self) -> None:
        try:
            while True:
                self._received(await self._client.receive())
                self._session.app.invalidate()
        except OSError as error:
            if not self._session.app.is_done:
                self._session.app.exit(exception=error)

    async def _write_finished(self) -> None:
        while True:
            text = await self._finished.get()
            try:
                async with in_terminal():
                    _write(text)
                    text = []
            finally:
                if text:  # the chat closed first
                    _write(text)

    async def _spin(self) -> None:
        while True:
            await asyncio.sleep(0.1)
            if self._client.waiting:
                self._session.app.invalidate()

    def _received(self, frame: wire.ToClient) -> None:
        match frame:
            case wire.Preview():
                self._preview = frame.text[-_PREVIEW_CHARACTERS:]
            case wire.Verdict(accepted=False):
                self._show([(ASKING, render.plain(frame.text) + "\n")])
                self._show_open_prompt()
            case wire.Message():
                self._preview = ""
                self._asked = [prompt for prompt in self._asked if prompt.id != frame.id]
                self._show_message(frame)
                if frame.buttons:
                    self._asked.append(frame)
                elif not self._client.waiting:
                    self._show_open_prompt()

    def _typing_a_command(self) -> bool:
        return self._session.default_buffer.text.startswith("/")

    def _entered(self, buffer: Buffer) -> bool:
        if text := buffer.text.strip():
            try:
                self._act_on(text)
            except ChannelError as error:
                self._note(str(error))
        return False

    def _act_on(self, text: str) -> None:
        if (prompt := self._answerable) and (button := prompts.chosen(prompt, text)):
            self._show([_YOU, ("bold", render.plain(button.label) + "\n")])
            self._client.press(prompt, button)
            self._asked.remove(prompt)
            self._answerable = None
            return
        self._show([_YOU, ("bold", render.plain(text) + "\n")])
        match text.partition(" "):
            case ("/quit" | "/exit", _, _):
                self._session.app.exit(result="")
            case ("/add", _, paths):
                self._add(paths)
            case _:
                self._client.say(text)

    def _add(self, written: str) -> None:
        try:
            whole = Path(written.strip()).expanduser()
            names = [whole] if whole.name and whole.exists() else shlex.split(written)
            paths = [Path(name).expanduser() for name in names]
        except (OSError, RuntimeError, ValueError) as error:
            raise ChannelError(f"That is not a path: {error}") from None
        if not paths:
            raise ChannelError("Say what to add: /add PATH")
        self._client.say("/save", files.collect(paths, self._note))

    def _interrupt(self, event: KeyPressEvent) -> None:
        if self._client.waiting or self._preview:
            self._client.say(self._client.stop_command)
        elif event.current_buffer.text:
            event.current_buffer.reset()
        else:
            self._note("Nothing is running. Ctrl-D leaves.")

    def _show_open_prompt(self) -> None:
        """Again, so that a key only ever answers the message just above it."""
        if self._asked:
            self._show_message(self._asked[-1])

    def _show_message(self, message: wire.Message) -> None:
        self._answerable = message if message.buttons else None
        if message.qr:
            drawn = qr.lines(message.qr)
            self._show([piece for line in drawn for piece in ((qr.STYLE, line), ("", "\n"))])
        if text := render.body(message):
            pieces = render.styled(text, markdown=message.markdown)
            outcome = message.replaces and not message.buttons
            self._show([(DIM, piece) for _, piece in pieces] if outcome else pieces)

    def _note(self, text: str) -> None:
        self._show([(DIM, render.plain(text) + "\n")])

    def _show(self, text: Styled) -> None:
        self._finished.put_nowait([*text, ("", "\n")])

    def _prompt(self) -> FormattedText:
        above = self._preview_tail() if self._preview else []
        if self._client.waiting:
            above.append((DIM, _SPINNER[int(time.monotonic() * 10) % len(_SPINNER)] + "\n"))
        if self._answerable:
            above.append((ASKING, render.menu(self._answerable) + "\n"))
        return FormattedText([*above, _YOU])

    def _preview_tail(self) -> Styled:
        size = self._session.app.output.get_size()
        lines = render.styled(self._preview, markdown=True)
        shown = rows(lines, size.columns, break_words=True)[-max(size.rows - 4, 1) :]
        return [piece for row in shown for piece in row]


async def choose(prompt: wire.Message) -> Button | None:
    """Ask until a button is chosen. Enter alone, or Ctrl-D, leaves the question open."""
    session = PromptSession[str](FormattedText([(ASKING, render.menu(prompt) + "\n"), _YOU]))
    try:
        while typed := await session.prompt_async(handle_sigint=False):
            if button := prompts.chosen(prompt, typed):
                return button
    except (EOFError, KeyboardInterrupt):
        pass
    return None


def _write(text: Styled) -> None:
    wrapped = rows(text, get_app_session().output.get_size().columns, break_words=False)
    print_formatted_text(
        FormattedText(piece for row in wrapped for piece in row), end="", flush=True
    )
