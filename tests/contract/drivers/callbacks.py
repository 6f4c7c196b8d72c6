"""Official Accounts and WeCom call the bot, so what fails on the way in is one of their tries."""

from tests.contract.drivers.base import Person, Platform, Shown
from tests.fakes.wechat_official import StrictOfficial
from tests.fakes.wecom import StrictWeCom


class ByCallback(Person):
    def __init__(self, platform, name):
        super().__init__(platform, name)
        self.identity = f"{platform.name}:{name}"

    @property
    def _sent(self):
        return [sent for sent in self.server.sent if sent.user == self.name]

    @property
    def shown(self):
        return [Shown(sent.text, sent.file, sent.buttons and sent) for sent in self._sent]

    @property
    def notices(self):
        return [sent.outcome for sent in self._sent]

    def says(self, text):
        return self.server.write(self.name, text)

    def sends(self, name, content):
        self.server.send_file(self.name, name, content)

    def presses(self, label, prompt):
        self.server.press(self.name, prompt.handle, label)

    def redeliver(self, callback):
        self.server.redeliver(callback)


class CallbackPlatform(Platform):
    Person = ByCallback

    def __init__(self, room):
        super().__init__(room, self.Server())
        self.advice = f"GREENROOM_{self.name.upper()}__SECRET"
        self.rate_limit, self.stall_send = self.server.rate_limit, self.server.stall
        self.drop_send = self.server.drop_connection

    def _settings(self):
        return self.server.settings

    def bot_is_gone(self):
        self.server.may_retry.clear()

    def found_at(self, bot_url):
        self.server.bot_url = bot_url
        self.server.may_retry.set()

    @property
    def is_idle(self):
        return self.server.is_idle

    @property
    def send_calls(self):
        return self.server.calls[self.send_path]

    async def drop_receiving(self):
        self.server.spoil_next_try("lost")

    async def stall_receiving(self):
        self.server.spoil_next_try("stalled")

    def revoke(self):
        self.server.secret = "another-secret"
        self.server.expire_token()

    async def restore(self):
        self.server.secret = self.settings["secret"]


class Official(CallbackPlatform):
    name, Server, send_path = "wechat_official", StrictOfficial, "message/custom/send"


class WeCom(CallbackPlatform):
    name, Server, send_path = "wecom", StrictWeCom, "message/send"
    takes_documents = True
