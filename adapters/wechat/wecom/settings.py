"""The `wecom` section of the settings."""

from pydantic import Field, SecretStr

from adapters.wechat.callbacks.settings import ApiUrl, CallbackSettings


class WeComSettings(CallbackSettings):
    corp_id: str = Field(min_length=1, description="The company ID, from My Company in WeCom")
    agent_id: int = Field(gt=0, description="The WeCom app's AgentId")
    secret: SecretStr = Field(description="The WeCom app's Secret")
    api_url: ApiUrl = Field(default="https://qyapi.weixin.qq.com", description="The API server")
