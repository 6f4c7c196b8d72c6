"""The `telegram` section of the settings."""

import re
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, SecretStr, field_validator, model_validator
from yarl import URL

from bot.channel.network import whole_address

PUBLIC_API = "https://api.telegram.org"


class TelegramSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    token: SecretStr = Field(description="The bot's token, from @BotFather")
    api_url: str = Field(default=PUBLIC_API, description="The Bot API server, for files too")
    sends_per_second: int = Field(
        default=30, ge=0, description="Messages a second over all chats; 0 turns all pacing off"
    )
    webhook_url: str = Field(
        default="",
        description="A public HTTPS address of the bot's web server; unset means long polling",
    )
    streaming: Literal["edit", "draft", "off"] = Field(
        default="edit", description="How a reply is shown while it is being written"
    )
    poll_seconds: int = Field(
        default=25, ge=1, le=50, description="Length of a long poll, or time between webhook checks"
    )
    timeout: float = Field(
        default=15, gt=0, allow_inf_nan=False, description="Seconds to wait for Telegram's answer"
    )

    @field_validator("token")
    @classmethod
    def _check_token(cls, token: SecretStr) -> SecretStr:
        text = token.get_secret_value().strip()
        if not re.fullmatch(r"\d+:[\w-]+", text, re.ASCII):
            raise ValueError("copy the whole token from @BotFather; it looks like 123456:AbC-dEf")
        return SecretStr(text)

    @field_validator("api_url", "webhook_url")
    @classmethod
    def _check_url(cls, text: str) -> str:
        return text.strip() and whole_address(text)

    @field_validator("api_url")
    @classmethod
    def _trim_api_url(cls, text: str) -> str:
        return text.rstrip("/") or PUBLIC_API

    @model_validator(mode="after")
    def _check_webhook_scheme(self) -> Self:
        if self.api_url == PUBLIC_API and URL(self.webhook_url).scheme == "http":
            raise ValueError("webhook_url must start with https://, as Telegram calls no other")
        return self
