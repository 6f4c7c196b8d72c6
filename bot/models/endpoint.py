"""One model on one server, with all that is needed to call it."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit

from bot.models.providers import CUSTOM, Provider


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    name: str
    api_key: str = field(default="", repr=False)
    provider: Provider = CUSTOM
    key_setting: str = "GREENROOM_MODEL__API_KEY"  # where the key came from
    max_output_tokens: int | None = None
    reasoning_effort: str = ""
    idle_seconds: float = 300

    @property
    def server(self) -> str:
        return self.provider.title if self.provider.base_url else urlsplit(self.base_url).netloc

    @property
    def label(self) -> str:
        return f"{self.name} ({self.server})"

    @property
    def identity(self) -> str:
        """What `Message.made_by` holds."""
        return f"{self.name}@{urlsplit(self.base_url).netloc}"

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.api_key}"} if self.api_key else {}
