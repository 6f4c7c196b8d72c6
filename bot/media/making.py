"""New pictures and speech."""

import aiohttp
import msgspec

from bot.agent.model import spender_of
from bot.agent.turn import Turn
from bot.language import tr
from bot.media import api
from bot.media.errors import MediaError
from bot.media.formats import Format, picture_format, sound_format
from bot.models.endpoint import Endpoint
from bot.models.exchange import Usage
from sandbox.egress.client import guarded_client
from sandbox.egress.guard import Guard, PrivateAddress

TOKENS_PER_PICTURE = 16_384
TOKENS_AROUND_A_PROMPT = 100
SPOKEN_TOKENS_PER_BYTE = 2
USUAL_VOICE = "alloy"
DOWNLOAD_SECONDS = 60


class _Picture(msgspec.Struct):
    b64_json: bytes | None = None
    url: str | None = None


class _Pictures(msgspec.Struct):
    data: list[_Picture]
    usage: api.Counted | None = None


async def draw(turn: Turn, prompt: str) -> tuple[bytes, Format]:
    """Raises one of errors.FAILURES."""

    async def work(endpoint: Endpoint) -> tuple[list[_Picture], Usage | None]:
        body = {"model": endpoint.name, "prompt": prompt, "n": 1}
        if "gpt-image" not in endpoint.name:  # which gives nothing else, and refuses the field
            body["response_format"] = "b64_json"
        sent = await api.post(turn.app.http, endpoint, "images/generations", json=body)
        answer = api.decoded(sent, _Pictures)
        counted = answer.usage and answer.usage.as_usage()
        return answer.data, counted if counted and counted.output_tokens else None

    worst = Usage(len(prompt.encode()) + TOKENS_AROUND_A_PROMPT, TOKENS_PER_PICTURE)
    pictures = await turn.app.roles.call("image", spender_of(turn), worst, work)
    made = pictures[0] if pictures else _Picture()
    content = made.b64_json or (await _download(turn, made.url) if made.url else b"")
    return _recognised(content, picture_format(content))


async def speak(turn: Turn, text: str) -> tuple[bytes, Format]:
    """Raises one of errors.FAILURES."""

    async def work(endpoint: Endpoint) -> tuple[bytes, None]:
        body = {
            "model": endpoint.name,
            "input": text,
            "voice": _voice_of(turn, endpoint) or USUAL_VOICE,
            "response_format": "mp3",  # every platform plays it
        }
        return await api.post(turn.app.http, endpoint, "audio/speech", json=body), None

    worst = Usage(len(text), SPOKEN_TOKENS_PER_BYTE * len(text.encode()))
    content = await turn.app.roles.call("speech", spender_of(turn), worst, work)
    return _recognised(content, sound_format(content))


def _voice_of(turn: Turn, endpoint: Endpoint) -> str:
    links = turn.app.roles.chains.serving("speech")
    its = (link for link in links if link.connected and link.connected.endpoint is endpoint)
    return next((link.settings.voice for link in its), "")


async def _download(turn: Turn, url: str) -> bytes:
    timeout = aiohttp.ClientTimeout(total=DOWNLOAD_SECONDS)
    try:
        async with (
            guarded_client(Guard(turn.app.settings.sandbox), timeout=timeout) as http,
            http.get(url, raise_for_status=True) as response,
        ):
            return await api.read_whole(response)
    except PrivateAddress:
        raise MediaError(tr("The picture is at a private address, which is not open.")) from None
    except (aiohttp.ClientError, TimeoutError):
        raise MediaError(tr("The picture could not be downloaded.")) from None


def _recognised(content: bytes, format: Format | None) -> tuple[bytes, Format]:
    if format is None:
        raise api.unusable()
    return content, format
