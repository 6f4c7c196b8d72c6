"""Reaching a platform: which addresses, for how long, and what to say and do when it fails."""

import asyncio
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

import aiohttp
from yarl import URL

from bot.channel import ChannelError, TryAgain
from bot.tasks import backoff

NETWORK_ERRORS = (aiohttp.ClientError, TimeoutError)
TRANSFER_SECONDS = 600


def whole_address(text: str) -> str:
    """Validates a setting."""
    url = URL(text := text.strip())
    if url.scheme not in ("http", "https") or not url.host:
        raise ValueError("give a whole address, starting with https://")
    return text


def is_within(address: str, places: Iterable[str], schemes: Collection[str] = ("https",)) -> bool:
    """For an address that a platform gave. A place is an origin, or a pattern for a host."""
    try:
        url = URL(address)
        origin = url.origin()
    except ValueError:
        return False
    return url.user is None and any(
        origin == URL(place).origin()
        if "://" in place
        else url.scheme in schemes and fnmatchcase(url.host or "", place.lower())
        for place in places
    )


def transfer_timeout(patience: float) -> aiohttp.ClientTimeout:
    """A file may take long, but not stand still."""
    return aiohttp.ClientTimeout(TRANSFER_SECONDS, connect=patience, sock_read=patience)


def cause_of(error: Exception) -> str:
    """Never the error's own text, which may quote the address and the secrets in it."""
    if isinstance(error, TimeoutError):
        return "no answer in time"
    return getattr(error, "strerror", None) or type(error).__name__


def cannot_reach(platform: str, section: str, cause: str) -> str:
    return (
        f"Cannot reach {platform} ({cause}). "
        f"Check the network, HTTPS_PROXY and GREENROOM_{section.upper()}__API_URL."
    )


def repeatable(words: str, *secrets: str) -> str:
    """A platform's own words, as one short line that a person may see."""
    for secret in filter(None, secrets):
        words = words.replace(secret, "***")
    return " ".join(words.split())[:200]


class Reconnection:
    """The pauses between tries to connect, which grow until `reset`."""

    def __init__(self, longest: float = 30) -> None:
        self._longest = longest
        self.reset()

    def reset(self) -> None:
        self._pauses = backoff(0.25, self._longest)

    async def pause(self, error: ChannelError | None = None) -> None:
        asked = error.wait if isinstance(error, TryAgain) else None
        await asyncio.sleep(max(next(self._pauses), asked or 0))
