"""Real speech, as Ogg Opus like Telegram's, through the real bot to whisper-tiny."""

import io
import re
import subprocess
import wave

import psutil
import pytest

from tests.live import parts
from tests.media.support import charged, sends_voice

SENTENCE = "Please remind me to buy milk and water tomorrow morning."
FILLER = (
    "Last summer we went to the sea with our children. The weather was warm and the water was "
    "clear. Every morning we walked to the market for bread and fruit. In the afternoon my "
    "brother went fishing with an old man from the village. They never caught anything. One "
    "night there was a storm, and all the lights went out. We sat in the kitchen and told "
    "stories until it was over. On the way home the train was three hours late, and nobody "
    "could tell us why. Next year we would like to see the mountains."
)


@pytest.fixture(scope="module")
def weights():
    return parts.download(parts.WHISPER, "*.json", "*.safetensors", "*.txt")


@pytest.fixture(autouse=True)
async def listening(weights, room, monkeypatch):
    monkeypatch.setattr("tests.room.PATIENCE", 600)
    await room.start(
        roles__transcription=f"whisper/{parts.WHISPER}",
        models__whisper__python=parts.whisper_python(),
    )


def as_opus(sound):
    opusenc = parts.program("opusenc", "install the package opus-tools")
    command = (opusenc, "--quiet", "--ignorelength", "--bitrate", "32", "-", "-")
    return parts.run(*command, input=sound, stdout=subprocess.PIPE).stdout


def spoken(text):
    espeak = parts.program("espeak-ng", "install the package espeak-ng")
    command = (espeak, "-v", "en-us", "-s", "140", "--stdout", text)
    return as_opus(parts.run(*command, stdout=subprocess.PIPE).stdout)


async def heard(room, text):
    sends_voice(room.ana, spoken(text))
    await room.ana.hears("You said")
    transcript = room.seen_by_model("user")[-1].rpartition("]\n")[2]
    print(f"\n  Spoken: {text}\n  Heard:  {transcript}")
    await room.settled()
    return transcript


def share_of_words(text, transcript):
    said, written = (set(re.findall("[a-z]+", one.lower())) for one in (text, transcript))
    return len(said & written) / len(said)


async def test_a_voice_message_is_transcribed_and_the_bot_keeps_no_model(room):
    bot = psutil.Process()
    memory, children = bot.memory_info().rss, set(bot.children())

    assert share_of_words(SENTENCE, await heard(room, SENTENCE)) > 0.5

    ((tokens, _),) = charged(room, "transcription")
    assert 2 < tokens / 32 < 8
    assert set(bot.children()) <= children
    assert bot.memory_info().rss - memory < 20e6


async def test_words_after_the_first_thirty_seconds_are_heard_with_a_model_in_a_folder(
    room, weights
):
    await room.start(roles__transcription="whisper", models__whisper__name=weights)

    transcript = await heard(room, f"{FILLER} {SENTENCE}")

    assert charged(room, "transcription")[0][0] / 32 > 35
    assert share_of_words(SENTENCE, transcript[-2 * len(SENTENCE) :]) > 0.5


async def test_silence_and_damage_give_no_words(room):
    with wave.open(silence := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 16_000, 0, "NONE", ""))
        sound.writeframes(bytes(64_000))

    sends_voice(room.ana, as_opus(silence.getvalue()))
    await room.ana.hears("I heard no words")
    sends_voice(room.ana, b"OggS" + bytes(range(256)) * 9)
    await room.ana.hears("The recording is damaged")
