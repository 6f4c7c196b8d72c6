"""Work on a workspace that must neither hold up the loop nor be left half done."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

# The loop's own pool also serves DNS, and one long checkpoint must not queue up the others.
_THREADS = ThreadPoolExecutor(32, "workspace")


async def to_the_end(work: Callable[[], T]) -> T:
    """Run on a thread. A cancellation waits for the end, so the caller's lock covers all of it."""
    future = asyncio.get_running_loop().run_in_executor(_THREADS, work)
    cancelled = None
    while not future.done():
        try:
            await asyncio.wait([future])
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled:
        raise cancelled from future.exception()
    return future.result()
