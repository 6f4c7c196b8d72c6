"""The set-up step that builds the sandbox's image."""

import asyncio
import threading
from concurrent.futures import Future

from bot.cli import checks
from bot.settings import Settings
from sandbox.errors import SandboxError
from sandbox.image import build_image, image_missing


async def prepare_sandbox(settings: Settings, *, interactive: bool) -> bool:
    """False if a build was tried, and failed."""
    if await _wants_build(settings, interactive):
        print("Building the sandbox image. This can take a few minutes.")
        try:
            await _build(settings)
        except SandboxError as error:
            print(f"{error}\nChat works without it. To try again: greenroom setup")
            return False
    try:
        print(f"Sandbox: {await checks.sandbox(settings)}")
    except SandboxError as error:
        print(f"{error}\nChat works without a sandbox.")
    return True


async def _wants_build(settings: Settings, interactive: bool) -> bool:
    missing = await asyncio.to_thread(image_missing, settings.sandbox)
    if missing and interactive:
        from bot.cli.setup.questions import confirm

        return await confirm("Build the Docker image that personas work in?", default=True)
    return missing


async def _build(settings: Settings) -> None:
    """On a thread that Ctrl-C does not have to wait for."""
    outcome: Future[None] = Future()
    outcome.set_running_or_notify_cancel()

    def build() -> None:
        try:
            build_image(settings.sandbox, lambda line: print(f"  {line}"))
            outcome.set_result(None)
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=build, daemon=True).start()
    await asyncio.wrap_future(outcome)
