"""A Slack workspace on a local server, and the people in it.

    slack = FakeSlack(); await slack.start()
    ana = slack.person("Ana")
    ana.says("hello"); ana.sends("a.txt", b"..."); ana.runs("new")
    asked = ana.mentions("hello"); ana.says("more", channel=GENERAL, thread=asked.ts)
    ana.presses("Approve", slack.messages(ana.dm)[-1])

What the bot did: `messages()`, `whispers`, `listeners`, `pinged`, `fetched`, `calls`, `limited`.
Faults: `redeliver`, `rate_limit`, `fail`, `hang_up_on`, `stall`, and on `events`:
`drop_connection`, `stall`, `ask_to_reconnect`. `FakeSlack(rate_limits=False)` suits a load test.
"""

import html
from dataclasses import dataclass

from tests.fakes import slack_content as content
from tests.fakes.slack_api import BOT, SlackApi
from tests.fakes.slack_events import Delivery

GENERAL = "CGENERAL"  # the bot is in it


@dataclass
class Said:
    channel: str
    ts: str
    deliveries: list[Delivery]

    @property
    def acknowledged(self):
        return all(delivery.acknowledged for delivery in self.deliveries)


class Person:
    def __init__(self, slack, user):
        self.slack, self.id = slack, user

    @property
    def dm(self):
        return self.slack.dm(self.id)

    def says(self, text, channel="", thread="", **fields):
        """`text` is as typed. With no channel, it is a direct message."""
        return self.writes(html.escape(text, quote=False), channel, thread, **fields)

    def mentions(self, text, channel=GENERAL, thread="", **fields):
        return self.writes(f"<@{BOT}> {html.escape(text, quote=False)}", channel, thread, **fields)

    def sends(self, name, data, caption="", channel="", thread="", **file_fields):
        """In a channel, the caption mentions the bot."""
        files = [self.slack.add_file(name, data, **file_fields)]
        write = self.mentions if channel else self.says
        return write(caption, channel, thread, subtype="file_share", files=files)

    def writes(self, markup, channel="", thread="", **fields):
        """`markup` is as Slack passes it on, with its escapes and angle brackets."""
        slack, channel = self.slack, channel or self.dm
        message = {"type": "message", "user": self.id, "text": markup, "ts": slack.next_ts()}
        message |= ({"thread_ts": thread} if thread else {}) | fields
        kinds = ["message"]
        if f"<@{BOT}>" in markup and channel[0] != "D":
            kinds.insert(0 if slack.mention_comes_first else 1, "app_mention")
        slack.record(channel, message)
        events = [message | {"type": kind, "channel": channel} for kind in kinds]
        return Said(channel, message["ts"], [slack.raise_event(event) for event in events])

    def presses(self, label, post, body=None):
        """`body` is the message as the person's screen still shows it, if it has changed since."""
        slack = self.slack
        action = content.buttons(body or post.body)[label] | {"action_ts": slack.next_ts()}
        payload = {
            "type": "block_actions",
            "team": {"id": "T1"},
            "user": {"id": self.id},
            "channel": {"id": post.channel},
            "message": slack.history[post.channel][post.ts],
            "actions": [action],
        }
        return slack.events.deliver("interactive", payload)

    def runs(self, text, channel="", command="/greenroom"):
        payload = {
            "command": command,
            "text": html.escape(text, quote=False),
            "team_id": "T1",
            "user_id": self.id,
            "channel_id": channel or self.dm,
            "trigger_id": self.slack.next_ts(),
        }
        return self.slack.events.deliver("slash_commands", payload)


class FakeSlack(SlackApi):
    def __init__(self, **options):
        super().__init__(**options)
        self.history[GENERAL] = {}
        self.mention_comes_first = False  # a mention raises two events, in either order

    def person(self, name):
        """Ana's id is UANA."""
        self.names[user := f"U{name.upper()}"] = name
        return Person(self, user)

    def messages(self, channel=None, thread=None):
        """The bot's lasting messages and files as they stand, oldest first."""
        return [
            post
            for post in self.posts.values()
            if channel in (None, post.channel) and thread in (None, post.thread)
        ]

    def redeliver(self, said):
        for delivery in said.deliveries:
            self.events.redeliver(delivery)
