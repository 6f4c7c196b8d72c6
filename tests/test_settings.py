import os
import random
import stat
import subprocess
import sys
import tomllib
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from sqlalchemy import make_url

from bot.errors import StartupError
from bot.settings import load_settings
from bot.settings.reference import with_current_table
from bot.settings.saving import save_section

TOKEN = "123456:a-secret-token"


@pytest.fixture(autouse=True)
def environment(isolated):
    """Loading copies provider keys from .env into the environment."""
    before = dict(os.environ)
    yield
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture
def toml():
    folder = Path(os.environ["XDG_DATA_HOME"], "greenroom")
    folder.mkdir(parents=True)
    return folder / "greenroom.toml"


@pytest.fixture
def dotenv():
    return Path(".env").absolute()


def load(**variables):
    os.environ.update({f"GREENROOM_{name}": value for name, value in variables.items()})
    return load_settings()


def refusal(**variables):
    with pytest.raises(StartupError) as caught:
        load(**variables)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_defaults_are_closed_and_private():
    settings = load()
    assert settings.data_dir == Path(os.environ["XDG_DATA_HOME"], "greenroom")
    assert stat.S_IMODE(settings.data_dir.stat().st_mode) == 0o700
    assert (settings.access, settings.admins) == ("invite", frozenset())
    assert list(settings.channels) == ["terminal"]


def test_the_environment_beats_dotenv_which_beats_toml_key_by_key(toml, dotenv):
    toml.write_text("[limits]\nsteps = 1\ndaily_tokens = 1\nmessages_per_minute = 1\n")
    dotenv.write_text("GREENROOM_LIMITS__STEPS=2\nGREENROOM_LIMITS__DAILY_TOKENS=2\n")
    limits = load(LIMITS__STEPS="3").limits
    assert (limits.steps, limits.daily_tokens, limits.messages_per_minute) == (3, 2, 1)


def test_an_empty_value_is_unset(toml, dotenv):
    toml.write_text('access = "open"\ntimezone = ""\n')
    dotenv.write_text("GREENROOM_TELEGRAM__TOKEN=\nGREENROOM_LIMITS__STEPS=''\n")
    settings = load(ACCESS=" ", DATA_DIR="")
    assert (settings.access, settings.timezone, settings.limits.steps) == ("open", None, 30)
    assert "telegram" not in settings.channels


def test_dotenv_can_move_the_data_folder(dotenv):
    dotenv.write_text("GREENROOM_DATA_DIR=./here\n")
    Path("here").mkdir()
    Path("here/greenroom.toml").write_text('access = "open"')
    settings = load()
    assert (settings.data_dir, settings.access) == (Path.cwd() / "here", "open")


def test_the_default_database_url_survives_any_folder_name():
    folder = Path.cwd() / "what? 100%25 #1 数据"
    url = make_url(load(DATA_DIR=str(folder)).database_url_or_default)
    assert (url.database, dict(url.query)) == (str(folder / "greenroom.db"), {})


def test_admins_are_a_comma_list_or_a_toml_list(toml):
    toml.write_text('admins = ["telegram:42", "slack:U1"]')
    assert load().admins == {"telegram:42", "slack:U1"}
    assert load(ADMINS=" Telegram:7 , telegram: 8,").admins == {"telegram:7", "telegram:8"}


