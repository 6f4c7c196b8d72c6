"""`greenroom login openai` and `greenroom logout`."""

import asyncio
import contextlib
import os
import stat
import sys
import threading
import webbrowser
from collections.abc import Iterator

from aiohttp import ClientSession

from bot.errors import StartupError
from bot.http import new_client
from bot.models.auth.login import Login
from bot.models.auth.sign_in import SignIn, signing_in
from bot.models.discovery import find_model
from bot.models.exchange import ModelError
from bot.settings import Settings, load_settings

WAIT_MINUTES = 15


async def run(command: str, terminal: bool) -> int:
    settings = load_settings()
    async with new_client() as http:
        login = Login(settings.data_dir, settings.model.login_url, http)
        try:
            if command == "logout":
                print(await _log_out(login))
            else:
                await _log_in(login, terminal)
                print(f"Signed in. {await _what_next(settings, http)}")
        except ModelError as error:
            raise StartupError(str(error)) from None
    return 0


async def _log_in(login: Login, terminal: bool) -> None:
    async with signing_in(login) as visit:
        print(
            f"Open this link and sign in with your ChatGPT account:\n\n{visit.link}\n\n"
            "A browser on another machine ends at a page that cannot load. "
            "Paste that page's address here."
        )
        # Without a desktop, a text browser would take over the terminal.
        if terminal and (
            sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY"} & {*os.environ}
        ):
            threading.Thread(target=webbrowser.open, args=[visit.link], daemon=True).start()
        try:
            with _reading_pasted(visit):
                async with asyncio.timeout(WAIT_MINUTES * 60):
                    await visit.finish()
        except TimeoutError:
            raise StartupError(f"nobody signed in within {WAIT_MINUTES} minutes.") from None


@contextlib.contextmanager
def _reading_pasted(visit: SignIn) -> Iterator[None]:
    loop, typed = asyncio.get_running_loop(), bytearray()

    def read() -> None:
        piece = os.read(0, 65536)
        if not piece:
            loop.remove_reader(0)
        *lines, typed[:] = (typed + (piece or b"\n")).split(b"\n")
        for line in filter(bytearray.strip, lines):
            if not visit.take(line.decode(errors="replace")):
                print(
                    f"That is not from this link. Paste the whole {visit.redirect_uri}... address."
                )

    # The loop cannot wait on a file or /dev/null, and nobody pastes into those.
    kind = stat.S_IFMT(os.fstat(0).st_mode)
    if os.isatty(0) or kind in (stat.S_IFIFO, stat.S_IFSOCK):
        loop.add_reader(0, read)
    try:
        yield
    finally:
        loop.remove_reader(0)


async def _what_next(settings: Settings, http: ClientSession) -> str:
    private = "It answers you alone; other people need a model of their own."
    with contextlib.suppress(ModelError):
        if (endpoint := await find_model(settings.model, http)) and endpoint.owner_only:
            return f"The model is {endpoint.label}. {private}"
    return f"To use your plan, choose ChatGPT in `greenroom setup`. {private}"


async def _log_out(login: Login) -> str:
    if not login.read().access_token:
        return "Nobody is signed in."
    if await login.sign_out():
        return "Signed out."
    return "Signed out here, but OpenAI did not confirm. Disconnect Greenroom in ChatGPT too."
