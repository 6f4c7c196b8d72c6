"""What a person's message says and carries."""

import hashlib
import time

import msgspec

from adapters.wechat.personal import media, wire
from adapters.wechat.personal.quotes import Quotes
from bot.channel import Allowance, Attachment, Incoming

_WINDOW_SECONDS = 24 * 3600
_AUDIO = {5: ("amr", "audio/amr"), 7: ("mp3", "audio/mpeg")}
_UNREADABLE = "[A kind of message that the bot cannot read]"
_FORGOTTEN = "[An earlier message, which the bot no longer has]"


def fingerprint(message: wire.Message) -> str:
    """The same for a repeat under a new id, but not for the same words written again."""
    when = message.create_time_ms or (message.message_id, message.seq, message.context_token)
    items = [_without_ids(item) for item in message.item_list]
    return hashlib.blake2s(msgspec.json.encode((when, items)), digest_size=8).hexdigest()


async def read(message: wire.Message, mark: str, quotes: Quotes, sends: int) -> Incoming:
    items = [wire.read(item, wire.Item) or wire.Item() for item in message.item_list]
    ids = [str(each) for each in (message.message_id, *(item.msg_id for item in items)) if each]
    message_id = ids[0] if ids else mark
    quoted = [await _quoted(item.ref_msg, quotes) for item in items if item.ref_msg]
    attachments = tuple(filter(None, (_attachment(item, mark[:6]) for item in items)))
    text = "\n".join(filter(None, map(_words, items)))
    if not text and not attachments:
        text = _UNREADABLE
    quotes.add(ids, text or f"[{attachments[0].name}]")
    now = time.time()
    written = min(message.create_time_ms / 1000 or now, now)
    return Incoming(
        key=f"{message.from_user_id}:{message_id}",
        sender=message.from_user_id,
        chat=message.from_user_id,
        text=text,
        message_id=message_id,
        quote="\n".join(quoted),
        attachments=attachments,
        language="zh",
        allowance=Allowance(sends, written + _WINDOW_SECONDS),
    )


def _without_ids(item: object) -> object:
    if not isinstance(item, dict):
        return item
    return {name: value for name, value in item.items() if name.endswith(("_item", "ref_msg"))}


def _words(item: wire.Item) -> str:
    part = item.text_item or item.voice_item
    return part.text if part else ""


def _attachment(item: wire.Item, tag: str) -> Attachment | None:
    if part := item.file_item:
        size = int(part.len) if str(part.len).isdecimal() else None
        return Attachment(part.file_name or f"file_{tag}", media.reference(part), size)
    if part := item.image_item:
        return Attachment(f"image_{tag}.jpg", media.reference(part), media_type="image/jpeg")
    if part := item.video_item:
        return Attachment(f"video_{tag}.mp4", media.reference(part), media_type="video/mp4")
    if (part := item.voice_item) and not part.text:
        suffix, media_type = _AUDIO.get(part.encode_type, ("silk", "audio/silk"))
        return Attachment(
            f"voice_{tag}.{suffix}", media.reference(part), media_type=media_type, voice=True
        )
    return None


async def _quoted(reference: wire.Reference, quotes: Quotes) -> str:
    item = reference.message_item or wire.Item()
    if words := _words(item):
        return words
    for message_id in filter(None, (reference.svr_id, item.msg_id)):
        if text := await quotes.find(str(message_id)):
            return text
    attachment = _attachment(item, "quoted")
    return f"[{attachment.name}]" if attachment else reference.title or _FORGOTTEN
