import re

from tests.contract.drivers.base import Person, Platform, Shown
from tests.fakes.slack import GENERAL, FakeSlack
from tests.room import eventually


class OnSlack(Person):
    def __init__(self, platform, name, in_group=False):
        super().__init__(platform, name)
        self._user = self.server.person(name)
        self.identity = f"slack:{self._user.id}"
        self._channel = GENERAL if in_group else self._user.dm

    @property
    def shown(self):
        posts = self.server.messages(self._channel)
        return [Shown(p.text, p.file, p.buttons and (p, p.body)) for p in posts]

    @property
    def notices(self):
        return [post.text for post in self.server.whispers if post.only_for == self._user.id]

    def says(self, text):
        write = self._user.mentions if self._channel == GENERAL else self._user.says
        return write(re.sub("^/", "!", text))

    def sends(self, name, content):
        self._user.sends(name, content, channel=GENERAL if self._channel == GENERAL else "")

    def presses(self, label, prompt):
        self._user.presses(label, *prompt.handle)

    def redeliver(self, said):
        self.server.redeliver(said)


class Slack(Platform):
    name, Person = "slack", OnSlack
    has_groups = takes_documents = names_a_wait = True
    advice = "GREENROOM_SLACK__BOT_TOKEN"

    def __init__(self, room):
        super().__init__(room, FakeSlack(rate_limits=False))

    def _settings(self):
        tokens = {"bot_token": self.server.bot_token, "app_token": self.server.app_token}
        return tokens | {"api_url": self.server.api_url, "streaming": "off"}

    @property
    def is_idle(self):
        """The echoes of the bot's own messages do not count."""
        waiting = self.server.events.unacknowledged
        return all("bot_id" in delivery.payload.get("event", {}) for delivery in waiting)

    @property
    def send_calls(self):
        return self.server.calls["chat.postMessage"]

    def rate_limit(self):
        self.server.rate_limit("chat.postMessage")

    def drop_send(self):
        self.server.hang_up_on("chat.postMessage")

    def stall_send(self):
        self.server.stall("chat.postMessage")

    async def drop_receiving(self):
        self.server.events.drop_connection()

    async def stall_receiving(self):
        await eventually(lambda: self.server.events.connected)
        self.server.events.stall()

    def revoke(self):
        self.server.bot_token = "xoxb-other"

    async def restore(self):
        self.server.bot_token = self.settings["bot_token"]
