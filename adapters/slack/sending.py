"""One outgoing message, with a way round each refusal that would otherwise lose it."""

import contextlib
import re
import time

from msgspec.structs import replace

from adapters.slack import files
from adapters.slack.api import Api, BadToken, Json, MissingScope, Rejected
from adapters.slack.directory import Directory
from adapters.slack.formatting import Rendered, button_rows, fallback, inert, render, without_links
from adapters.slack.wire import position
from bot.channel import Outgoing, Receipt, Speaker, TryAgain

# All replies share 50 edits a minute, and final texts need some of them.
PREVIEW_SECONDS = 1.5
_NOT_EDITABLE = ("message_not_found", "cant_update_message", "edit_window_closed")
_BAD_BLOCKS = ("invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long")
_NO_THREAD = ("thread_not_found", "cannot_reply_to_message", "invalid_thread_ts")
_NO_PARSING = {"parse": "none", "link_names": False}
# Slack fetches a previewed link unasked, so a misled model could leak data through one.
_NO_UNFURLS = {"unfurl_links": False, "unfurl_media": False}
# `icon_emoji` takes only Slack's names for emoji, while its pictures go by code point.
_EMOJI_PICTURES = "https://a.slack-edge.com/production-standard-emoji-assets/14.0/google-large"


class Writer:
    def __init__(self, api: Api, directory: Directory, *, paced: bool) -> None:
        self._api = api
        self._directory = directory
        self._preview_gap = PREVIEW_SECONDS if paced else 0
        self._next_preview = 0.0
        self._may_customize = True

    async def send(self, message: Outgoing) -> Receipt:
        channel = await self._directory.channel_of(message.chat)
        if message.file:
            await files.upload(self._api, message.file, channel, message.thread)
            if not message.text and not message.buttons:
                return Receipt("")  # Slack does not tell which message will show the file
        ts = await self._send_text(channel, message)
        return Receipt(ts, position(ts))

    async def _send_text(self, channel: str, message: Outgoing) -> str:
        rendered = render(message.text, message.markdown)
        try:
            if message.replaces and await self._replace(channel, message, rendered):
                return message.replaces
            return await self._post(channel, message, rendered)
        except Rejected as error:
            if message.thread and error.code in _NO_THREAD:
                return await self._send_text(channel, replace(message, thread=""))
            if message.markdown and error.code in _BAD_BLOCKS:
                return await self._send_text(channel, replace(message, markdown=False))
            raise

    async def _replace(self, channel: str, message: Outgoing, rendered: Rendered) -> bool:
        """False if the text has to go as a new message."""
        # An edit has no switch for unfurls, so no link is ever sent in one.
        if not rendered.has_links:
            try:
                with contextlib.suppress(Rejected):  # a table cannot replace rich text, for one
                    if await self._edit(channel, message, rendered):
                        return True
            except TryAgain as error:
                if error.wait is None:  # a new message need not wait for the limit on edits
                    raise
        with contextlib.suppress(Rejected):  # a preview that stays is better than no reply
            await self._api.call("chat.delete", channel=channel, ts=message.replaces)
        return False

    async def preview(self, message: Outgoing) -> str:
        if time.monotonic() < self._next_preview:
            return message.replaces
        self._next_preview = time.monotonic() + self._preview_gap
        blocks, text, _ = render(message.text, message.markdown)
        rendered = Rendered(without_links(blocks), inert(text))
        channel = await self._directory.channel_of(message.chat)
        try:
            if message.replaces and await self._edit(channel, message, rendered):
                return message.replaces
        except TryAgain as error:  # not passed on, as the final text need not wait for an edit
            self._next_preview += error.wait or 0
            return message.replaces
        return await self._post(channel, message, rendered)

    async def whisper(self, chat: str, thread: str, user: str, text: str) -> None:
        body = {"channel": await self._directory.channel_of(chat), "user": user, **_NO_PARSING}
        body |= {"text": fallback(inert(text)), "mrkdwn": False, **_in_thread(thread)}
        await self._api.write("chat.postEphemeral", body)

    async def _edit(self, channel: str, message: Outgoing, rendered: Rendered) -> bool:
        body = _content(channel, message, rendered._replace(text=inert(rendered.text)))
        try:
            await self._api.write("chat.update", body | {"ts": message.replaces})
        except Rejected as error:
            if error.code in _NOT_EDITABLE:
                return False
            raise
        return True

    async def _post(self, channel: str, message: Outgoing, rendered: Rendered) -> str:
        body = _content(channel, message, rendered) | _NO_UNFURLS | _in_thread(message.thread)
        look = _look(message.speaker) if message.speaker and self._may_customize else {}
        try:
            sent = await self._api.write("chat.postMessage", body | look | {"mrkdwn": False})
        except MissingScope as error:
            if not look:
                raise BadToken(str(error)) from None
            ts = await self._post(channel, replace(message, speaker=None), rendered)
            self._may_customize = False
            return ts
        return str(sent["ts"])


def _content(channel: str, message: Outgoing, rendered: Rendered) -> Json:
    blocks = rendered.blocks + button_rows(message.buttons)
    return {"channel": channel, "text": fallback(rendered.text), "blocks": blocks, **_NO_PARSING}


def _in_thread(thread: str) -> Json:
    return {"thread_ts": thread} if thread else {}


def _look(speaker: Speaker) -> Json:
    look, avatar = {"username": speaker.name[:80]}, speaker.avatar
    if re.fullmatch(r":[\w+-]+:", avatar):
        look["icon_emoji"] = avatar
    elif avatar.startswith(("https://", "http://")):
        look["icon_url"] = avatar
    elif not avatar.isascii():
        look["icon_url"] = f"{_EMOJI_PICTURES}/{'-'.join(f'{ord(c):04x}' for c in avatar)}.png"
    return look
