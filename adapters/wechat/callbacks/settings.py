"""The settings that both kinds of account have."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr, field_validator

from bot.channel.network import whole_address


def _server(text: str) -> str:
    return whole_address(text).rstrip("/").removesuffix("/cgi-bin")


ApiUrl = Annotated[str, AfterValidator(_server)]


class CallbackSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True, str_strip_whitespace=True)

    secret: SecretStr
    token: SecretStr = Field(
        description="The Token that you chose beside the callback URL in the console"
    )
    aes_key: SecretStr = Field(description="The EncodingAESKey beside that Token")
    api_url: ApiUrl
    sends_per_second: int = Field(
        default=20, ge=0, description="Messages a second over all chats; 0 turns all pacing off"
    )
    timeout: float = Field(
        default=15, gt=0, allow_inf_nan=False, description="Seconds to wait for the API's answer"
    )

    @field_validator("secret", "token")
    @classmethod
    def _check_word(cls, secret: SecretStr) -> SecretStr:
        if not re.fullmatch("[!-~]+", secret.get_secret_value()):
            raise ValueError("copy it again from the console; it has only letters and digits")
        return secret

    @field_validator("aes_key")
    @classmethod
    def _check_aes_key(cls, key: SecretStr) -> SecretStr:
        if not re.fullmatch("[A-Za-z0-9+/]{43}", key.get_secret_value()):
            raise ValueError("copy the whole EncodingAESKey; it has 43 letters and digits")
        return key
