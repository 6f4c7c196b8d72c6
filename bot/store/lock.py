"""One process at a time in a data folder."""

import contextlib
import fcntl
from collections.abc import Iterator
from pathlib import Path

from bot.errors import DataFolderBusy, StartupError


@contextlib.contextmanager
def locked(data_dir: Path) -> Iterator[None]:
    """The kernel drops the lock with the process, so a crash leaves nothing to clean up."""
    try:
        file = (data_dir / "lock").open("a")
    except OSError as error:
        raise StartupError(f"GREENROOM_DATA_DIR: cannot write to {data_dir} ({error})") from error
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise DataFolderBusy(
                f"Greenroom is already running on {data_dir}. "
                "Stop it, or give this one another GREENROOM_DATA_DIR."
            ) from None
        yield
