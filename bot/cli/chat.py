"""Commands that talk to the service through its socket, starting it here if none runs."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from pathlib import Path
from typing import Protocol

from bot.errors import DataFolderBusy, StartupError
from bot.settings.channels import TERMINAL, installed_channels
from bot.settings.sources import TOML_NAME, find_data_dir

_START_TIMEOUT = 30
_ATTEMPTS = 5


class Console(Protocol):
    """The terminal adapter's client. ConnectionError means that no service is there."""

    async def attach(self) -> None: ...
    def say(self, text: str) -> None: ...
    def add_files(self, paths: Sequence[Path]) -> None: ...
    def answer(self, code: str, *, approve: bool) -> None: ...
    async def finish(self, *, interactive: bool) -> int: ...
    async def chat(self) -> int: ...
    async def leave(self) -> None: ...
    async def close(self) -> None: ...


async def once(begin: Callable[[Console], None], interactive: bool) -> int:
    console = _console()
    begin(console)
    # The service may be another `greenroom chat` that is just leaving. Then carry on without it.
    for _ in range(_ATTEMPTS):
        async with _attached(console, only={TERMINAL}) as notices:
            try:
                status = await console.finish(interactive=interactive)
            except BrokenPipeError:
                raise
            except ConnectionError:
                continue
            if notices is not None:
                await console.leave()
            return status
    raise StartupError("the service keeps stopping. Run `greenroom serve` to see why")


async def open_chat(*, whole_service: bool) -> int:
    console = _console()
    if whole_service and not (find_data_dir() / TOML_NAME).exists():
        if await _attach(console):
            await console.close()
        else:
            from bot.cli.setup import set_up

            await set_up(interactive=True, then_chat=True)
    async with _attached(console, only=None if whole_service else {TERMINAL}) as notices:
        for notice in ["Attached to the running service."] if notices is None else notices:
            print(notice)
        try:
            return await console.chat()
        except ConnectionError:
            raise StartupError("the service has stopped. Your history is kept") from None


def _console() -> Console:
    console: Console = installed_channels()[TERMINAL].load().console(find_data_dir())
    return console


@contextlib.asynccontextmanager
async def _attached(
    console: Console, only: Collection[str] | None
) -> AsyncIterator[list[str] | None]:
    """Gives the service's notices if it was started here, and None if it was running."""
    notices = settings = None
    deadline = time.monotonic() + _START_TIMEOUT
    async with contextlib.AsyncExitStack() as stack:
        while not await _attach(console):
            if time.monotonic() > deadline:
                raise StartupError(
                    f"the service that holds {find_data_dir()} does not answer. Look at its log"
                )
            if notices is None:
                from bot.cli.service import started
                from bot.settings import load_settings

                settings = settings or load_settings()
                with contextlib.suppress(DataFolderBusy):  # another is starting, or stopping
                    service = started(settings, only, log_to_file=True)
                    notices = await stack.enter_async_context(service)
            await asyncio.sleep(0.1 if notices is None else 0.01)
        stack.push_async_callback(console.close)
        yield notices


async def _attach(console: Console) -> bool:
    try:
        async with asyncio.timeout(_START_TIMEOUT):
            await console.attach()
    except (ConnectionError, TimeoutError):
        return False
    except OSError as error:
        raise StartupError(f"cannot reach the service in {find_data_dir()}: {error}") from None
    return True
