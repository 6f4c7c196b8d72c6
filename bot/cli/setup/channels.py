"""The set-up step that connects chat apps. It asks for what each adapter requires."""

from aiohttp import ClientSession
from pydantic import BaseModel, SecretStr
from pydantic.fields import FieldInfo

from bot.cli import checks
from bot.cli.setup.questions import ask, confirm, save
from bot.settings import Settings, load_settings
from bot.settings.channels import installed_channels
from bot.settings.loading import required_fields


async def connect_channels(settings: Settings, http: ClientSession) -> None:
    for name, point in sorted(installed_channels().items()):
        model = point.load().Settings
        if required_fields(model) and await _wanted(name, settings, http):
            await _connect(name, model, settings, http)


async def _wanted(name: str, settings: Settings, http: ClientSession) -> bool:
    if name not in settings.channels:
        return await confirm(f"Connect {name.title()}?", default=False)
    try:
        print(f"{name.title()} works: {await checks.channel(settings.channels[name], http)}")
    except checks.FAILURES as error:
        print(checks.explain(error, settings))
    return await confirm(f"Change {name.title()}'s settings?", default=False)


async def _connect(
    name: str, model: type[BaseModel], settings: Settings, http: ClientSession
) -> None:
    while values := await _ask_required(model):
        tried = settings
        try:
            tried = load_settings({name: values})
            if name not in tried.channels:  # only quotes were typed
                continue
            print(f"{name.title()} works: {await checks.channel(tried.channels[name], http)}")
        except checks.FAILURES as error:
            print(checks.explain(error, tried))
        else:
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
