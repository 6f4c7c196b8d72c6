"""The parts of Telegram's objects that the adapter reads. PTB's own cost too much to build."""

from __future__ import annotations

from typing import Any

from msgspec import Struct, field


class User(Struct):
    id: int
    is_bot: bool = False
    first_name: str = ""
    last_name: str = ""
    username: str = ""
    can_read_all_group_messages: bool = False

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip() or self.username


class Chat(Struct):
    id: int
    type: str
    title: str = ""


class Entity(Struct):
    type: str
    offset: int
    length: int
    url: str = ""
    user: User | None = None


class Media(Struct):
    file_id: str
    file_name: str = ""
    mime_type: str = ""
    file_size: int | None = None
    width: int = 0


class Origin(Struct):
    sender_user: User | None = None
    sender_user_name: str = ""
    sender_chat: Chat | None = None
    chat: Chat | None = None


class Quote(Struct):
    text: str


class Message(Struct):
    message_id: int
    chat: Chat
    sender: User | None = field(name="from", default=None)
    sender_chat: Chat | None = None
    message_thread_id: int = 0
    is_topic_message: bool = False
    text: str = ""
    caption: str = ""
    entities: tuple[Entity, ...] = ()
    caption_entities: tuple[Entity, ...] = ()
    reply_to_message: Message | None = None
    quote: Quote | None = None
    forward_origin: Origin | None = None
    media_group_id: str = ""
    photo: tuple[Media, ...] = ()
    animation: Media | None = None
    audio: Media | None = None
    document: Media | None = None
    video: Media | None = None
    video_note: Media | None = None
    voice: Media | None = None
    contact: dict[str, Any] | None = None
    dice: dict[str, Any] | None = None
    location: dict[str, Any] | None = None
    poll: dict[str, Any] | None = None
    sticker: dict[str, Any] | None = None
    venue: dict[str, Any] | None = None
    forum_topic_created: dict[str, Any] | None = None
    migrate_to_chat_id: int = 0
    migrate_from_chat_id: int = 0

    @property
    def topic(self) -> str:
        """Ordinary reply chains have a thread id too, but are no conversation of their own."""
        return str(self.message_thread_id) if self.is_topic_message else ""


class CallbackQuery(Struct):
    id: str
    sender: User = field(name="from")
    message: Message | None = None
    data: str = ""


class Update(Struct):
    update_id: int
    message: Message | None = None
    callback_query: CallbackQuery | None = None
