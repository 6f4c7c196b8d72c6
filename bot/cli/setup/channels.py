"""The set-up step that connects chat apps. It asks for what each adapter requires."""

from aiohttp import ClientSession
from pydantic import BaseModel, SecretStr
from pydantic.fields import FieldInfo

from bot.cli import checks
from bot.cli.setup.questions import ask, confirm, save
from bot.errors import StartupError
from bot.settings import Settings, load_settings
from bot.settings.channels import TERMINAL, installed_channels
from bot.settings.loading import required_fields


async def connect_channels(settings: Settings, http: ClientSession) -> None:
    names = sorted(installed_channels().keys() - {TERMINAL})
    for name in (name for name in names if name in settings.channels):
        await _works(name, settings, http)
    print(f"Apps: {', '.join(names)}")
    while name := (await ask("Connect which app? (Enter goes on)", offers=names)).lower():
        if name not in names:
            print("Type one of the names above.")
        elif required_fields(model := installed_channels()[name].load().Settings):
            await _connect(name, model, settings, http)
        else:
            print(f"It needs no settings. Scan a code with `greenroom {name} login`.")


async def _works(name: str, settings: Settings, http: ClientSession) -> bool:
    try:
        print(f"{name} works: {await checks.channel(settings.channels[name], http)}")
    except checks.FAILURES as error:
        print(f"{name}: {checks.explain(error, settings)}")
        return False
    return True


async def _connect(
    name: str, model: type[BaseModel], settings: Settings, http: ClientSession
) -> None:
    while values := await _ask_required(model):
        try:
            tried = load_settings({name: values})
        except StartupError as error:
            print(error)
            continue
        # Some platforms finish their side only once the bot is running, so a failure may stay.
        if name in tried.channels and (
            await _works(name, tried, http) or await confirm("Save it anyway?", default=False)
        ):
            save(settings, name, values)
            return


async def _ask_required(model: type[BaseModel]) -> dict[str, str] | None:
    values = {}
    for name, field in _asked_fields(model).items():
        question = f"{(field.description or name).rstrip('.')} (Enter skips)"
        values[name] = await ask(question, secret=field.annotation in (SecretStr, SecretStr | None))
        if not values[name] and field.is_required():
            return None
    return {name: value for name, value in values.items() if value}


def _asked_fields(model: type[BaseModel]) -> dict[str, FieldInfo]:
    return {
        name: field
        for name, field in model.model_fields.items()
        if field.is_required() or field.json_schema_extra == {"ask": True}
    }
