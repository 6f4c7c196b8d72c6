"""Picks the updates that are meant for the bot, and hands them to the host."""

import logging
import re
from typing import Any

import msgspec

from adapters.telegram.content import attachments_of, forwarded_from, read_text
from adapters.telegram.wire import CallbackQuery, Message, Update, User
from bot.channel import Host, Incoming, Press

log = logging.getLogger(__name__)

ALLOWED_UPDATES = ["message", "callback_query"]
_COMMAND = re.compile(r"(/\w+)(?:@(\w+))?(?=\s|$)")
# Anonymous admins, people posting as a channel, and linked channels.
_SHARED_SENDERS = {1087968824, 136817688, 777000}
# Fields of the notices that Telegram itself puts in a chat.
_NOTICE = re.compile(
    r"pinned_message|connected_website|proximity_alert_triggered|(new|left|delete)_chat_.*"
    r"|.*_(added|allowed|changed|closed|created|edited|ended|reopened|set|started)"
)
_ALBUMS_KEPT = 256


class _Album(msgspec.Struct):
    addressed: bool = False
    items: dict[str, Incoming] = {}


class Reader:
    def __init__(self, me: User, host: Host) -> None:
        self._me = me
        self._host = host
        self._albums: dict[tuple[str, str], _Album] = {}

    async def commit(self, updates: list[Any]) -> None:
        """Once this returns, the updates may be acknowledged."""
        batch: list[Incoming] = []
        for raw in updates:
            try:
                update = msgspec.convert(raw, Update)
                batch += self._read(update, raw)
            except (KeyError, TypeError, ValueError) as error:
                log.warning("Skipped a Telegram update that cannot be read: %r", error)
                continue
            if move := _migration(update.message):
                # What was said under the old id has to be stored before it can move.
                await self._accept(batch)
                batch = []
                await self._host.move_chat(*move)
        await self._accept(batch)

    async def _accept(self, batch: list[Incoming]) -> None:
        if batch:
            await self._host.accept(batch)

    def _read(self, update: Update, raw: dict[str, Any]) -> list[Incoming]:
        key = f"{self._me.id}:{update.update_id}"
        if update.callback_query:
            return _read_press(key, update.callback_query)
        message = update.message
        if not message or not message.sender or message.sender_chat or _migration(message):
            return []
        if not _is_person(message.sender):
            return []
        incoming, addressed = self._read_message(key, message, message.sender)
        if not incoming.text and not incoming.attachments:
            if any(map(_NOTICE.fullmatch, raw["message"])):
                return []
            text = "[Mentioned you]" if message.text else "[A kind of message the bot cannot read]"
            incoming = msgspec.structs.replace(incoming, text=text)
        if incoming.album and not incoming.private:
            return self._gather_album(incoming, addressed)
        return [incoming] if addressed else []

    def _read_message(self, key: str, message: Message, sender: User) -> tuple[Incoming, bool]:
        private = message.chat.type == "private"
        text, addressed = read_text(message, self._me)
        attachments = attachments_of(message)
        quote, for_another_bot = "", False
        if message.forward_origin:
            # Somebody else's words: they neither call the bot nor run as a command.
            text = f"[Forwarded from {forwarded_from(message.forward_origin)}]\n{text}".strip()
            addressed = False
        elif command := _COMMAND.match(text):
            addressed = not command[2] or command[2].lower() == self._me.username.lower()
            for_another_bot = not addressed
            if addressed:
                text = command[1] + text[command.end() :]
        if (quoted := message.reply_to_message) and not quoted.forum_topic_created:
            files = attachments_of(quoted)
            quote = read_text(quoted, self._me)[0] or (f"[File: {files[0].name}]" if files else "")
            if quoted.sender and quoted.sender.id == self._me.id:
                addressed = not for_another_bot
            elif not private:
                attachments += files  # the bot was not given them when they were posted
        incoming = Incoming(
            key=key,
            sender=str(sender.id),
            sender_name=sender.name,
            chat=str(message.chat.id),
            private=private,
            thread=message.topic,
            message_id=str(message.message_id),
            position=message.message_id,
            text=text,
            quote=message.quote.text if message.quote else quote,
            attachments=attachments,
            album=message.media_group_id,
        )
        return incoming, private or addressed

    def _gather_album(self, item: Incoming, addressed: bool) -> list[Incoming]:
        """In a group, the caption of one item calls the bot for the whole album."""
        album = self._albums.setdefault((item.chat, item.album), _Album())
        if len(self._albums) > _ALBUMS_KEPT:
            del self._albums[next(iter(self._albums))]
        if addressed:
            album.addressed = True
            return list((album.items | {item.key: item}).values())
        if album.addressed:
            return [item]
        album.items[item.key] = item
        return []


def _is_person(user: User) -> bool:
    return not user.is_bot and user.id not in _SHARED_SENDERS


def _migration(message: Message | None) -> tuple[str, str] | None:
    if message and message.migrate_to_chat_id:
        return str(message.chat.id), str(message.migrate_to_chat_id)
    if message and message.migrate_from_chat_id:
        return str(message.migrate_from_chat_id), str(message.chat.id)
    return None


def _read_press(key: str, query: CallbackQuery) -> list[Incoming]:
    if not _is_person(query.sender):
        return []
    message = query.message
    incoming = Incoming(
        key=key,
        sender=str(query.sender.id),
        sender_name=query.sender.name,
        chat=str(message.chat.id if message else query.sender.id),
        private=not message or message.chat.type == "private",
        thread=message.topic if message else "",
        message_id=str(message.message_id) if message else "",
        position=message.message_id if message else 0,
        press=Press(query.data, query.id),
    )
    return [incoming]
