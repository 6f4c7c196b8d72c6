"""The settings of one model."""

import re
from typing import Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, SecretStr, field_validator

from bot.models.providers import PROVIDERS, CapField, Format


class ModelSettings(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        hide_input_in_errors=True,
        str_strip_whitespace=True,
        coerce_numbers_to_str=True,
        defer_build=True,  # the service only checks it as a part of all the settings
    )

    provider: str = Field(default="", description=f"One of: {', '.join(PROVIDERS)}.")
    base_url: str = Field(default="", description="The server's address, usually ending in /v1.")
    name: str = Field(
        default="", description="The model. Unset: the provider's default, or the server's first."
    )
    api_key: SecretStr = Field(
        default=SecretStr(""), description="Unset: the provider's usual variable is read."
    )
    format: Format | None = Field(
        default=None, description="The API it speaks. Unset: the provider's own, or chat."
    )
    tools: Literal["native", "text"] = Field(
        default="native", description="With text, tools are called through tags in the reply."
    )
    vision: bool | None = Field(
        default=None, description="Whether it takes pictures. Unset: judged by its name."
    )
    context_tokens: int | None = Field(
        default=None, gt=0, description="How much it can read. Unset: the provider's usual size."
    )
    max_output_tokens: int | None = Field(
        default=None, gt=0, description="The longest reply, reasoning included."
    )
    cap_field: CapField | None = Field(
        default=None, description="The request field for that limit. Unset: the provider's own."
    )
    reasoning_effort: str = Field(
        default="", description="Passed to the model as it is, such as none, low or high."
    )
    idle_seconds: float = Field(
        default=300, gt=0, le=86400, description="How long a model may send nothing."
    )
    region: str = Field(
        default="",
        pattern=r"^[a-z0-9-]*$",
        description="For Bedrock. Unset: AWS_REGION, the AWS profile's, or us-east-1.",
    )
    login_url: str = Field(
        default="https://auth.openai.com", description="Where `greenroom login openai` signs in."
    )

    @field_validator("provider")
    @classmethod
    def _known_provider(cls, provider: str) -> str:
        if provider and provider.lower() not in PROVIDERS:
            raise ValueError(f"must be one of {', '.join(PROVIDERS)}; for another, set base_url")
        return provider.lower()

    @field_validator("base_url", "login_url")
    @classmethod
    def _web_address(cls, base_url: str) -> str:
        return web_address(base_url)


def web_address(base_url: str) -> str:
    if not base_url:
        return ""
    url = urlsplit(base_url)
    if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
        raise ValueError("must be an address such as http://localhost:8080/v1")
    if url.username or url.password or url.query or url.fragment:
        raise ValueError("must hold no password or query; a key goes in api_key")
    return re.sub(r"/(chat/completions|responses|messages)$", "", base_url.rstrip("/"))
