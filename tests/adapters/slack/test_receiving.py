"""Losing nothing: acknowledgements, outages, backfill, HTTP and credentials."""

import json
import logging
from pathlib import Path

import pytest
import yaml
from pydantic import ValidationError

from adapters.slack import SlackChannel
from adapters.slack.channel import SCOPES
from bot.channel import Button, Outgoing, Refused, TryAgain
from tests.fakes.host import until
from tests.fakes.slack import GENERAL
from tests.fakes.slack_events import SIGNING_SECRET, signed

MANIFEST = Path(__file__).parents[3] / "deploy" / "slack-manifest.yml"


@pytest.fixture
async def over_http(adapter, slack, host):
    channel = adapter.launch(app_token=None, signing_secret=SIGNING_SECRET)
    await host.start()
    slack.events.request_url = f"{host.url}/slack/events"
    await until(lambda: host.cursor_writes == 2)
    return channel


@pytest.fixture(params=["running", "over_http"])
def either_way(request):
    return request.getfixturevalue(request.param)


async def test_nothing_is_acknowledged_before_its_commit(either_way, ana, host, slack):
    await either_way.send(Outgoing(ana.id, "May I?", buttons=(Button("Approve", "a"),)))
    host.committing.clear()
    offered = host.offered
    waiting = [
        *ana.says("hi").deliveries,
        ana.presses("Approve", *slack.messages()),
        ana.runs("new"),
    ]
    await until(lambda: host.offered >= offered + 3)
    ignored = ana.says("chatter", GENERAL)
    await until(lambda: ignored.acknowledged)
    assert not any(delivery.acknowledged for delivery in waiting)
    host.committing.set()
    await until(lambda: all(delivery.acknowledged for delivery in waiting))
    assert {message.text for message in host.accepted} == {"hi", "", "/new"}


async def test_a_retry_after_a_failed_commit_is_processed(either_way, ana, host, slack):
    host.accept_error, offered = OSError("disk full"), host.offered
    said = ana.says("hello")
    await until(lambda: host.offered > offered)
    assert not said.acknowledged
    host.accept_error = None
    slack.redeliver(said)
    await until(lambda: said.acknowledged)
    assert host.accepted[0].text == "hello"


@pytest.mark.parametrize("fault", ["drop_connection", "stall", "ask_to_reconnect"])
async def test_it_reconnects_and_fetches_what_it_missed(adapter, ana, slack, host, fault):
    slack.events.retry_after = ()
    await adapter.start(timeout=0.7)
    getattr(slack.events, fault)()
    ana.says("anyone there?")
    await until(lambda: adapter.heard == ["anyone there?"] and slack.events.connections > 1)
    await host.healthy()


async def test_backfill_covers_every_kind_of_place(adapter, ana, ben, slack):
    ana.says("before the first start")
    old = ben.mentions("also before it").ts
    await adapter.start()
    followed = ana.mentions("plan").ts
    await until(lambda: adapter.heard)
    await adapter.stop()

    top = ana.says("direct").ts
    ana.says("direct, in a thread", thread=top)
    ben.says("first words")
    ben.mentions("in an old thread", thread=old)
    ana.says("follow-up", GENERAL, followed)
    ben.mentions("under a lot of chatter")
    for _ in range(450):
        ben.says("chatter", GENERAL)
    slack.rate_limit("conversations.history", 0)
    await adapter.start()

    assert sorted(adapter.heard) == [
        *("direct", "direct, in a thread", "first words", "follow-up", "in an old thread"),
        *("plan", "under a lot of chatter"),
    ]
    assert {m.thread for m in adapter.host.accepted if m.text == "direct"} == {""}


async def test_a_live_event_does_not_move_the_cursor_past_a_gap(adapter, ana, slack, host):
    await adapter.start()
    await adapter.stop()
    host.state["cursor:UBOT"] = "1000000000000000"
    ana.says("missed long ago", ts="1500000000.000001")
    slack.fail("conversations.history", "internal_error")
    adapter.launch()
    await until(lambda: host.reports and "cannot be fetched" in host.reports[-1][1])
    ana.says("live")
    await until(lambda: adapter.heard == ["live"])
    await adapter.stop()

    await adapter.start()
    assert adapter.heard == ["live", "missed long ago"]
    await adapter.stop()
    host.accepted.clear()
    await adapter.start()
    assert "missed long ago" not in adapter.heard


