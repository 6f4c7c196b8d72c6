"""Where the HTTP server listens."""

from pydantic import BaseModel, ConfigDict, Field, SecretStr


class WebSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    host: str = Field("127.0.0.1", description="The address for `/healthz` and webhooks.")
    port: int = Field(8700, ge=0, le=65535, description="0 picks a free one.")
    admin_token: SecretStr | None = Field(
        None, description="As a bearer token, it makes `/healthz` say why a channel is down."
    )
