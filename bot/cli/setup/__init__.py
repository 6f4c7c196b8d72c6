"""`greenroom setup`: a model, a channel and the sandbox. Every step can be skipped."""

import contextlib

from bot.cli.setup.image import prepare_sandbox
from bot.http import new_client
from bot.models import discovery
from bot.models.exchange import ModelError
from bot.settings import Settings, load_settings, saving
from bot.settings.channels import TERMINAL
from bot.settings.sources import TOML_NAME


async def set_up(*, interactive: bool, then_chat: bool = False) -> int:
    settings = load_settings()
    if not interactive:
        await _say_what_to_set(settings)
        return 0 if await prepare_sandbox(settings, interactive=False) else 1

    from bot.cli.setup.channels import connect_channels
    from bot.cli.setup.model import choose_model
    from bot.cli.setup.questions import heading

    print("Setting up Greenroom. Ctrl-D skips a step, and `greenroom setup` brings you back here.")
    sandbox_ready = True
    async with new_client() as http:
        heading("1 of 3: the model")
        with contextlib.suppress(EOFError):
            await choose_model(settings, http)
        heading("2 of 3: chat apps")
        with contextlib.suppress(EOFError):
            await connect_channels(settings, http)
    heading("3 of 3: the sandbox")
    with contextlib.suppress(EOFError):
        sandbox_ready = await prepare_sandbox(settings, interactive=True)
    saving.create(settings.data_dir / TOML_NAME)
    print(f"\nSettings are in {settings.data_dir / TOML_NAME}.")
    print("" if then_chat else "Start Greenroom with `greenroom`, or restart it if it is running.")
    return 0 if sandbox_ready else 1


async def _say_what_to_set(settings: Settings) -> None:
    print("There is no terminal, so nothing is asked. Set variables in the environment or .env.")
    async with new_client() as http:
        try:
            endpoint = await discovery.find_model(settings.model, http)
            print(f"Model: {endpoint.label}" if endpoint else discovery.HOW_TO_CONNECT)
        except ModelError as error:
            print(f"Model: {error}")
    connected = ", ".join(name for name in settings.channels if name != TERMINAL)
    print(f"Chat apps: {connected or 'none. For Telegram, set GREENROOM_TELEGRAM__TOKEN.'}")
