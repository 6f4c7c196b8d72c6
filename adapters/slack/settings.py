"""The `slack` section of the settings."""

import re
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, SecretStr, field_validator, model_validator

from bot.channel.network import whole_address

PUBLIC_API = "https://slack.com/api/"
_BUILT_IN_COMMANDS = re.compile(
    "away|collapse|dnd|expand|feed|invite|join|leave|me|msg|mute|open|remind|search|shortcuts"
    "|shrug|status|topic|who"
)


class SlackSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    bot_token: SecretStr = Field(
        description="The Bot User OAuth Token (xoxb-...), from the app's Install App page"
    )
    app_token: SecretStr | None = Field(
        default=None,
        description="An app-level token (xapp-...) with connections:write, from Basic Information",
        json_schema_extra={"ask": True},
    )
    signing_secret: SecretStr | None = Field(
        default=None, description="To receive over HTTP at /slack/events, without an app token"
    )
    api_url: str = Field(default=PUBLIC_API, description="The Web API's address")
    command: str = Field(
        default="/greenroom", description="The app's one slash command, as in its manifest"
    )
    sends_per_second: int = Field(
        default=5, ge=0, description="Messages a second over all chats; 0 turns all pacing off"
    )
    streaming: Literal["edit", "off"] = Field(
        default="edit", description="How a reply is shown while it is being written"
    )
    timeout: float = Field(
        default=15, gt=0, allow_inf_nan=False, description="Seconds to wait for Slack's answer"
    )

    @field_validator("bot_token")
    @classmethod
    def _check_bot_token(cls, token: SecretStr) -> SecretStr:
        return _token(token, "xoxb-", "the Bot User OAuth Token from the app's Install App page")

    @field_validator("app_token")
    @classmethod
    def _check_app_token(cls, token: SecretStr | None) -> SecretStr | None:
        token = _trimmed(token)
        return token and _token(token, "xapp-", "an app-level token from Basic Information")

    @field_validator("signing_secret")
    @classmethod
    def _trim_signing_secret(cls, secret: SecretStr | None) -> SecretStr | None:
        return _trimmed(secret)

    @field_validator("api_url")
    @classmethod
    def _check_api_url(cls, text: str) -> str:
        return whole_address(text.strip() or PUBLIC_API).rstrip("/") + "/"

    @field_validator("command")
    @classmethod
    def _check_command(cls, text: str) -> str:
        name = text.strip().removeprefix("/").lower()
        if not re.fullmatch(r"[\w-]{1,31}", name):
            raise ValueError("give one word of up to 31 letters, such as /greenroom")
        if _BUILT_IN_COMMANDS.fullmatch(name):
            raise ValueError(f"/{name} is one of Slack's own commands; choose another name")
        return f"/{name}"

    @model_validator(mode="after")
    def _check_way_to_receive(self) -> Self:
        if not self.app_token and not self.signing_secret:
            raise ValueError("set app_token for Socket Mode, or signing_secret to receive by HTTP")
        return self


def _trimmed(secret: SecretStr | None) -> SecretStr | None:
    text = secret.get_secret_value().strip() if secret else ""
    return SecretStr(text) if text else None


def _token(token: SecretStr, prefix: str, source: str) -> SecretStr:
    text = token.get_secret_value().strip()
    if not re.fullmatch(rf"{prefix}[\w-]+", text, re.ASCII):
        raise ValueError(f"copy {source}; it starts with {prefix}")
    return SecretStr(text)
