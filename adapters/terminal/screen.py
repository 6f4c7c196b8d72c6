"""The open chat. Finished messages scroll by; the reply being written sits above the input."""

import asyncio
import shlex
import time
from collections.abc import Iterator
from pathlib import Path

from prompt_toolkit import PromptSession, print_formatted_text
from prompt_toolkit.application import in_terminal
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import FormattedText, fragment_list_width
from prompt_toolkit.formatted_text.utils import split_lines
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from adapters.terminal import files, prompts, render, wire
from adapters.terminal.client import Client
from adapters.terminal.render import ASKING, DIM, Styled
from bot.channel import Button, ChannelError, CommandHelp

_WELCOME = "/help lists commands, /add PATH sends a file. Ctrl-C stops a reply, Ctrl-D leaves."
_OWN_COMMANDS = (
    CommandHelp("add", "Copy local files or folders into the workspace"),
    CommandHelp("quit", "Leave the chat"),
)
_YOU = ("ansigreen bold", "> ")
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_PREVIEW_CHARACTERS = 20_000  # more than any screen shows


class Screen:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._asked = client.prompts.all()
        self._preview = ""
        self._finished: asyncio.Queue[Styled] = asyncio.Queue()
        keys = KeyBindings()
        keys.add("c-c")(self._interrupt)
        self._session = PromptSession[str](
            self._prompt,
            completer=_Commands(client),
            key_bindings=keys,
            erase_when_done=True,
            reserve_space_for_menu=0,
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
            case wire.Message():
                self._preview = ""
                was_on_top = bool(self._asked) and self._asked[-1].id == frame.id
                self._asked = [prompt for prompt in self._asked if prompt.id != frame.id]
                self._show_message(frame)
                if frame.buttons:
                    self._asked.append(frame)
                elif was_on_top:
                    self._show_open_prompt()

    def _entered(self, buffer: Buffer) -> bool:
        if text := buffer.text.strip():
            try:
                self._act_on(text)
            except ChannelError as error:
                self._note(str(error))
        return False

    def _act_on(self, text: str) -> None:
        if self._asked and (button := prompts.chosen(self._asked[-1], text)):
            self._show([_YOU, ("bold", render.plain(button.label) + "\n")])
            self._client.press(self._asked.pop(), button)
            self._show_open_prompt()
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
            self._client.say("/stop")
        elif event.current_buffer.text:
            event.current_buffer.reset()
        else:
            self._note("Nothing is running. Ctrl-D leaves.")

    def _show_open_prompt(self) -> None:
        """Keys answer the newest open prompt, so it must be the last one shown."""
        if self._asked:
            self._show_message(self._asked[-1])

    def _show_message(self, message: wire.Message) -> None:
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
        if self._asked:
            above.append((ASKING, render.menu(self._asked[-1]) + "\n"))
        return FormattedText([*above, _YOU])

    def _preview_tail(self) -> Styled:
        """As much of its end as fits, wrapped by hand: a prompt's upper lines are cut instead."""
        size = self._session.app.output.get_size()
        rows: list[Styled] = []
        lines = list(split_lines(FormattedText(render.styled(self._preview, markdown=True))))
        for line in lines[-size.rows : -1]:
            rows.append([])
            width = 0
            for style, text, *_ in line:
                for character in text.expandtabs():
                    cells = fragment_list_width([("", character)])
                    if width + cells > size.columns:
                        rows.append([])
                        width = 0
                    rows[-1].append((style, character))
                    width += cells
        return [piece for row in rows[-max(size.rows - 4, 1) :] for piece in (*row, ("", "\n"))]


class _Commands(Completer):
    def __init__(self, client: Client) -> None:
        self._client = client

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor
        if typed.startswith("/add "):
            path = Document(typed.removeprefix("/add "))
            yield from PathCompleter(expanduser=True).get_completions(path, event)
        elif typed.startswith("/"):
            for command in (*self._client.commands, *_OWN_COMMANDS):
                if f"/{command.name}".startswith(typed):
                    yield Completion(f"/{command.name}", -len(typed), display_meta=command.summary)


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
    print_formatted_text(FormattedText(text), end="", flush=True)
