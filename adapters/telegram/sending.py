"""One outgoing message, with a way round each refusal that would otherwise lose it."""

from typing import Any

from msgspec.structs import replace
from telegram import InputFile

from adapters.telegram.api import Api, BadRequest
from adapters.telegram.formatting import MAX_CAPTION, MAX_TEXT, Rendered, render
from bot.channel import Button, File, Outgoing, Refused
from bot.channel.files import form_name, opened
from bot.channel.network import TRANSFER_SECONDS

MAX_UPLOAD = 50 * 2**20
# Telegram fetches a previewed link unasked, so a misled model could leak data through one.
_NO_LINK_PREVIEW = {"is_disabled": True}
_NOT_EDITABLE = ("to edit not found", "can't be edited", "message_id_invalid", "no text in the")
_TOPIC_GONE = ("thread not found", "topic_closed", "topic_deleted")
_ROW_BUTTONS, _ROW_CHARACTERS = 4, 28  # a phone cuts the labels of a fuller row short


async def deliver(api: Api, message: Outgoing) -> int:
    """Returns the message's id."""
    try:
        if message.file:
            return await _send_file(api, message, message.file)
        return await _send_text(api, message)
    except BadRequest as error:
        if message.replaces and error.mentions("not modified"):
            return int(message.replaces)
        if message.replaces and error.mentions(*_NOT_EDITABLE):
            return await deliver(api, replace(message, replaces=""))
        if message.thread and error.mentions(*_TOPIC_GONE):
            return await deliver(api, replace(message, thread=""))
        if message.file and message.file.kind:  # too large a photo, or voice is turned off
            return await deliver(api, replace(message, file=replace(message.file, kind="")))
        if message.markdown:
            return await deliver(api, replace(message, markdown=False))
        raise


def address(chat: str, thread: str) -> dict[str, Any]:
    try:
        return {"chat_id": int(chat), "message_thread_id": int(thread) if thread else None}
    except ValueError:
        raise Refused(f"{chat!r} is not a Telegram chat: ids are numbers, not names.") from None


def _best_fit(message: Outgoing, limit: int) -> Rendered:
    rendered = render(message.text, message.markdown)
    return rendered if rendered.fits(limit) else render(message.text, markdown=False)


async def _send_text(api: Api, message: Outgoing) -> int:
    text, entities = _best_fit(message, MAX_TEXT)
    params = _envelope(message)
    params.update(text=text, entities=entities, link_preview_options=_NO_LINK_PREVIEW)
    if message.replaces:
        params.update(
            message_id=int(message.replaces), message_thread_id=None, reply_parameters=None
        )
    sent = await api.call("editMessageText" if message.replaces else "sendMessage", params)
    return int(sent["message_id"])


async def _send_file(api: Api, message: Outgoing, file: File) -> int:
    name = form_name(file.name)
    async with opened(file) as (handle, size):
        if size > MAX_UPLOAD:
            raise Refused(f"{name} is larger than the 50 MB that Telegram takes from a bot.")
        params = _envelope(message)
        caption = _best_fit(message, MAX_CAPTION)
        text_follows = not size or not caption.fits(MAX_CAPTION)
        if text_follows:
            params["reply_markup"] = None
        elif message.text:
            params["caption"], params["caption_entities"] = caption
        if size:
            kind = file.kind or "document"
            params[kind] = InputFile(handle, name, read_file_handle=False)
            sent = await api.call(f"send{kind.title()}", params, extra_seconds=TRANSFER_SECONDS)
        else:
            notice = f"{name} is empty, and Telegram does not carry empty files."
            alone = replace(message, text=notice, markdown=False, replaces="", buttons=())
            sent = {"message_id": await _send_text(api, alone)}
    if text_follows and message.text:
        return await deliver(api, replace(message, file=None))
    return int(sent["message_id"])


def _envelope(message: Outgoing) -> dict[str, Any]:
    params = address(message.chat, message.thread)
    if message.reply_to:
        params["reply_parameters"] = {
            "message_id": int(message.reply_to),
            "allow_sending_without_reply": True,
        }
    if message.buttons:
        params["reply_markup"] = {"inline_keyboard": _rows(message.buttons)}
    return params


def _rows(buttons: tuple[Button, ...]) -> list[list[dict[str, str]]]:
    rows: list[list[dict[str, str]]] = []
    for button in buttons:
        labels = [key["text"] for key in rows[-1]] + [button.label] if rows else []
        if (
            not 0 < len(labels) <= _ROW_BUTTONS
            or len(labels) * max(map(len, labels)) > _ROW_CHARACTERS
        ):
            rows.append([])
        rows[-1].append({"text": button.label, "callback_data": button.data})
    return rows
