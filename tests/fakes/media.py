"""A server for transcription, speech and images, and a Telegram that plays voice messages."""

import asyncio
import base64
from collections import deque

from aiohttp import web
from openai.types.audio.speech_create_params import SpeechCreateParams
from openai.types.audio.transcription_create_params import TranscriptionCreateParamsNonStreaming
from openai.types.image_generate_params import ImageGenerateParamsNonStreaming

from tests.fakes.telegram import StrictTelegram, require
from tests.models.official import fits
from tests.rig.server import LoopbackServer

KEY = "sk-media-0123456789abcdef"
DRAWN = b"\x89PNG\r\n\x1a\n a drawing"
SPOKEN = b"ID3\x04 some speech"
SUFFIXES = ("flac", "mp3", "mp4", "mpeg", "mpga", "m4a", "ogg", "wav", "webm")
HANG = object()


def refusal(status, message):
    return web.json_response({"error": {"message": message}}, status=status)


class MediaServer(LoopbackServer):
    """It refuses a request that does not fit the `openai` package's types."""

    def __init__(self):
        super().__init__()
        self.requests = []
        self.refused = []
        self.downloads = []  # the headers of each
        self._script = deque()
        self.app.router.add_post("/v1/audio/transcriptions", self._transcribe)
        self.app.router.add_post("/v1/audio/speech", self._speak)
        self.app.router.add_post("/v1/images/generations", self._draw)
        self.app.router.add_get("/drawn.png", self._download)

    def will(self, *steps):
        """Each is a JSON answer, a whole response, or HANG."""
        self._script.extend(steps)

    async def _transcribe(self, request):
        form = await request.post()
        upload = form["file"]
        body = {**form, "file": upload.file.read()}
        fault = ""
        if upload.filename.rpartition(".")[2] not in SUFFIXES:
            fault = "Unrecognized file format"
        if len(body["file"]) > 25 * 2**20:
            fault = "Maximum content size limit exceeded"
        if body.get("response_format") == "verbose_json" and "whisper" not in body["model"]:
            fault = "verbose_json is not compatible with this model"
        kind = TranscriptionCreateParamsNonStreaming
        return await self._answer(request, body, kind, fault, {"text": "Hello."})

    async def _speak(self, request):
        body = await request.json()
        fault = "input is too long" if len(body["input"]) > 4096 else ""
        usual = web.Response(body=SPOKEN, content_type="audio/mpeg")
        return await self._answer(request, body, SpeechCreateParams, fault, usual)

    async def _draw(self, request):
        body = await request.json()
        is_unknown = "gpt-image" in body["model"] and "response_format" in body
        fault = "Unknown parameter: 'response_format'" if is_unknown else ""
        usual = {"created": 1, "data": [{"b64_json": base64.b64encode(DRAWN).decode()}]}
        return await self._answer(request, body, ImageGenerateParamsNonStreaming, fault, usual)

    async def _download(self, request):
        self.downloads.append(request.headers)
        return web.Response(body=DRAWN)

    async def _answer(self, request, body, kind, fault, usual):
        self.requests.append(body)
        if request.headers.get("Authorization") != f"Bearer {KEY}":
            return refusal(401, "Incorrect API key provided")
        if fault := fault or ("" if fits(body, kind) else f"It does not fit {kind.__name__}"):
            self.refused.append(fault)
            return refusal(400, fault)
        step = self._script.popleft() if self._script else usual
        if step is HANG:
            await asyncio.Future()
        return step if isinstance(step, web.Response) else web.json_response(step)


class TelegramWithVoice(StrictTelegram):
    def __init__(self):
        super().__init__()
        self._methods["sendvoice"] = self._send_voice

    def _send_voice(self, params):
        require(params["voice"].startswith((b"ID3", b"OggS")), "the voice is not playable")
        return self._send_file(params, "voice")