@pytest.mark.parametrize("variable", ["TZ", "GREENROOM_TIMEZONE"])
def test_the_zone_knows_summer_time(variable):
    os.environ[variable] = "Europe/Lisbon"
    zone = load().zone
    assert zone.utcoffset(datetime(2027, 1, 1)) == timedelta(0)
    assert zone.utcoffset(datetime(2027, 7, 1)) == timedelta(hours=1)


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("ACCESS", "public", "'invite' or 'open'"),
        ("TIMEZONE", "new york", "America/New_York"),
        ("TIMEZONE", "../../etc/passwd", "no such time zone"),
        ("ADMINS", "42", "telegram:42"),
        ("ADMINS", "telegram:@ana", "not the @name"),
        ("ADMINS", "telegram:1 telegram:2", "commas"),
        ("ADMINS", "telgram:42", "did you mean telegram"),
        ("WEB__PORT", "eighty", "integer"),
        ("LIMITS__DAILY_TOKENS", "-1", "greater than or equal to 0"),
        ("DATA_DIR", "/dev/null", "it is a file"),
        ("MODEL", "gpt", "GREENROOM_MODEL__NAME"),
        ("WEB__COLOUR", "green", "GREENROOM_WEB__HOST"),
        ("ADMIN", "telegram:42", "Did you mean GREENROOM_ADMINS?"),
        ("MODLE__NAME", "gpt", "Did you mean GREENROOM_MODEL__NAME?"),
        ("MODEL__APIKEY", TOKEN, "Did you mean GREENROOM_MODEL__API_KEY?"),
        ("TELEGRAM_TOKEN", TOKEN, "Did you mean GREENROOM_TELEGRAM__TOKEN?"),
        ("TELEGRAM_BOT_TOKEN", TOKEN, "Did you mean GREENROOM_TELEGRAM__TOKEN?"),
        ("TELGRAM__TOKEN", TOKEN, "Did you mean GREENROOM_TELEGRAM__TOKEN?"),
        ("TELEGRAM__TOKEN", "a-secret-token", "@BotFather"),
        ("ROLES__CHAT", "opnai/gpt", "did you mean openai?"),
        ("ROLES__CHAT", f"groq,{TOKEN}", "model 2 must be"),
        ("ROLES__CHAT", ",", "at least 1"),
        ("ROLES__VISOIN", "openai", "did you mean the role vision?"),
        ("ROLES__EMBEDDING", "openai", "needs a name"),
        ("ROLE__CHAT", "openai", "Did you mean GREENROOM_ROLES__CHAT?"),
        ("ROLES", "openai", "GREENROOM_ROLES__<NAME>"),
        ("MODELS__FAST", "groq", "GREENROOM_MODELS__<NAME>__<SETTING>"),
        ("MODELS__FAST__NAME", "llama", "its provider or its base_url"),
        ("MODELS__FAST__APIKEY", TOKEN, "Did you mean GREENROOM_MODELS__FAST__API_KEY?"),
        ("MODELS__FAST__BASE_URL", "http://me:a-secret-token@host/v1", "no password"),
        ("MODEL__INPUT_PRICE", "1", "both input_price and output_price"),
        ("PROVIDER_KEYS__GROK", TOKEN, "groq"),
        ("BUDGETS__ALL__DAILY_USD", "5", "total, personas, schedules"),
        ("BUDGETS__TOTAL__DAILY_USD", "nan", "greater than or equal to 0"),
        ("BUDGET__TOTAL__DAILY_USD", "5", "Did you mean GREENROOM_BUDGETS__TOTAL__DAILY_USD?"),
        ("DATABASE_URL", "user:a-secret-token@db", "as a URL"),
        ("MODEL__BASE_URL", "http://me:a-secret-token@host/v1", "no password"),
    ],
)
def test_a_wrong_setting_is_named_with_its_fix(name, value, advice):
    line = refusal(**{name: value})
    assert line.startswith(f"GREENROOM_{name}")
    assert advice in line
    assert "a-secret-token" not in line


def test_a_wrong_setting_names_its_file(toml, dotenv):
    toml.write_text('[limits]\nsteps = "many"')
    assert refusal().startswith(f"GREENROOM_LIMITS__STEPS (limits.steps in {toml}): ")
    dotenv.write_text("GREENROOM_LIMITS__STEPS=0")
    assert refusal().startswith(f"GREENROOM_LIMITS__STEPS (in {dotenv}): ")


def test_a_top_level_name_below_a_toml_section_is_recognised(toml):
    toml.write_text('[model]\nname = "m"\nadmins = ["telegram:42"]')
    assert refusal().endswith("Did you mean GREENROOM_ADMINS?")


