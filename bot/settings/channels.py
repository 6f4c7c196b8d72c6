"""The installed channels, by name. Loading an entry point imports its adapter."""

import functools
from importlib.metadata import EntryPoint, entry_points

TERMINAL = "terminal"


@functools.cache
def installed_channels() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group="greenroom.channels")}
