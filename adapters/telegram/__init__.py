"""Telegram, through the Bot API."""

import os
import sys

# PTB imports httpx, which loads its own command line, with rich and pygments if they are
# installed. That is a third of PTB's import time, and httpx does without when it is missing.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
os.environ["PTB_TIMEDELTA"] = "1"  # or PTB warns about every flood wait

from adapters.telegram.channel import TelegramChannel  # noqa: E402

__all__ = ["TelegramChannel"]