async def test_http_takes_only_fresh_signed_requests(over_http, host, slack):
    async def post(body, headers):
        headers = {"Content-Type": "application/json", **headers}
        async with host.http.post(slack.events.request_url, data=body, headers=headers) as answer:
            return answer.status, await answer.text()

    challenge = json.dumps({"type": "url_verification", "challenge": "abc"})
    assert await post(challenge, signed(challenge)) == (200, '{"challenge": "abc"}')
    event = {"type": "message", "channel": "DANA", "user": "UANA", "ts": "1.000001", "text": "hi"}
    body = json.dumps({"type": "event_callback", "event": event})
    for headers in ({}, signed(body, "wrong"), signed(body, age=600), signed(body + " ")):
        assert (await post(body, headers))[0] == 401
    for rubbish in ("{", "[1]", b"\xff", '{"event": 1}'):
        assert (await post(rubbish, {}))[0] in (400, 401)
    assert not host.accepted


async def test_another_programs_variables_change_nothing(adapter, ana, host, monkeypatch):
    for name in ("CLIENT_ID", "CLIENT_SECRET", "BOT_TOKEN"):
        monkeypatch.setenv(f"SLACK_{name}", "theirs")
    await adapter.start()
    ana.says("hello")
    assert (await host.next_message()).text == "hello"


async def test_a_wrong_app_token_is_reported_until_it_works(adapter, slack, host):
    right, slack.app_token = slack.app_token, "xapp-other"
    adapter.launch()
    assert "GREENROOM_SLACK__APP_TOKEN" in await host.next_problem()
    slack.app_token = right
    await host.healthy()


async def test_a_revoked_bot_token_makes_sends_wait(adapter, ana, slack, host, caplog):
    caplog.set_level(logging.DEBUG, "slack_sdk")
    caplog.set_level(logging.DEBUG, "slack_bolt")
    channel = await adapter.start()
    right, slack.bot_token = slack.bot_token, "xoxb-other"
    with pytest.raises(TryAgain, match="GREENROOM_SLACK__BOT_TOKEN") as error:
        await channel.send(Outgoing(ana.id, "hello"))
    assert await host.next_problem() == str(error.value)
    slack.bot_token = right
    await channel.send(Outgoing(ana.id, "hello"))
    assert host.reports[-1] == (None, "@greenroom in Acme.")
    assert "Secret" not in caplog.text + str(host.reports) and "ticket" not in caplog.text


async def test_check_proves_both_tokens_and_names_missing_scopes(adapter, slack, host):
    async def check(**changes):
        return await SlackChannel.check(adapter.settings(**changes), host.http)

    assert await check() == "@greenroom in Acme."
    assert slack.events.connections == 0
    with pytest.raises(Refused, match="bot token"):
        await check(bot_token="xoxb-wrong")
    with pytest.raises(Refused, match="app token"):
        await check(app_token="xapp-wrong")
    slack.scopes -= {"files:read", "users:read"}
    assert "lacks files:read, users:read" in await check()
    slack.scopes.remove("chat:write")
    with pytest.raises(Refused, match="lacks chat:write"):
        await check()


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"bot_token": "xapp-1-Secret"}, "starts with xoxb-"),
        ({"app_token": "xoxb-1-Secret"}, "starts with xapp-"),
        ({"app_token": " "}, "set app_token"),
        ({"command": "/status"}, "Slack's own"),
        ({"command": "two words"}, "one word"),
    ],
)
async def test_bad_settings_say_what_to_do(adapter, changes, advice):
    with pytest.raises(ValidationError, match=advice) as error:
        adapter.settings(**changes)
    assert "Secret" not in str(error.value)


async def test_the_manifest_matches_the_adapter(adapter):
    manifest = yaml.safe_load(MANIFEST.read_text())
    (slash,) = manifest["features"]["slash_commands"]
    # The setting refuses Slack's reserved names, one of which spoils a whole manifest.
    assert adapter.settings(command=slash["command"]).command == adapter.settings().command
    assert set(manifest["oauth_config"]["scopes"]["bot"]) == SCOPES


async def test_bare_answers_to_look_ups_lose_no_message(adapter, ana, ben, slack, host):
    slack.answer("auth.test", user_id="UBOT")
    for method in ("users.conversations", "users.info", "conversations.replies"):
        slack.answer(method)
    slack.events.retry_after = ()
    await adapter.start()
    ana.mentions("why?", thread=ben.says("The build is red", GENERAL).ts)
    assert (await host.next_message()).text == "why?"
