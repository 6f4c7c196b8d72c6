import re

import aiohttp
import pytest

from bot.app import running
from bot.errors import DataFolderBusy, StartupError
from bot.settings import load_settings
from tests.room import MODEL_KEY, eventually


@pytest.fixture(autouse=True)
async def started(room):
    await room.start()


async def test_help_and_the_menu_list_the_same_commands(room):
    listed = re.findall(r"^/(\w+)", await room.ben.asks("/help"), re.MULTILINE)
    await eventually(lambda: room.telegram.calls["setmycommands"])

    menu = next(params for method, params in room.telegram.requests if method == "setmycommands")
    assert set(listed) <= {entry["command"] for entry in menu["commands"]}
    assert "undo" in listed and "config" not in listed
    assert "/config" in await room.ana.asks("/help")


async def test_a_mistyped_command_gets_a_hint_and_a_path_is_a_message(room):
    assert await room.ben.asks("/stauts") == "There is no /stauts. Try /status."
    assert "You said" in await room.ben.asks("/etc/hosts is what?")


async def test_new_starts_an_empty_history(room):
    await room.ben.asks("one")
    room.ben.says("/new")
    await room.ben.asks("two", expecting="two")
    await room.settled()
    await room.start()
    await room.ben.asks("three")

    assert [text.splitlines()[-1] for text in room.seen_by_model("user")] == ["two", "three"]


async def test_config_is_for_admins_in_private_and_hides_secrets(room):
    assert "Only an admin" in await room.ben.asks("/config")
    assert "private chat" in await room.ana.in_group().asks("/config")

    config = await room.ana.asks("/config")

    assert "GREENROOM_MODEL__NAME=test-model" in config
    assert MODEL_KEY not in config
    assert room.telegram.token not in config


async def test_status_shows_members_no_addresses(room):
    await room.ben.asks("hello")
    status = await room.ben.asks("/status")

    assert "telegram:2, member" in status
    assert "Model: test-model" in status
    assert "telegram: up" in status
    assert "127.0.0.1" not in status


async def test_only_an_admin_sets_yolo_and_it_is_for_one_session(room):
    assert "Only an admin" in await room.ben.asks("/mode yolo")
    assert "Only an admin" in await room.ben.asks("/mode safe telegram:1")
    assert "The modes are" in await room.ana.asks("/mode reckless")
    assert "Name one person" in await room.ana.asks("/mode yolo telegram:77")

    await room.ana.asks("/mode YOLO telegram:2")
    await room.settled()
    await room.start()

    assert "The mode is yolo" in await room.ben.asks("/mode")
    assert "The mode is default" in await room.ben.in_group().asks("/mode")
    assert "The mode is default" in await room.ana.asks("/mode")


async def test_sh_passes_the_gate_and_asks_no_model(room, any_backend):
    await room.start()
    await room.ben.asks("/mode safe")
    room.ben.says("/sh echo '**hi**'; exit 3")

    await room.ben.presses("Approve", await room.ben.is_asked("exit 3"))

    assert (await room.ben.hears("Exit code")).text == "**hi**\n[Exit code 3]"
    assert room.model.requests == []


async def test_healthz_shows_a_channel_that_is_down(room):
    async def health(**headers):
        async with aiohttp.request("GET", f"{room.app.url}/healthz", headers=headers) as response:
            return response.status, await response.json()

    await room.ben.asks("hello")
    assert await health() == (200, {"ok": True, "channels": {"telegram": "up", "terminal": "up"}})

    await room.start(telegram__token="1:" + "B" * 35, web__admin_token="the-admin-token")
    await eventually(lambda: "token" in room.app.channels["telegram"].problem.lower())

    status, report = await health()
    assert (status, report["channels"]["telegram"]) == (503, "down")
    assert "problems" not in report
    _, report = await health(Authorization="Bearer the-admin-token")
    assert "token" in report["problems"]["telegram"].lower()


async def test_a_second_service_on_the_same_folder_or_port_is_refused(room, tmp_path):
    with pytest.raises(DataFolderBusy):
        await running(load_settings()).__aenter__()

    room.configure(data_dir=tmp_path / "other", web__port=room.app.url.rpartition(":")[2])
    with pytest.raises(StartupError, match="GREENROOM_WEB__PORT"):
        await running(load_settings()).__aenter__()


async def test_a_file_with_the_wrong_command_is_not_dropped_in_silence(room):
    room.ben.sends("a.txt", b"a", "/new look at this")
    await room.ben.hears("/new takes no file")
