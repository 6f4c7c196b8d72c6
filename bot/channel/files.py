"""Reading a file that is to be sent, without blocking the loop."""

import asyncio
import contextlib
import os
import re
from collections.abc import AsyncIterator
from pathlib import Path
from typing import IO

from bot.channel import File, Refused
from bot.channel.text import well_formed

CHUNK = 2**18


@contextlib.asynccontextmanager
async def opened(file: File) -> AsyncIterator[tuple[IO[bytes], int]]:
    """Gives the open file and its size."""
    try:
        handle = await asyncio.to_thread(Path(file.path).open, "rb")
    except OSError as error:
        raise Refused(f"Cannot read {form_name(file.name)}: {error.strerror}.") from None
    with handle:
        yield handle, os.fstat(handle.fileno()).st_size


async def chunks_of(handle: IO[bytes]) -> AsyncIterator[bytes]:
    while chunk := await asyncio.to_thread(handle.read, CHUNK):
        yield chunk


async def content_of(file: File) -> bytes:
    async with opened(file) as (handle, _):
        return await asyncio.to_thread(handle.read)


def form_name(name: str) -> str:
    """A name that cannot break out of a multipart header, where it stands unquoted."""
    return re.sub(r'[\x00-\x1f\x7f"\\]', "_", well_formed(name))
