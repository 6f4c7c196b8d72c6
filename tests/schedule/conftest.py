import functools
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from bot.app import running
from tests.room import eventually

LISBON = ZoneInfo("Europe/Lisbon")


class Clock:
    """It stands still, in Lisbon, until a test sets it. It begins on Monday 2030-01-07."""

    def __init__(self, room):
        self.room = room
        self.set("2030-01-07 07:00")

    def __call__(self):
        return self.now

    def set(self, wall):
        self.now = datetime.fromisoformat(wall).replace(tzinfo=LISBON, second=30).timestamp()

    async def strikes(self, wall, *, waiting=False):
        """Returns once what was due has fired. With `waiting`, something may stay due or unsent."""
        if not waiting:
            await self.room.settled()
        self.set(wall)
        self.room.app.scheduler.wake()
        due = "SELECT 1 FROM schedule WHERE next_due <= ?"
        await eventually(lambda: not self.room.query(due, self.now))

    async def runs_ended(self, count):
        """How they ended, oldest first."""
        query = "SELECT state FROM schedule_run WHERE closed_at IS NOT NULL ORDER BY id"
        await eventually(lambda: len(self.room.query(query)) >= count)
        return [state for (state,) in self.room.query(query)]


@pytest.fixture
async def clock(room, monkeypatch):
    """The bot, started, and on this clock after each restart too."""
    clock = Clock(room)
    monkeypatch.setattr("tests.room.running", functools.partial(running, clock=clock))
    await room.start(timezone="Europe/Lisbon", limits__messages_per_minute=0)
    return clock
