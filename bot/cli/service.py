"""Running the service in this process."""

import asyncio
import contextlib
import gc
import resource
from collections.abc import AsyncIterator, Collection

from bot import logs
from bot.app import running
from bot.settings import Settings, load_settings

LOG_NAME = "greenroom.log"
_OPEN_FILES = (65_536, 10_240)  # the second is the most that macOS allows


@contextlib.asynccontextmanager
async def started(
    settings: Settings, only: Collection[str] | None = None, *, log_to_file: bool
) -> AsyncIterator[list[str]]:
    """Gives the notices to print."""
    logs.configure(settings, settings.data_dir / LOG_NAME if log_to_file else None)
    _allow_more_open_files()
    async with running(settings, only) as service:
        gc.freeze()  # what start-up built lives for good, so the collector need not walk it
        yield service.notices


async def serve() -> int:
    settings = load_settings()
    async with started(settings, log_to_file=False) as notices:
        for notice in notices:
            print(notice)
        print(f"Greenroom is running, with its data in {settings.data_dir}. Ctrl-C stops it.")
        await asyncio.Event().wait()
    return 0


def _allow_more_open_files() -> None:
    """Each chat in flight holds a connection or two, and the usual limit is 256 or 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in _OPEN_FILES:
        limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        if 0 <= soft < limit:
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
                return
