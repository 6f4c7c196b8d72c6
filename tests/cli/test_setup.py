"""`greenroom setup`, the first run, and `greenroom doctor`."""

import stat
import tomllib

import pytest

from tests.fakes.telegram import TOKEN, StrictTelegram

KEY = "sk-the-right-key"


@pytest.fixture
def keyed_model(model, monkeypatch):
    """Greenroom has not been told of it."""
    monkeypatch.delenv("GREENROOM_MODEL__BASE_URL")
    model.api_key = KEY
    return model


@pytest.fixture
async def telegram(isolated, monkeypatch):
    server = StrictTelegram()
    await server.start()
    monkeypatch.setenv("GREENROOM_TELEGRAM__API_URL", server.url)
    yield server
    await server.stop()


async def test_setup_checks_what_is_typed_and_keeps_what_is_there(greenroom, keyed_model, telegram):
    file = greenroom.data_dir / "greenroom.toml"
    file.parent.mkdir(parents=True)
    file.write_text('access = "open"  # on purpose\n')
    you = greenroom.open("setup")
    for key in ("sk-the-wrong-key", KEY):
        await you.answers("Provider (", "other")
        await you.answers("Address (", keyed_model.base_url)
        await you.answers("API key (", key)
    await you.answers("Enter for test-model", "")
    await you.answers("Connect which app?", "Telegram")
    await you.answers("(Enter skips)", "1:the-wrong-token")
    await you.shows("rejected the token")
    await you.answers("Save it anyway?", "")
    await you.answers("(Enter skips)", TOKEN)
    await you.answers("Connect which app?", "wechat")
    await you.shows("greenroom wechat login")
    await you.answers("Connect which app?", "")
    assert await you.ended() == 0

    assert tomllib.loads(file.read_text()) == {
        "access": "open",
        "model": {"base_url": keyed_model.base_url, "api_key": KEY, "name": "test-model"},
        "telegram": {"token": TOKEN},
    }
    assert "# on purpose" in file.read_text()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert not [secret for secret in (KEY, TOKEN, "the-wrong") if secret in you.seen]
    assert (await greenroom.run("doctor")).status == 0


async def test_the_first_run_can_skip_every_step_and_the_second_asks_nothing(greenroom):
    you = greenroom.open()
    await you.answers("Provider (", "")
    await you.shows("Connect which app?")
    you.presses("\x04")
    await you.shows("No model is connected")
    await you.answers("Ctrl-D leaves", "/quit")
    assert await you.ended() == 0

    you = greenroom.open()
    await you.shows("Ctrl-D leaves")
    assert "Setting up" not in you.seen


async def test_ctrl_c_leaves_setup_quietly(greenroom):
    you = greenroom.open("setup")
    await you.shows("Provider (")
    you.presses("\x03")
    assert await you.ended() == 130


async def test_a_failed_build_names_the_fix_and_the_chat_works(
    docker_backend, greenroom, model, monkeypatch, refusing_url
):
    monkeypatch.setenv("GREENROOM_SANDBOX__IMAGE", "greenroom-never-built")
    monkeypatch.setenv("GREENROOM_SANDBOX__BASE_IMAGE", f"{refusing_url.split('//')[1]}/missing")
    you = greenroom.open()
    await you.answers("Use it?", "")
    await you.answers("Connect which app?", "")
    await you.answers("Build the Docker image", "")
    await you.shows("GREENROOM_SANDBOX__BASE_IMAGE")
    await you.answers("Ctrl-D leaves", "Hello")
    await you.shows("You said")

    unattended = await greenroom.run("setup")
    assert unattended.status == 1 and "GREENROOM_SANDBOX__BASE_IMAGE" in unattended.out


async def test_without_a_terminal_setup_says_what_to_set(greenroom):
    ended = await greenroom.run("setup")
    assert ended.status == 0
    assert "GREENROOM_MODEL__BASE_URL" in ended.out and "GREENROOM_TELEGRAM__TOKEN" in ended.out


async def test_doctor_passes_beside_a_running_service(any_backend, greenroom, model):
    await greenroom.serve()
    ended = await greenroom.run("doctor")
    assert ended.status == 0
    assert [line.split()[:2] for line in ended.out.splitlines()[2:]] == [
        ["ok", part] for part in ("model", "terminal", "sandbox", "database")
    ]


async def test_doctor_reports_every_fault_with_its_fix(greenroom, telegram, monkeypatch):
    monkeypatch.setenv("GREENROOM_TELEGRAM__TOKEN", "1:the-wrong-token")
    monkeypatch.setenv("GREENROOM_SANDBOX__BACKEND", "docker")
    greenroom.data_dir.mkdir(parents=True)
    (greenroom.data_dir / "greenroom.db").write_text("not a database" * 100)
    ended = await greenroom.run("doctor")
    faults = {fault.split()[0]: fault for fault in ended.out.split("FAIL")[1:]}
    assert ended.status == 1
    assert "greenroom setup" in faults["model"]
    assert "@BotFather" in faults["telegram"]
    assert "DOCKER_HOST" in faults["sandbox"]
    assert "greenroom.db" in faults["database"]
    assert "the-wrong-token" not in ended.out
