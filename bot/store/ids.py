"""Row ids that need no round trip to the database."""

import time

_last = 0


def new_id() -> int:
    """Nanoseconds since 1970, and always above the last, so that ids sort by age."""
    global _last
    _last = max(_last + 1, time.time_ns())
    return _last
