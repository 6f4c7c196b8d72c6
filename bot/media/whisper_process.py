"""python whisper_process.py MODEL SECONDS < recording

Prints the words and the length as JSON. It imports nothing of ours, because it may run in
another environment.
"""

import io
import json
import os
import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

UNREADABLE, TOO_LONG = 65, 66  # exit codes
LONGEST_MINUTES = 30
RATE = 16_000
# FFmpeg's other formats include playlists, which open further files.
CONTAINERS = "ogg,mp3,aac,mov,matroska,wav,flac,amr"
SILENT = 0.002  # of full volume. Given silence, Whisper makes words up


def main(model: str, seconds: str) -> None:
    signal.alarm(int(seconds))  # it ends even if the bot is killed
    os.nice(10)
    samples = _decode(sys.stdin.buffer.read())
    text = _words(model, samples) if abs(samples).max() > SILENT else ""
    print(json.dumps({"text": text, "duration": len(samples) / RATE}))


def _decode(content: bytes) -> Any:
    av, numpy = _library("av"), _library("numpy")
    resampler = av.AudioResampler("flt", "mono", RATE)
    pieces, count = [], 0
    try:
        with av.open(io.BytesIO(content), options={"format_whitelist": CONTAINERS}) as recording:
            for packet in recording.demux(recording.streams.audio[0]):
                try:
                    frames = packet.decode()
                except av.InvalidDataError:  # a player skips it too: MP3s end in odd tags
                    continue
                for piece in (piece for frame in frames for piece in resampler.resample(frame)):
                    pieces.append(piece.to_ndarray()[0])
                    count += piece.samples
                if count > LONGEST_MINUTES * 60 * RATE:
                    sys.exit(TOO_LONG)
        return numpy.concatenate(pieces)
    except (av.FFmpegError, IndexError, ValueError):
        sys.exit(UNREADABLE)


def _words(model: str, samples: Any) -> str:
    _library("torch")
    try:
        recognise = _library("transformers").pipeline(
            "automatic-speech-recognition",
            str(Path(model).expanduser()),
            model_kwargs={"use_safetensors": True},
            trust_remote_code=False,
        )
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot load the model {model}: {' '.join(str(error).split())}")
    # Time stamps are how it gets past the first 30 seconds.
    return str(recognise(samples, return_timestamps=True)["text"])


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        sys.exit(f"{name} is missing. Run: {sys.executable} -m pip install av torch transformers")


if __name__ == "__main__":
    main(*sys.argv[1:])
