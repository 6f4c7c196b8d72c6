"""What the `greenroom` program does with a running service. Each action gives an exit status."""

import asyncio
import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from adapters.terminal import files, prompts, qr, render, wire
from adapters.terminal.client import Client
from bot.channel import ChannelError

_STOP_TIMEOUT = 5


class Console:
    def __init__(self, data_dir: Path) -> None:
        self._client = Client(data_dir)

    async def attach(self) -> None:
        await self._client.attach()

    async def leave(self) -> None:
        await self._client.leave()

    async def close(self) -> None:
        await self._client.close()

    def say(self, text: str) -> None:
        self._client.say(text)

    def add_files(self, paths: Sequence[Path]) -> None:
        self._client.say("/save", files.collect(paths, _note))

    def answer(self, code: str, *, approve: bool) -> None:
        meaning = prompts.APPROVE if approve else prompts.DENY
        found = [
            (prompt, button)
            for prompt in self._client.prompts.all()
            if code in ("", prompt.id) and (button := prompts.button(prompt, meaning))
        ]
        if not found:
            raise ChannelError(f"No request {code + ' ' if code else ''}is waiting for an answer.")
        if len(found) > 1:
            for prompt, _ in found:
                _note(f"{prompt.id}: {render.unstyled(prompt.text, markdown=prompt.markdown)}\n")
            option = "--approve" if approve else "--deny"
            raise ChannelError(f"Say which one: greenroom chat {option} CODE")
        self._client.press(*found[0])

    async def chat(self) -> int:
        from adapters.terminal.screen import Screen

        await Screen(self._client).run()
        return 0

    async def finish(self, *, interactive: bool) -> int:
        """Print the answer to what was sent. If the service goes away, attach and call it again."""
        try:
            takes_digits = interactive and self._client.is_logging_in
            with self._taking_digits() if takes_digits else contextlib.nullcontext():
                return await self._print_answer(interactive and not takes_digits)
        except asyncio.CancelledError:
            await self._stop_turn()
            raise

    @contextlib.contextmanager
    def _taking_digits(self) -> Iterator[None]:
        loop, keyboard = asyncio.get_running_loop(), sys.stdin.fileno()

        def typed() -> None:
            line = os.read(keyboard, 4096).decode(errors="replace")
            if not line:
                loop.remove_reader(keyboard)
            elif digits := line.strip().removeprefix("/wechat code"):
                self._client.say(f"/wechat code {digits}")

        loop.add_reader(keyboard, typed)
        os.set_blocking(keyboard, True)  # uvloop changed that, for the shell and our output too
        try:
            yield
        finally:
            loop.remove_reader(keyboard)

    async def _print_answer(self, interactive: bool) -> int:
        while self._client.waiting:
            match await self._client.receive():
                case wire.Verdict(accepted=False, text=text):
                    _note(text)
                    return 1
                case wire.Message() as message:
                    _print(message)
                    asks_us = interactive and not self._client.waiting
                    if message.buttons and not (asks_us and await self._ask(message)):
                        _say_how_to_answer(message)
        return 0

    async def _ask(self, prompt: wire.Message) -> bool:
        from adapters.terminal.screen import choose

        if button := await choose(prompt):
            self._client.press(prompt, button)
        return button is not None

    async def _stop_turn(self) -> None:
        """Otherwise the turn would go on unseen, now or at the next start."""
        if self._client.waiting:
            command = self._client.stop_command
            self._client.waiting.clear()
            self._client.say(command)
            with contextlib.suppress(TimeoutError, ConnectionError):
                async with asyncio.timeout(_STOP_TIMEOUT):
                    await self._print_answer(interactive=False)


def _print(message: wire.Message) -> None:
    if message.qr and not message.stray:
        print(qr.coloured(message.qr), flush=True)
    if not (text := render.body(message)):
        return
    # An answer that goes to another program keeps its Markdown.
    if message.buttons or message.replaces or sys.stdout.isatty():
        text = render.unstyled(text, markdown=message.markdown)
    if message.replaces:
        _note(text)
    elif message.stray:
        _note(f"Earlier: {text}")
    else:
        print(render.plain(text), flush=True)


def _say_how_to_answer(prompt: wire.Message) -> None:
    advice = (
        f"To approve: greenroom chat --approve {prompt.id}\n"
        f"To deny:    greenroom chat --deny {prompt.id}"
        if prompts.button(prompt, prompts.APPROVE)
        else f"{render.menu(prompt)}\nTo choose, open the chat: greenroom chat"
    )
    print(advice, file=sys.stderr if prompt.stray else sys.stdout, flush=True)


def _note(text: str) -> None:
    print(render.plain(text), file=sys.stderr, flush=True)
