"""A note of each call in flight, so that it still counts after `kill -9`.

A write to a file outlives the process without a flush, which a commit would have to wait for.
"""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from bot.budget.ledger import Charge

SLOT_BYTES = 2048

_decode = msgspec.json.Decoder(Charge).decode


class InFlight:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        self._slots: dict[int, int] = {}  # by the charge's id
        self._free: list[int] = []

    def left_over(self) -> Iterator[Charge]:
        """What the last process did not get to record, or to strike out."""
        notes = self._path.read_bytes()
        for start in range(0, len(notes), SLOT_BYTES):
            with contextlib.suppress(ValueError):  # an empty slot
                yield _decode(notes[start : start + SLOT_BYTES].partition(b"\n")[0])

    def clear(self) -> None:
        os.ftruncate(self._file, 0)

    def note(self, charge: Charge) -> None:
        if charge.id not in self._slots:
            self._slots[charge.id] = self._free.pop() if self._free else len(self._slots)
        self._write(self._slots[charge.id], msgspec.json.encode(charge)[: SLOT_BYTES - 1])

    def strike_out(self, charge: Charge) -> None:
        slot = self._slots.pop(charge.id)
        self._free.append(slot)
        self._write(slot, b"")

    def close(self) -> None:
        file, self._file = self._file, -1
        os.close(file)

    def _write(self, slot: int, note: bytes) -> None:
        try:
            os.pwrite(self._file, note + b"\n", slot * SLOT_BYTES)
        except OSError:  # a full disk, which the database reports and waits out
            return
