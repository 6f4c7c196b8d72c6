import logging
import socket
import traceback

import pytest
from pydantic import ValidationError

from adapters.telegram import TelegramChannel
from bot.channel import ChannelError, CommandHelp, Outgoing, Refused
from tests.fakes.host import until

SECRET_HEADER = "X-Telegram-Bot-Api-Secret-Token"


def calls_of(telegram, method):
    return [params for name, params in telegram.requests if name == method]


async def test_a_message_is_acknowledged_only_after_its_commit(telegram, host, running):
    host.committing.clear()
    telegram.send_user_message(7, "hello")
    await until(lambda: host.offered)
    assert len(telegram.unconfirmed) == 1

    host.committing.set()
    await until(lambda: not telegram.unconfirmed)
    assert [message.text for message in host.accepted] == ["hello"]


async def test_a_failed_commit_leaves_the_message_with_telegram(telegram, host, channel, run):
    host.accept_error = OSError("disk full")
    telegram.send_user_message(7, "sent while the bot was down")
    with pytest.raises(OSError, match="disk full"):
        await run(channel)

    host.accept_error = None
    run(channel)
    message = await host.next_message()
    assert (message.text, message.key) == ("sent while the bot was down", "1234567890:1")
    assert telegram.dropped == 0


async def test_no_high_water_mark_outlives_its_batch(telegram, host, new_channel, run):
    telegram.push_update({"update_id": 9000, "poll": {}})
    run(new_channel(poll_seconds=1))
    await until(lambda: len(calls_of(telegram, "getupdates")) >= 3)
    polls = calls_of(telegram, "getupdates")
    assert [poll.get("offset") for poll in polls[:3]] == [None, 9001, None]
    assert all(poll["allowed_updates"] == ["message", "callback_query"] for poll in polls)


async def test_unreadable_updates_do_not_block_the_rest(telegram, host, channel, run):
    telegram.push_update({"message": {"text": 5}})
    telegram.push_update({"message": "nonsense"})
    telegram.send_user_message(7, "", poll={"no": "question"})
    telegram.send_user_message(7, "half \ud83d a pair")
    telegram.send_user_message(7, "fine")
    run(channel)
    await until(lambda: not telegram.unconfirmed)
    assert [message.text for message in host.accepted] == ["half ? a pair", "fine"]


@pytest.mark.parametrize("fault", ["stall_next", "drop_next"])
async def test_a_broken_poll_is_shown_and_mended(telegram, host, new_channel, run, fault):
    getattr(telegram, fault)("getUpdates")
    run(new_channel(timeout=0.5))
    telegram.send_user_message(7, "anyone there?")
    await host.next_message()
    await host.healthy()
    assert "Check the network" in host.reports[0][0]


async def test_a_second_poller_is_reported(telegram, host, running):
    await until(lambda: telegram.calls["getupdates"] == 2)
    await host.http.get(f"{telegram.url}/bot{telegram.token}/getUpdates")
    await until(lambda: any("Another program" in (problem or "") for problem, _ in host.reports))


async def test_a_leftover_webhook_goes_and_its_backlog_stays(
    telegram, host, channel, run, refusing_url
):
    await host.http.post(
        f"{telegram.url}/bot{telegram.token}/setWebhook", json={"url": refusing_url}
    )
    telegram.send_user_message(7, "waiting")
    run(channel)
    assert (await host.next_message()).text == "waiting"


async def test_a_wrong_token_names_the_fix(host, settings, new_channel, run):
    run(new_channel(token="1:wrong"))
    assert "@BotFather" in await host.next_problem()
    with pytest.raises(Refused, match="rejected the token"):
        await TelegramChannel.check(settings(token="1:wrong"), host.http)


async def test_check_explains_privacy_mode_and_disturbs_nothing(telegram, host, settings):
    assert "/setprivacy" in await TelegramChannel.check(settings(), host.http)
    telegram.privacy_mode = False
    assert await TelegramChannel.check(settings(), host.http) == "@rig_bot"
    assert set(telegram.calls) == {"getme"}


