"""From a recording to its words."""

import math

import aiohttp
import msgspec

from bot.agent.model import spender_of
from bot.agent.turn import Turn
from bot.language import tr
from bot.media import api, local_whisper
from bot.media.errors import MediaError
from bot.media.formats import LARGEST_RECORDING, Format, sound_format
from bot.models.endpoint import Endpoint
from bot.models.exchange import Usage
from bot.roles.settings import WHISPER_URL

WRITTEN_TOKENS_PER_SECOND = 8  # fast speech, in a language that tokenizes badly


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

    async def work(endpoint: Endpoint) -> tuple[str, Usage | None]:
        if endpoint.base_url == WHISPER_URL:
            body = await local_whisper.run(turn.app, endpoint, content)
        else:
            form = _form(endpoint, content, format)
            body = await api.post(turn.app.http, endpoint, "audio/transcriptions", data=form)
        answer = api.decoded(body, _Transcription)
        counted = answer.usage or api.Counted(seconds=answer.duration or 0)
        return answer.text.strip(), counted.as_usage()

    # Only decoding would tell its length, so this is the longest that its size allows.
    seconds = math.ceil(len(content) / format.slowest)
    worst = Usage(seconds * api.TOKENS_PER_SECOND, seconds * WRITTEN_TOKENS_PER_SECOND)
    return await turn.app.roles.call("transcription", spender_of(turn), worst, work)


def _form(endpoint: Endpoint, content: bytes, format: Format) -> aiohttp.FormData:
    # Whisper gives the length only in the verbose format, which other models refuse.
    is_whisper = "whisper" in endpoint.name.lower()
    form = aiohttp.FormData(
        {"model": endpoint.name, "response_format": "verbose_json" if is_whisper else "json"}
    )
    # Servers go by the name's ending, and refuse some that platforms use, such as .oga.
    form.add_field("file", content, filename=f"a.{format.suffix}", content_type=format.media_type)
    return form
