"""What a callback says and carries, as an `Incoming`."""

from adapters.wechat.callbacks.envelope import Fields
from bot.channel import Attachment, Incoming, Press

_MEDIA = {
    "image": ("jpg", "image/jpeg"),
    "voice": ("amr", "audio/amr"),
    "video": ("mp4", "video/mp4"),
    "shortvideo": ("mp4", "video/mp4"),
    "file": ("bin", ""),
}
_DESCRIBED = {
    "location": ("Label", "Location_X", "Location_Y"),
    "link": ("Title", "Description", "Url"),
}


def key_of(fields: Fields) -> str:
    """An event has no id of its own."""
    event = ":".join(fields.get(name, "") for name in ("CreateTime", "Event", "EventKey"))
    return f"{fields.get('FromUserName')}:{fields.get('MsgId') or event}"


def read(fields: Fields, press: Press | None = None) -> Incoming | None:
    """None for an event that asks for no answer."""
    text, attachments = ("", ()) if press else _content(fields)
    sender = fields.get("FromUserName")
    if not sender or not (text or attachments or press):
        return None
    return Incoming(
        key=key_of(fields),
        sender=sender,
        chat=sender,
        text=text,
        message_id=fields.get("MsgId", ""),
        attachments=attachments,
        press=press,
        language="zh",
    )


def _content(fields: Fields) -> tuple[str, tuple[Attachment, ...]]:
    kind = fields.get("MsgType", "")
    if kind == "event":
        return "/start" if fields.get("Event") == "subscribe" else "", ()
    if kind == "text":
        return fields.get("Content", "").strip(), ()
    if recognised := fields.get("Recognition", "").strip():
        return recognised, ()
    if kind in _MEDIA and (media := fields.get("MediaId")):
        suffix, media_type = _MEDIA[kind]
        name = fields.get("FileName") or f"{kind}_{fields.get('MsgId')}.{suffix}"
        return "", (Attachment(name, media, media_type=media_type, voice=kind == "voice"),)
    if kind in _DESCRIBED:
        details = ", ".join(filter(None, map(fields.get, _DESCRIBED[kind])))
        return f"[{kind.title()}: {details}]", ()
    return f"[WeChat does not pass on this {kind}: {fields.get('Title') or 'no title'}]", ()
