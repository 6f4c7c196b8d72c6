"""Whisper on this machine. Each recording gets a process, so that the bot keeps no model."""

import asyncio
import math
import os
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from bot.language import tr
from bot.media.errors import MediaError
from bot.media.whisper_process import LONGEST_MINUTES, TOO_LONG, UNREADABLE
from bot.models.endpoint import Endpoint
from bot.models.exchange import ModelError
from bot.roles.link import NoModel
from bot.roles.settings import WHISPER

if TYPE_CHECKING:
    from bot.app import App

_PROGRAM = str(Path(__file__).with_name("whisper_process.py"))
# What it needs to find and fetch its model. The bot's keys stay behind.
_PASSED_ON = (
    *("HF_", "HOME", "PATH", "TMPDIR", "XDG_CACHE_HOME", "LANG", "LC_", "OMP_", "CUDA_"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_", "REQUESTS_CA_BUNDLE"),
)
_one_at_a_time: "WeakKeyDictionary[App, asyncio.Lock]" = WeakKeyDictionary()


async def run(app: "App", endpoint: Endpoint, content: bytes) -> bytes:
    """Answers as the transcription API does."""
    seconds = endpoint.idle_seconds
    async with _one_at_a_time.setdefault(app, asyncio.Lock()):
        process = _start(app, endpoint.name, str(math.ceil(seconds) + 5))
        try:
            async with asyncio.timeout(seconds):
                answer, complaint = await asyncio.to_thread(process.communicate, content)
        except TimeoutError:
            raise MediaError(tr("It took longer than {n:g} seconds.", n=seconds)) from None
        finally:
            process.kill()  # the thread then reaps it
    # These two are no fault of the model's, so it is not left to rest.
    if process.returncode == UNREADABLE:
        raise NoModel(tr("The recording is damaged."))
    if process.returncode == TOO_LONG:
        raise NoModel(tr("It is longer than {n} minutes.", n=LONGEST_MINUTES))
    if process.returncode:
        last_line = complaint.decode(errors="replace").strip().rpartition("\n")[2]
        raise ModelError(f"Local Whisper failed with code {process.returncode}. {last_line[:400]}")
    return answer


def _start(app: "App", *arguments: str) -> subprocess.Popen[bytes]:
    written = app.settings.models.get(WHISPER)
    python = (written and written.python) or sys.executable
    try:
        # uvloop's own subprocesses would inherit the bot's descriptors.
        return subprocess.Popen(
            [Path(python).expanduser(), "-P", _PROGRAM, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={k: v for k, v in os.environ.items() if k.upper().startswith(_PASSED_ON)},
            start_new_session=True,  # out of reach of the terminal's Ctrl-C
        )
    except OSError as error:
        raise ModelError(
            f"Cannot run {python}: {error.strerror}. Check GREENROOM_MODEL__PYTHON."
        ) from None
