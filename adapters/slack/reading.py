"""Picks the messages that are meant for the bot, and hands them to the host."""

import asyncio
import logging
import re
from weakref import WeakValueDictionary

import msgspec

from adapters.slack.api import Api, Json
from adapters.slack.directory import LOOKUP_SECONDS, Directory
from adapters.slack.threads import Threads
from adapters.slack.wire import MENTION, Message, as_typed, position
from bot.channel import Attachment, ChannelError, Host, Incoming, Press

log = logging.getLogger(__name__)

COMMAND_PREFIX = "!"
_TEXT_COMMAND = re.compile(rf"\A{COMMAND_PREFIX}(?=[A-Za-z]\w*(\s|\Z))", re.ASCII)
_NAMES_LOOKED_UP = 10


class Reader:
    """Once one of its methods returns, what it was given may be acknowledged."""

    def __init__(
        self, me: str, command: str, api: Api, directory: Directory, threads: Threads, host: Host
    ) -> None:
        self._me = me
        self._command = command
        self._api = api
        self._directory = directory
        self._threads = threads
        self._host = host
        self._leading_mention = re.compile(rf"\A\s*<@{me}(\|[^<>]*)?>[\s,:，：]*")
        self._queues: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def message(self, channel: str, raw: Json) -> None:
        """For `message` and `app_mention` events and for history, which all give one result."""
        try:
            message = msgspec.convert(raw, Message)
        except msgspec.ValidationError as error:
            log.warning("Skipped a Slack message that cannot be read: %s", error)
            return
        if not (user := message.user) or user == self._me or not message.is_from_a_person:
            return
        # A look-up for one message must not let the person's next one overtake it.
        async with self._queues.setdefault(user, asyncio.Lock()):
            found = await self._read(channel, user, message)
        if found:
            await self._host.accept([found[0]], found[1])

    async def _read(
        self, channel: str, user: str, message: Message
    ) -> tuple[Incoming, dict[str, str] | None] | None:
        private, place = channel.startswith("D"), position(message.ts)
        thread = message.parent if private else message.parent or message.ts
        mentioned = MENTION.findall(message.text)
        follows = bool(thread) and self._threads.follows(channel, thread, user, place)
        is_follow_up = follows and not MENTION.match(message.text.lstrip())
        if not (private or self._me in mentioned or is_follow_up):
            return None
        if private:
            self._directory.private_chats[user] = channel
        state = self._threads.note_call(channel, thread, user, place) if thread else None
        quote = "\n\n".join(as_typed(a.text, {}) for a in message.attachments if a.is_share)
        if message.parent and not follows and not quote:
            quote = await self._opening(channel, thread)
        text = await self._text(self._leading_mention.sub("", message.text))
        if not text and not message.files:
            text = "[Mentioned you]" if mentioned else "[A message without text]"
        profile = await self._directory.profile(user)
        incoming = Incoming(
            key=f"{channel}:{message.ts}",
            sender=user,
            sender_name=profile.name,
            language=profile.language,
            chat=user if private else channel,
            private=private,
            thread=thread,
            message_id=message.ts,
            position=place,
            text=self._with_slash(text),
            quote=quote,
            attachments=tuple(
                Attachment(
                    file.name or file.id,
                    file.id,
                    file.size,
                    file.mimetype or "",
                    voice=file.subtype == "slack_audio",
                )
                for file in message.files
            ),
        )
        return incoming, state

    async def _text(self, text: str) -> str:
        names = {}
        if users := list(dict.fromkeys(MENTION.findall(text)))[:_NAMES_LOOKED_UP]:
            profiles = await asyncio.gather(*map(self._directory.profile, users))
            names = {user: profile.name for user, profile in zip(users, profiles, strict=True)}
        return as_typed(text, names).strip()

    def _with_slash(self, text: str) -> str:
        if text.startswith(self._command) and text.split()[0] == self._command:
            return _subcommand(text.removeprefix(self._command))
        return _TEXT_COMMAND.sub("/", text)

    async def _opening(self, channel: str, thread: str) -> str:
        """The message that a thread is about, which the thread's conversation has not seen."""
        try:
            async with asyncio.timeout(LOOKUP_SECONDS):
                page = await self._api.call(
                    "conversations.replies", channel=channel, ts=thread, limit=1
                )
        except (ChannelError, TimeoutError):
            return ""
        return as_typed(page["messages"][0].get("text", ""), {}) if page.get("messages") else ""

    async def press(self, body: Json) -> None:
        user, action, place = body["user"]["id"], body["actions"][0], body.get("container", {})
        channel = place.get("channel_id") or body["channel"]["id"]
        named = {"ts": place.get("message_ts"), "thread_ts": place.get("thread_ts")}
        message = msgspec.convert(named | body.get("message", {}), Message)
        private = channel.startswith("D")
        incoming = Incoming(
            key=f"{channel}:{action.get('action_ts') or body['trigger_id']}:{user}",
            sender=user,
            sender_name=(await self._directory.profile(user)).name,
            chat=user if private else channel,
            private=private,
            thread=message.parent,
            message_id=message.ts,
            position=position(message.ts),
            press=Press(action.get("value", "")),
        )
        await self._host.accept([incoming])

    async def command(self, body: Json) -> str:
        """Returns what to tell the person at once, if anything."""
        user, channel = body["user_id"], body["channel_id"]
        profile, is_member = await asyncio.gather(
            self._directory.profile(user), self._directory.is_member(channel)
        )
        # Where the bot cannot post, the command counts as typed in the person's private chat.
        private = channel.startswith("D") or not is_member
        incoming = Incoming(
            key=f"command:{body['trigger_id']}",
            sender=user,
            sender_name=profile.name,
            language=profile.language,
            chat=user if private else channel,
            private=private,
            text=_subcommand(as_typed(body.get("text", ""), {})),
        )
        await self._host.accept([incoming])
        if is_member:
            return ""
        return await self._host.translate(
            user, "I am not in this conversation, so I will answer in our direct messages."
        )


def _subcommand(text: str) -> str:
    return "/" + (text.strip().lstrip(f"/{COMMAND_PREFIX}") or "help")
