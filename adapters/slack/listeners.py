"""The Bolt app. Its answer, which is the acknowledgement, waits for the commit."""

import os
import re

from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult

from adapters.slack.api import Json, library_log
from adapters.slack.reading import Reader

_ANY = re.compile("")


def build_app(reader: Reader, signing_secret: str) -> AsyncApp:
    app = _new_app(signing_secret)

    # Slack sends again whatever has no listener, so these take everything.
    @app.event(_ANY)
    async def on_event(event: Json) -> None:
        if event["type"] in ("message", "app_mention"):
            await reader.message(event["channel"], event)

    @app.action(_ANY)
    async def on_press(ack: AsyncAck, body: Json) -> None:
        await reader.press(body)
        await ack()

    @app.command(_ANY)
    async def on_command(ack: AsyncAck, body: Json) -> None:
        await ack(await reader.command(body))

    return app


def _new_app(signing_secret: str) -> AsyncApp:
    # Bolt's own check calls Slack on the first event, and drops the event if that fails.
    authorized = AuthorizeResult(enterprise_id=None, team_id=None)

    async def authorize() -> AuthorizeResult:
        return authorized

    # Variables meant for another program would switch Bolt to OAuth.
    foreign = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("SLACK_")}
    try:
        return AsyncApp(
            name="greenroom",
            logger=library_log(),
            authorize=authorize,
            process_before_response=True,
            signing_secret=signing_secret,
            request_verification_enabled=bool(signing_secret),
            ssl_check_enabled=bool(signing_secret),
            url_verification_enabled=bool(signing_secret),
            ignoring_self_events_enabled=False,
            attaching_function_token_enabled=False,
        )
    finally:
        os.environ.update(foreign)