def test_broken_toml_names_the_line_and_not_its_text(toml):
    toml.write_text(f"[telegram]\ntoken = {TOKEN}\n")
    line = refusal()
    assert str(toml) in line and "line 2" in line and TOKEN not in line


@pytest.mark.parametrize(
    "broken",
    [
        f'GREENROOM_TELEGRAM__TOKEN="{TOKEN}',
        f"GREENROOM_TELEGRAM__TOKEN: {TOKEN}",
        f"GREENROOM_TELEGRAM__TOKEN:{TOKEN}",
        f"GREENROOM_TELEGRAM__TOKEN {TOKEN}",
    ],
)
def test_a_broken_dotenv_line_is_named_and_not_quoted(dotenv, broken):
    dotenv.write_text(f"A=1\n\n{broken}\n")
    line = refusal()
    assert line.startswith(f"{dotenv}, line 3: write GREENROOM_TELEGRAM__TOKEN=value")
    assert TOKEN not in line


def test_utf16_is_named(dotenv):
    dotenv.write_text("GREENROOM_ACCESS=open", encoding="utf-16")
    assert "save it again as UTF-8" in refusal()


def test_names_that_are_not_meant_for_us_only_warn(caplog):
    foreign = {
        "PORT": "tcp://10.0.0.1:8700",
        "WEB_PORT": "tcp://10.0.0.1:8700",
        "WEB_SERVICE_HOST": "10.0.0.1",
        "WEB_PORT_8700_TCP_PORT": "8700",
        "MATRIX__TOKEN": TOKEN,
    }
    assert load(**foreign).web.port == 0
    assert {message.split()[0] for message in caplog.messages} == {
        f"GREENROOM_{name}" for name in foreign
    }
    assert TOKEN not in caplog.text


def test_a_channel_without_its_credentials_is_off_and_says_so(caplog, refusing_url):
    assert "telegram" not in load(TELEGRAM__API_URL=refusing_url).channels
    assert caplog.messages == ["GREENROOM_TELEGRAM__TOKEN is not set, so telegram is off"]
    assert load(TELEGRAM__TOKEN=TOKEN).channels["telegram"].settings.api_url == refusing_url


