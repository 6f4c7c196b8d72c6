"""From a recording to its words."""

import asyncio
import math

import aiohttp
import msgspec

from bot.agent.model import spender_of
from bot.agent.turn import Turn
from bot.budget.estimate import likely_tokens
from bot.language import tr
from bot.media import api, local_whisper
from bot.media.errors import MediaError
from bot.media.formats import LARGEST_RECORDING, Format, sound_format
from bot.media.length import Length, length_of
from bot.models.endpoint import Endpoint
from bot.models.exchange import Estimate, Usage
from bot.roles.settings import WHISPER_URL

WRITTEN_TOKENS_PER_SECOND = 8  # fast speech, in a language that tokenizes badly
WRITTEN_BYTES_PER_SECOND = 14  # usual speech, in English or Chinese


class _Transcription(msgspec.Struct):
    text: str
    usage: api.Counted | None = None
    duration: float | None = None


async def transcribe(turn: Turn, content: bytes) -> str:
    """Raises one of errors.FAILURES. The result is empty if nothing was said."""
    if not turn.app.roles.has("transcription"):
        raise MediaError(tr("No model has the transcription role. The operator can set one."))
    if len(content) > LARGEST_RECORDING:
        raise MediaError(tr("It is over the limit of {n} MB.", n=LARGEST_RECORDING // 10**6))
    if (format := sound_format(content)) is None:
        raise MediaError(tr("It is not Ogg, MP3, M4A, AAC, WebM, WAV, FLAC or AMR."))
    length = await asyncio.to_thread(length_of, content, format)

    async def work(endpoint: Endpoint) -> tuple[str, Usage]:
        if endpoint.base_url == WHISPER_URL:
            body = await local_whisper.run(turn.app, endpoint, content)
        else:
            form = _form(endpoint, content, format)
            body = await api.post(turn.app.http, endpoint, "audio/transcriptions", data=form)
        answer = api.decoded(body, _Transcription)
        counted = answer.usage or api.Counted(seconds=answer.duration or 0)
        return answer.text.strip(), counted.as_usage() or _estimate(length, answer.text)

    seconds = max(length.longest, 1)
    worst = Usage(seconds * api.TOKENS_PER_SECOND, seconds * WRITTEN_TOKENS_PER_SECOND)
    return await turn.app.roles.call("transcription", spender_of(turn), worst, work)


def _estimate(length: Length, words: str) -> Estimate:
    """The words give away a recording that is longer than its size suggests."""
    spoken = math.ceil(len(words.encode()) / WRITTEN_BYTES_PER_SECOND)
    seconds = max(min(max(length.likely, spoken), length.longest), 1)
    written = min(likely_tokens(words), seconds * WRITTEN_TOKENS_PER_SECOND)
    return Estimate(seconds * api.TOKENS_PER_SECOND, written)


def _form(endpoint: Endpoint, content: bytes, format: Format) -> aiohttp.FormData:
    # Whisper gives the length only in the verbose format, which other models refuse.
    is_whisper = "whisper" in endpoint.name.lower()
    form = aiohttp.FormData(
        {"model": endpoint.name, "response_format": "verbose_json" if is_whisper else "json"}
    )
    # Servers go by the name's ending, and refuse some that platforms use, such as .oga.
    form.add_field("file", content, filename=f"a.{format.suffix}", content_type=format.media_type)
    return form
