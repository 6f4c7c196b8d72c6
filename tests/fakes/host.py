"""A `Host` that records what an adapter tells it, and serves the adapter's routes."""

import asyncio

from bot.channel import CommandHelp
from bot.http import new_client
from tests.rig.server import LoopbackServer


async def until(condition, timeout=20):
    """Wait for `condition()` to give something true, and return that."""
    async with asyncio.timeout(timeout):
        while not (result := condition()):
            await asyncio.sleep(0.005)
    return result


class RecordingHost(LoopbackServer):
    """Build the channel, then `await host.start()` if it has routes. End with `close()`."""

    def __init__(self, data_dir):
        super().__init__()
        self.http = new_client()
        self.data_dir = data_dir
        self.commands = [CommandHelp("help", "List the commands")]
        self.accepted = []  # redeliveries included
        self.reports = []  # (problem, note)
        self.released = []
        self.moves = []
        self.state = {}
        self.alerts = []
        self.hidden = []
        self.accept_error = None  # raised in place of a commit
        self.committing = asyncio.Event()  # clear it to hold commits up
        self.committing.set()
        self.offered = 0  # calls of `accept`, finished or not
        self._read = 0

    async def accept(self, messages, state=None):
        self.offered += 1
        await self.committing.wait()
        if self.accept_error:
            raise self.accept_error
        self.accepted += messages
        self.state = {k: v for k, v in (self.state | dict(state or {})).items() if v is not None}

    async def stored(self, prefix):
        return {key: value for key, value in self.state.items() if key.startswith(prefix)}

    async def alert(self, text):
        self.alerts.append(text)

    async def translate(self, sender, text):
        return text

    def hide(self, secret):
        self.hidden.append(secret)

    def route(self, method, path, handler):
        self.app.router.add_route(method, path, handler)

    def report(self, problem, note=""):
        self.reports.append((problem, note))

    def release(self, chat):
        self.released.append(chat)

    async def move_chat(self, old, new):
        self.moves.append((old, new))

    async def next_message(self):
        """The oldest accepted message that this method has not yet returned."""
        await until(lambda: len(self.accepted) > self._read)
        self._read += 1
        return self.accepted[self._read - 1]

    async def next_problem(self):
        """The text of the current problem, once there is one."""
        return await until(lambda: self.reports and self.reports[-1][0])

    async def healthy(self):
        await until(lambda: self.reports and self.reports[-1][0] is None)

    async def close(self):
        await self.stop()
        await self.http.close()
