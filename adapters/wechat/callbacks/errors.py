"""The platforms' error codes, as the contract's errors."""

import re

from bot.channel import ChannelError, Held, Refused, TryAgain

STALE_TOKEN = (40001, 40014, 42001)
NOT_GRANTED = 48001

_BUSY = (-1, 45009, 45011, 45033)
_HELD = {
    45015: "The time for replies is over until this person writes again.",
    45047: "The replies are used up until this person writes again.",
}
_ADDRESS_LISTS = {
    40164: "the IP whitelist (IP白名单) in the Official Account's developer settings",
    60020: "the app's trusted IPs (企业可信IP) in the WeCom console",
}
_WRONG_APP = (40056, 50003, 301002)


class Unavailable(TryAgain):
    """No call can work now. The channel's health shows it, and replies wait in the outbox."""


class Misconfigured(Unavailable):
    """Only the operator can mend it."""


class Declined(Refused):
    def __init__(self, reason: str, code: int) -> None:
        super().__init__(reason)
        self.code = code


def error_for(platform: str, code: int, detail: str) -> ChannelError:
    if code in _BUSY:
        return TryAgain(f"{platform} is busy, or asked the bot to slow down ({code}).")
    if code in _HELD:
        return Held(_HELD[code])
    if code in _ADDRESS_LISTS:
        named = re.search(r"\d+(?:\.\d+){3}", detail)
        address = f"address, {named[0]}" if named else "address"
        return Misconfigured(
            f"{platform} does not trust this server's {address} ({code}). "
            f"Add it to {_ADDRESS_LISTS[code]}. The server needs a fixed outbound address."
        )
    if code in _WRONG_APP:
        return Misconfigured(
            f"The app is turned off or is not the secret's own ({code}). "
            "Check it in the WeCom console, and check GREENROOM_WECOM__AGENT_ID."
        )
    return Declined(f"{platform} refused: {detail} ({code})", code)
