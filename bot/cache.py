"""A bounded cache that never holds two objects for one key."""

import weakref
from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Cache(Generic[K, V]):
    """Keeps the most recently used values up to a total weight, and any that are still in use.

    The second half matters: a turn that holds a session must see a command's change to it.
    """

    def __init__(self, capacity: int) -> None:
        self._room = capacity
        self._recent: OrderedDict[K, tuple[V, int]] = OrderedDict()
        self._in_use: weakref.WeakValueDictionary[K, V] = weakref.WeakValueDictionary()

    def get(self, key: K) -> V | None:
        if key in self._recent:
            self._recent.move_to_end(key)
            return self._recent[key][0]
        return self._in_use.get(key)

    def keep(self, key: K, value: V, weight: int = 1) -> V:
        """Returns the object to use, which is an earlier one if there is one."""
        value = self._in_use.setdefault(key, value)
        self._room += self._recent.pop(key, (value, 0))[1] - weight
        self._recent[key] = (value, weight)
        while self._room < 0:
            self._room += self._recent.popitem(last=False)[1][1]
        return value

    def drop(self, key: K) -> None:
        self._in_use.pop(key, None)
        if key in self._recent:
            self._room += self._recent.pop(key)[1]