def test_an_adapter_that_is_not_configured_is_not_imported():
    program = (
        "import sys, bot.settings; bot.settings.load_settings();"
        "sys.exit('adapters.telegram' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_provider_keys_in_dotenv_reach_the_environment_and_nothing_else_does(dotenv):
    os.environ["GROQ_API_KEY"] = "from-the-shell"
    dotenv.write_text("OPENAI_API_KEY=sk-1\nGROQ_API_KEY=sk-2\nLD_AUDIT=x.so\nUNRELATED\n")
    load()
    assert (os.environ["OPENAI_API_KEY"], os.environ["GROQ_API_KEY"]) == ("sk-1", "from-the-shell")
    assert "LD_AUDIT" not in os.environ


def test_a_virtualenv_called_dotenv_is_no_settings_file(dotenv):
    dotenv.mkdir()
    assert load().access == "invite"


def test_secrets_are_listed_and_never_shown():
    settings = load(
        TELEGRAM__TOKEN=TOKEN,
        TELEGRAM__API_URL="http://me:p%40ss@127.0.0.1:1",
        MODEL__API_KEY="sk-model",
        DATABASE_URL="postgresql://me:dbpass@db/x",
        ADMINS="telegram:2,telegram:1",
    )
    assert {TOKEN, "p%40ss", "p@ss", "sk-model", "dbpass"} <= set(settings.secrets())
    shown = dict(settings.shown())
    assert shown["GREENROOM_TELEGRAM__TOKEN"] == "(hidden)"
    assert shown["GREENROOM_TELEGRAM__API_URL"] == "http://me:(hidden)@127.0.0.1:1"
    assert shown["GREENROOM_ADMINS"] == "telegram:1,telegram:2"
    assert not [secret for secret in settings.secrets() if secret in str(shown)]


def test_models_roles_and_budgets_merge_from_toml_and_the_environment(toml):
    toml.write_text(
        '[model]\nprovider = "openai"\napi_key = "sk-first"\ninput_price = 1\noutput_price = 2\n'
        '[models.Fast]\nprovider = "groq"\nname = "old"\n[provider_keys]\ngroq = "gsk-saved"\n'
        '[roles]\nchat = ["fast", "OpenAI/GPT-x"]\n[budgets.total]\ndaily_usd = 5'
    )
    settings = load(
        MODELS__FAST__NAME="new", ROLES__CODE="groq/a/b, default", BUDGETS__TOTAL__MONTHLY_USD="$50"
    )

    assert settings.chains == {
        "chat": ("default", "fast", "openai/GPT-x"),
        "code": ("groq/a/b", "default"),
    }
    models = map(settings.model_called, ("fast", "openai/GPT-x", "groq/a/b", "gemini"))
    assert [(m.provider, m.name, m.api_key.get_secret_value(), m.input_price) for m in models] == [
        ("groq", "new", "gsk-saved", None),
        ("openai", "GPT-x", "sk-first", None),
        ("groq", "a/b", "gsk-saved", None),
        ("gemini", "", "", None),
    ]
    assert (settings.budgets["total"].daily_usd, settings.budgets["total"].monthly_usd) == (5, 50)
    assert {"sk-first", "gsk-saved"} <= set(settings.secrets())
    shown = dict(settings.shown())
    assert shown["GREENROOM_ROLES__CODE"] == "groq/a/b,default"
    assert shown["GREENROOM_PROVIDER_KEYS__GROQ"] == "(hidden)" and "gsk-" not in str(shown)


def test_a_providers_key_goes_to_no_other_server():
    settings = load(
        PROVIDER_KEYS__GROQ="gsk-saved",
        MODEL__PROVIDER="groq",
        MODELS__PROXY__PROVIDER="groq",
        MODELS__PROXY__BASE_URL="http://127.0.0.1:1/v1",
    )
    assert settings.model.api_key and not settings.model_called("proxy/any").api_key


def test_files_read_the_same_however_they_were_saved(toml, dotenv):
    pick = random.Random(1).choice
    for _ in range(40):
        mark, end, pad = pick(["", "\ufeff"]), pick(["\n", "\r\n"]), pick(["", " ", "\t"])
        quoted = pick(["{}", '"{}"', "'{}'", "“{}”", '" {} "']).format(TOKEN)
        line = f"{pick(['', 'export '])}GREENROOM_TELEGRAM__TOKEN{pad}={pad}{quoted}{pad}"
        dotenv.write_bytes(f"{mark}{line}{pick(['', ' # bot'])}{end}".encode())
        toml.write_bytes(f'{mark}{pad}access = "{pad}Open"{end}'.encode())
        settings = load()
        assert settings.channels["telegram"].settings.token.get_secret_value() == TOKEN
        assert settings.access == "open"


def test_saving_keeps_other_settings_and_comments(toml):
    toml.write_text('# mine\n[model] # here\nname = "old"\napi_key = "k"\nidle_seconds = 5 # why\n')
    save_section(toml, "model", {"name": 'a "new" one', "api_key": None})
    save_section(toml, "telegram", {"token": TOKEN})
    assert toml.read_text() == (
        '# mine\n[model] # here\nname = "a \\"new\\" one"\nidle_seconds = 5 # why\n'
        f'\n[telegram]\ntoken = "{TOKEN}"\n'
    )
    assert stat.S_IMODE(toml.stat().st_mode) == 0o600


def test_saving_follows_an_inline_table(toml):
    toml.write_text('model = {name = "old", idle_seconds = 5}\n')
    save_section(toml, "model", {"name": "new"})
    assert tomllib.loads(toml.read_text()) == {"model": {"name": "new", "idle_seconds": 5}}


def test_the_manual_lists_todays_settings():
    page = (Path(__file__).parents[1] / "docs/settings.md").read_text(encoding="utf-8")
    assert "GREENROOM_TELEGRAM__TOKEN` |" in page
    assert page == with_current_table(page), (
        "run: python -m bot.settings.reference docs/settings.md"
    )
