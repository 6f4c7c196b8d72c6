"""Files to and from Slack."""

import json
import re
from collections.abc import AsyncIterator

import aiohttp

from adapters.slack.api import Api, unreachable
from bot.channel import File, Refused, TryAgain
from bot.channel.files import opened
from bot.channel.network import NETWORK_ERRORS, cause_of, is_within, transfer_timeout

MAX_FILE = 2**30
_FILE_HOST = "https://files.slack.com"


async def download(api: Api, file_id: str) -> AsyncIterator[bytes]:
    file = (await api.call("files.info", file=file_id))["file"]
    url = file.get("url_private_download") or file.get("url_private") or ""
    if file.get("is_external") or not is_within(url, (_FILE_HOST, api.client.base_url)):
        raise Refused("Slack holds only a link to this file. Upload the file itself.")
    # aiohttp drops this header if a redirect leads to another host.
    headers = {"Authorization": f"Bearer {api.client.token}"}
    try:
        async with api.http.get(url, headers=headers, timeout=_patience(api)) as response:
            if response.status == 429 or response.status >= 500:
                raise TryAgain(f"Slack did not hand over the file (HTTP {response.status}).")
            if response.status != 200 or _is_login_page(response, file.get("size")):
                raise Refused(
                    "Slack would not hand over the file. Check that the app has files:read, "
                    "and install it again."
                )
            async for chunk in response.content.iter_any():
                yield chunk
    except NETWORK_ERRORS as error:
        raise unreachable(cause_of(error)) from None


def _is_login_page(response: aiohttp.ClientResponse, size: int | None) -> bool:
    is_the_file = response.content_disposition is not None or response.content_length == size
    return response.content_type == "text/html" and not is_the_file


async def upload(api: Api, file: File, channel: str, thread: str) -> None:
    name = re.sub(r"[\x00-\x1f\x7f<>/\ud800-\udfff]", "_", file.name)
    async with opened(file) as (handle, size):
        if not 0 < size <= MAX_FILE:
            raise Refused("Slack takes no file " + ("over 1 GB." if size else "that is empty."))
        slot = await api.call("files.getUploadURLExternal", filename=name, length=size)
        try:
            sending = api.http.post(slot["upload_url"], data=handle, timeout=_patience(api))
            async with sending as response:
                if response.status != 200:
                    raise TryAgain(f"Slack did not take the file (HTTP {response.status}).")
        except NETWORK_ERRORS as error:
            raise unreachable(cause_of(error)) from None
    await api.call(
        "files.completeUploadExternal",
        files=json.dumps([{"id": slot["file_id"], "title": name}]),
        channel_id=channel,
        thread_ts=thread or None,
    )


def _patience(api: Api) -> aiohttp.ClientTimeout:
    return transfer_timeout(4 * api.timeout)
