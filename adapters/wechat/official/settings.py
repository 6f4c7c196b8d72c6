"""The `wechat_official` section of the settings."""

from pydantic import Field, SecretStr

from adapters.wechat.callbacks.settings import ApiUrl, CallbackSettings


class OfficialSettings(CallbackSettings):
    app_id: str = Field(min_length=1, description="The Official Account's AppID")
    secret: SecretStr = Field(description="The Official Account's AppSecret")
    api_url: ApiUrl = Field(default="https://api.weixin.qq.com", description="The API server")
    verified: bool = Field(
        default=True,
        description="False serves the account by passive replies without first trying to send",
    )
    reply_seconds: float = Field(
        default=4,
        gt=0,
        le=5,
        description="Seconds in which a passive reply can still reach WeChat, which waits 5",
    )
