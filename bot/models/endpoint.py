"""One model on one server, with all that is needed to call it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol
from urllib.parse import urlsplit

from bot.models.providers import CUSTOM, Format, Provider

ANTHROPIC_VERSION = "2023-06-01"  # the one that every model and compatible server accepts
MESSAGES_CAP = 16_384  # that format requires a limit on the reply
SMALLEST_RESPONSES_CAP = 16


class Signer(Protocol):
    """Credentials that change from request to request."""

    async def sign(self, method: str, url: str, body: bytes) -> dict[str, str]:
        """The headers to add."""

    def distrust(self, headers: dict[str, str]) -> bool:
        """The server refused these headers. True if signing again will give better ones."""


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    name: str
    api_key: str = field(default="", repr=False)
    provider: Provider = CUSTOM
    key_setting: str = "GREENROOM_MODEL__API_KEY"  # where the key came from
    max_output_tokens: int | None = None  # without `takes_output_cap`, the model's own maximum
    reasoning_effort: str = ""
    idle_seconds: float = 300
    format: Format = "chat"
    text_tools: bool = False
    vision: bool = False
    context_tokens: int | None = None
    signer: Signer | None = field(default=None, repr=False, compare=False)

    @property
    def owner_only(self) -> bool:
        return self.provider.owner_only

    @property
    def takes_output_cap(self) -> bool:
        return not self.owner_only

    @property
    def smallest_cap(self) -> int:
        return SMALLEST_RESPONSES_CAP if self.format == "responses" else 1

    @property
    def may_cut_silently(self) -> bool:
        """Hosted providers refuse a request that is too long. Ollama answers a part of it."""
        return self.provider.local or self.provider.id == CUSTOM.id

    @cached_property
    def server(self) -> str:
        return self.provider.title if self.provider.base_url else urlsplit(self.base_url).netloc

    @property
    def label(self) -> str:
        return f"{self.name} ({self.server})"

    @cached_property
    def identity(self) -> str:
        """What `Message.made_by` holds. Reasoning is of no use in another format or account."""
        account = "/login" if self.owner_only else ""
        return f"{self.name}@{urlsplit(self.base_url).netloc}/{self.format}{account}"

    @property
    def headers(self) -> dict[str, str]:
        bearer = {"Authorization": f"Bearer {self.api_key}"} if self.api_key else {}
        if self.format != "messages":
            return bearer
        own = {"x-api-key": self.api_key} if self.api_key else {}
        # Servers that imitate Anthropic's differ in which of the two they read.
        keys = {"anthropic": own, "bedrock": bearer}.get(self.provider.id, own | bearer)
        return {**keys, "anthropic-version": ANTHROPIC_VERSION}
