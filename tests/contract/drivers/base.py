"""One way to act as a person on any platform, and to make that platform misbehave."""

import asyncio
import re
from dataclasses import dataclass

from aiohttp import web

from tests.rig.harness import until
from tests.room import PATIENCE, eventually


@dataclass
class Shown:
    """One of the bot's messages. `handle` is what a press needs, if it has buttons."""

    text: str
    file: tuple[str, bytes] | None = None
    handle: object = None


class Person:
    """A driver adds `identity`, `shown`, `says`, `sends`, `presses` and `redeliver`."""

    notices = ()  # what only this person saw, outside the chat

    def __init__(self, platform, name):
        self.platform, self.server, self.name = platform, platform.server, name
        self._read = 0

    @property
    def transcript(self):
        return [shown.text for shown in self.shown]

    def count(self, fragment):
        return "\n".join(self.transcript).count(fragment)

    async def asks(self, text, expecting=""):
        self.says(text)
        return (await self.hears(expecting)).text

    async def hears(self, fragment="", file=False):
        """The next message that contains `fragment`."""

        def place():
            unread = enumerate(self.shown[self._read :], self._read + 1)
            return next((n for n, s in unread if fragment in s.text and file == bool(s.file)), 0)

        assert await until(place, PATIENCE), f"no {fragment!r} in {self.transcript}"
        self._read = place()
        return self.shown[self._read - 1]

    async def is_asked(self, fragment):
        """The prompt's text, with its buttons. On WeCom those come in a message of their own."""
        text = (await self.hears(fragment)).text
        buttons = await eventually(lambda: [s for s in self.shown[self._read - 1 :] if s.handle])
        return Shown(text, handle=buttons[0].handle)

    async def is_told(self, pattern):
        """In the chat, or beside it."""

        def told():
            return "\n".join([*self.transcript, *self.notices])

        assert await until(lambda: re.search(pattern, told()), PATIENCE), told()


class Platform:
    """A driver adds its settings, its faults, and `is_idle`: all it delivered is acknowledged."""

    has_groups = takes_documents = names_a_wait = False

    def __init__(self, room, server):
        self.room, self.server = room, server
        self.is_down = False
        self.short_polls = {}
        self._open = set()
        server.app.middlewares.append(self._network)

    @web.middleware
    async def _network(self, request, handler):
        self._open.add(transport := request.transport)
        try:
            if self.is_down:
                transport.abort()
                await asyncio.Future()
            return await handler(request)
        finally:
            self._open.discard(transport)

    async def start(self):
        await self.server.start()
        self.settings = self._settings()
        self.configure()

    def configure(self, **changes):
        settings = self.settings | {"sends_per_second": 0} | changes
        self.room.configure(**{f"{self.name}__{key}": value for key, value in settings.items()})

    def bot_is_gone(self):
        """A platform that calls the bot tries again only once it is back."""

    def found_at(self, bot_url):
        """The bot's web server has a new port after each start."""

    async def joins(self, name, **place):
        person = self.Person(self, name, **place)
        await self._admit(person)
        await person.asks("/language en", "English")
        return person

    async def _admit(self, person):
        pass

    async def drop_receiving(self):
        await eventually(lambda: self._open)
        self._cut()

    def go_down(self):
        self.is_down = True
        self._cut()

    def _cut(self):
        for transport in list(self._open):
            transport.abort()