async def test_the_note_explains_privacy_mode(host, running):
    assert "/setprivacy" in host.reports[-1][1]


async def test_the_token_is_in_no_error_or_log(telegram, host, new_channel, refusing_url, caplog):
    caplog.set_level(logging.DEBUG)
    await host.start()  # a web server that is no Bot API
    telegram.fail_next("sendMessage", 502, f"No route to /bot{telegram.token}/sendMessage")
    for api_url in (telegram.url, refusing_url, host.url):
        with pytest.raises(ChannelError) as caught:
            await new_channel(api_url=api_url).send(Outgoing("7", "hi"))
        shown = "".join(traceback.format_exception(caught.value)) + caplog.text
        assert telegram.token.partition(":")[2] not in shown


async def test_the_menu_lists_what_everyone_can_use(telegram, host, channel, run):
    host.commands += [CommandHelp("config", "Settings", True), CommandHelp("bad-name", "No")]
    run(channel)
    (menu,) = await until(lambda: calls_of(telegram, "setmycommands"))
    assert menu["commands"] == [{"command": "help", "description": "List the commands"}]


async def test_a_stalled_menu_delays_no_message(telegram, host, new_channel, run):
    telegram.stall_next("setMyCommands")
    telegram.send_user_message(7, "hello")
    run(new_channel(timeout=100))
    assert (await host.next_message()).text == "hello"


@pytest.fixture
async def webhook(telegram, host, new_channel, run):
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        channel = new_channel(webhook_url=f"http://127.0.0.1:{port}", poll_seconds=1)
        await host.start(port)
    run(channel)
    await host.healthy()
    return telegram.webhook


async def test_a_webhook_answers_200_only_after_the_commit(telegram, host, webhook):
    host.accept_error = OSError("disk full")
    telegram.send_user_message(7, "hello")
    assert "cannot deliver to the webhook" in await host.next_problem()
    assert set(telegram.webhook_statuses) == {500}

    host.accept_error = None
    assert (await host.next_message()).text == "hello"
    await host.healthy()
    assert not telegram.calls["getupdates"]


async def test_a_webhook_takes_updates_from_telegram_alone(telegram, host, webhook):
    for headers in ({}, {SECRET_HEADER: "guess"}, {SECRET_HEADER: "é"}):
        response = await host.http.post(webhook["url"], json={"update_id": 1}, headers=headers)
        assert response.status == 403
    headers = {SECRET_HEADER: webhook["secret_token"]}
    assert (await host.http.post(webhook["url"], data="{", headers=headers)).status == 400

    telegram.push_update({"message": "nonsense"})
    telegram.send_user_message(7, "fine")
    assert (await host.next_message()).text == "fine"


async def test_a_removed_webhook_is_set_again(telegram, host, webhook):
    await host.http.post(f"{telegram.url}/bot{telegram.token}/deleteWebhook")
    telegram.send_user_message(7, "hello")
    assert (await host.next_message()).text == "hello"


def test_settings_forgive_stray_spaces():
    settings = TelegramChannel.Settings(token=" 12:a-B_c\n", api_url=" http://localhost:81/ ")
    assert settings.token.get_secret_value() == "12:a-B_c"
    assert settings.api_url == "http://localhost:81"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("token", "hunter2"),
        ("api_url", "localhost"),
        ("webhook_url", "http://bot.example"),
        ("sends_per_second", -1),
        ("streaming", "yes"),
        ("tokn", "hunter2"),
    ],
)
def test_a_wrong_setting_is_named_and_not_echoed(name, value):
    with pytest.raises(ValidationError, match=name) as caught:
        TelegramChannel.Settings(**{"token": "1:hunter2", name: value})
    assert "hunter2" not in str(caught.value)
