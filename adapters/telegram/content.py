"""What a message says and carries, as text and attachments."""

import mimetypes

from adapters.telegram.wire import Entity, Message, Origin, User
from bot.channel import Attachment

# An animation comes with a `document` as well, so the order matters.
_MEDIA_SUFFIXES = {
    "animation": ".mp4",
    "document": "",
    "audio": ".mp3",
    "video": ".mp4",
    "video_note": ".mp4",
    "voice": ".ogg",
}


def attachments_of(message: Message) -> tuple[Attachment, ...]:
    if message.photo:
        photo = max(message.photo, key=lambda size: size.width)
        name = f"photo_{message.message_id}.jpg"
        return (Attachment(name, photo.file_id, photo.file_size, "image/jpeg"),)
    for kind, suffix in _MEDIA_SUFFIXES.items():
        if media := getattr(message, kind):
            name = media.file_name or (
                f"{kind}_{message.message_id}"
                f"{suffix or mimetypes.guess_extension(media.mime_type) or ''}"
            )
            voice = kind == "voice"
            return (Attachment(name, media.file_id, media.file_size, media.mime_type, voice=voice),)
    return ()


def read_text(message: Message, me: User) -> tuple[str, bool]:
    """The text without the bot's name and with hidden links spelt out, and whether it was named."""
    text = message.text or message.caption
    entities = message.entities or message.caption_entities
    if not entities:
        return text or _describe(message), False
    units, named = text.encode("utf-16-le"), False
    # From the end, so that the offsets still to come stay right.
    for entity in sorted(entities, key=lambda entity: -entity.offset - entity.length):
        start, end = 2 * entity.offset, 2 * (entity.offset + entity.length)
        if entity.type == "text_link":
            units = units[:end] + f" ({entity.url})".encode("utf-16-le") + units[end:]
        elif _names(entity, _decode(units[start:end]), me):
            before, after = _decode(units[:start]), _decode(units[end:])
            rest = before + after.removeprefix(" ") if before else after.lstrip(",:，： ")
            units, named = rest.encode("utf-16-le"), True
    return _decode(units).strip(), named


def forwarded_from(origin: Origin) -> str:
    if origin.sender_user:
        return origin.sender_user.name
    chat = origin.sender_chat or origin.chat
    return chat.title if chat else origin.sender_user_name


def _decode(units: bytes) -> str:
    return units.decode("utf-16-le", "replace")


def _names(entity: Entity, text: str, me: User) -> bool:
    if entity.type == "mention":
        return text.lower() == f"@{me.username.lower()}"
    return entity.user is not None and entity.user.id == me.id


def _describe(message: Message) -> str:
    if message.sticker:
        return _label("Sticker", message.sticker.get("emoji"))
    if place := message.location:
        venue = message.venue or {}
        where = (place.get("latitude"), place.get("longitude"))
        return _label("Location", venue.get("title"), venue.get("address"), *where)
    if contact := message.contact:
        name = f"{contact.get('first_name', '')} {contact.get('last_name', '')}".strip()
        return _label("Contact", name, contact.get("phone_number"))
    if poll := message.poll:
        return _label("Poll", poll["question"], *(option["text"] for option in poll["options"]))
    if message.dice:
        return _label("Dice", message.dice.get("emoji"), message.dice.get("value"))
    return ""


def _label(kind: str, *details: object) -> str:
    known = ", ".join(str(detail) for detail in details if detail is not None)
    return f"[{kind}: {known}]" if known else f"[{kind}]"
