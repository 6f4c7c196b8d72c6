import itertools

from tests.contract.drivers.base import Person, Platform, Shown
from tests.fakes.telegram import StrictTelegram
from tests.room import GROUP, Chatter, eventually


class OnTelegram(Person):
    def __init__(self, platform, name, in_group=False):
        super().__init__(platform, name)
        self.user = next(platform.ids)
        self.identity = f"telegram:{self.user}"
        self._chatter = Chatter(platform.room, name, self.user, GROUP if in_group else None)
        self._presses = []

    @property
    def shown(self):
        sent = {s.message_id: s for s in self.server.sent if s.chat_id == self._chatter.chat}
        return [Shown(s.text, self._file(s), s.buttons and s) for s in sent.values()]

    def _file(self, sent):
        message = self.server.messages[sent.chat_id, sent.message_id]
        file = message.get("document") or message.get("photo", [None])[0]
        return file and (file.get("file_name", ""), self.server.files[file["file_id"]])

    @property
    def notices(self):
        return [self.server.press_answers.get(query, "") for query in self._presses]

    def says(self, text):
        self._chatter.says(text)
        return self.server.unconfirmed[-1]

    def sends(self, name, content):
        self._chatter.sends(name, content)

    def presses(self, label, prompt):
        self._presses.append(self.server.press_button(prompt.handle, label, user_id=self.user))

    def redeliver(self, update):
        self.server.redeliver(update)


class Telegram(Platform):
    name, Person = "telegram", OnTelegram
    has_groups = takes_documents = names_a_wait = True
    advice = "GREENROOM_TELEGRAM__TOKEN"

    def __init__(self, room):
        super().__init__(room, StrictTelegram())
        self.ids = itertools.count(1000)
        self.short_polls = {"poll_seconds": 1}

    async def start(self):
        await self.room.telegram.stop()
        self.room.telegram = self.server
        await super().start()

    def _settings(self):
        return {"token": self.server.token, "api_url": self.server.url}

    @property
    def is_idle(self):
        return not self.server.unconfirmed

    @property
    def send_calls(self):
        return self.server.calls["sendmessage"]

    def rate_limit(self):
        self.server.fail_next("sendMessage", 429, "Too Many Requests", retry_after=1)

    def drop_send(self):
        self.server.drop_next("sendMessage")

    def stall_send(self):
        self.server.stall_next("sendMessage")

    async def stall_receiving(self):
        polls = self.server.calls["getupdates"]
        self.server.stall_next("getUpdates")
        await eventually(lambda: self.server.calls["getupdates"] > polls)

    def revoke(self):
        self.server.token = "1:other"

    async def restore(self):
        self.server.token = self.settings["token"]
