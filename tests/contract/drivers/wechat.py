"""Personal WeChat has no buttons, so a press is a typed code."""

import re

from tests.contract.drivers.base import Person, Platform, Shown
from tests.fakes.ilink import FakeIlink
from tests.room import eventually


class OnWeChat(Person):
    def __init__(self, platform, name):
        super().__init__(platform, name)
        self.phone = self.server.person(name.lower())
        self.identity = self.phone.identity
        self.says, self.sends = self.phone.says, self.phone.sends

    @property
    def shown(self):
        return [
            Shown(s.text, s.content and (s.name, s.content), re.search(r"deny (\w{4})", s.text))
            for s in self.phone.received
        ]

    def presses(self, label, prompt):
        self.says(f"{label} {prompt.handle[1].lower()}")

    def redeliver(self, message):
        self.phone.redeliver(message)


class WeChat(Platform):
    name, Person = "wechat", OnWeChat
    takes_documents = True
    advice = "scan again"

    def __init__(self, room):
        super().__init__(room, FakeIlink())
        self.short_polls = {"poll_seconds": 0.2}

    def _settings(self):
        return self.server.settings

    async def _admit(self, person):
        await self._log_in(person.phone)

    async def _log_in(self, phone):
        phone.will_scan()
        await self.room.ana.asks("/wechat login", f"connected for {phone.identity}")

    @property
    def is_idle(self):
        return all(phone.fetched == len(phone.queue) for phone in self.server.people.values())

    @property
    def send_calls(self):
        return self.server.calls["sendmessage"]

    def rate_limit(self):
        self.server.rate_limit()

    def drop_send(self):
        self.server.drop()

    def stall_send(self):
        self.server.stall("sendmessage")

    async def stall_receiving(self):
        polls = self.server.calls["getupdates"]
        self.server.stall()
        await eventually(lambda: self.server.calls["getupdates"] > polls)

    def revoke(self):
        for phone in self.server.people.values():
            phone.binds_elsewhere()

    async def restore(self):
        for phone in self.server.people.values():
            await self._log_in(phone)
