"""Telegram, through the Bot API."""

import os
import sys

os.environ["PTB_TIMEDELTA"] = "1"  # or PTB warns about every flood wait

# PTB loads httpx's command line, and cryptography for Telegram Passport, if they are installed.
# That is half of its import time and memory, and it does without them when they are missing.
_unused = {"httpx._main", "cryptography.hazmat.backends"} - sys.modules.keys()
sys.modules.update(dict.fromkeys(_unused))  # type: ignore[arg-type]
try:
    from adapters.telegram.channel import TelegramChannel
finally:
    for _name in _unused:
        del sys.modules[_name]

__all__ = ["TelegramChannel"]
