"""The `wechat` section of the settings."""

from pydantic import BaseModel, ConfigDict, Field, field_validator

from bot.channel.network import is_within, whole_address


class PersonalSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    api_url: str = Field(default="https://ilinkai.weixin.qq.com", description="The iLink server")
    cdn_url: str = Field(
        default="https://novac2c.cdn.weixin.qq.com/c2c", description="The server for files"
    )
    allowed_hosts: str = Field(
        default="*.weixin.qq.com,*.wechat.com",
        description="Other places that WeChat may send the bot to: HTTPS hosts, or whole origins",
    )
    channel_version: str = Field(
        default="2.4.9",
        pattern=r"^[0-9]{1,3}\.[0-9]{1,3}\.[0-9]{1,3}$",
        description="The version of Tencent's own client to announce; old ones are refused",
    )
    sends_per_second: float = Field(
        default=0.66,
        ge=0,
        allow_inf_nan=False,
        description="Messages a second to each person; 0 turns all pacing off",
    )
    sends_per_message: int = Field(
        default=9, ge=3, description="Sends that WeChat allows after each message from a person"
    )
    poll_seconds: float = Field(
        default=35, gt=0, le=120, description="Length of a long poll, unless WeChat names another"
    )
    timeout: float = Field(
        default=15, gt=0, allow_inf_nan=False, description="Seconds to wait for WeChat's answer"
    )
    retry_seconds: float = Field(
        default=2, gt=0, le=60, description="The pause after a failed poll or a refused send"
    )
    login_seconds: float = Field(
        default=480, gt=0, le=3600, description="How long a login waits for the scan"
    )

    @field_validator("api_url", "cdn_url")
    @classmethod
    def _check_url(cls, text: str) -> str:
        return whole_address(text).rstrip("/")

    def allows(self, address: str) -> bool:
        """Whether the bot may call an address that came from the server."""
        others = self.allowed_hosts.replace(",", " ").split()
        return is_within(address, [self.api_url, self.cdn_url, *others])
