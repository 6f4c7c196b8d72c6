"""Log lines, without secrets."""

import logging
import logging.handlers
import os
from pathlib import Path

from bot.secrets import Secrets
from bot.settings import Settings

FILE_BYTES = 10 * 1024 * 1024


class _Formatter(logging.Formatter):
    def __init__(self, secrets: Secrets) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        return self._secrets.hide(super().format(record))


def configure(settings: Settings, file: Path | None = None) -> None:
    handler: logging.Handler = (
        logging.handlers.RotatingFileHandler(file, "a", FILE_BYTES, backupCount=1, encoding="utf-8")
        if file
        else logging.StreamHandler()
    )
    keys = (value.strip() for name, value in os.environ.items() if name.endswith("_API_KEY"))
    handler.setFormatter(_Formatter(Secrets([*settings.secrets(), *keys])))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    # Libraries stay at WARNING: below it they log URLs and the text of messages.
    for ours in ("adapters", "bot", "personas", "sandbox"):
        logging.getLogger(ours).setLevel(settings.log_level.upper())
