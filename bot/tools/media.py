"""The `media` pack. What it needs is imported on first use."""

from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from bot.agent.entries import Returned
from bot.agent.turn import Turn
from bot.tools.tool import Pack, Risk, Tool, tool

if TYPE_CHECKING:
    from bot.app import App

Words = Annotated[str, Meta(min_length=1, max_length=4000)]


@tool(Risk.HARMLESS)
async def look_at_image(turn: Turn, path: str, question: str = "") -> str | Returned:
    """See or describe a picture, photo or chart in the workspace: JPEG, PNG, GIF or WebP."""
    from bot.media import tools

    return await tools.look(turn, path, question)


@tool(Risk.HARMLESS)
async def transcribe_audio(turn: Turn, path: str) -> str:
    """Turn the speech in a sound recording or voice file in the workspace into text."""
    from bot.media import tools

    return await tools.transcribe(turn, path)


@tool(Risk.HARMLESS)
async def generate_image(turn: Turn, prompt: Words) -> str:
    """Draw a new picture from a description. It is saved in the workspace and sent."""
    from bot.media import tools

    return await tools.draw(turn, prompt)


@tool(Risk.HARMLESS)
async def speak(turn: Turn, text: Words) -> str:
    """Say plain text aloud and send the speech as a voice message. Only when asked for audio."""
    from bot.media import tools

    return await tools.speak(turn, text)


_ROLES = {
    look_at_image: "vision",
    transcribe_audio: "transcription",
    generate_image: "image",
    speak: "speech",
}


def _lacks(app: "App", wanted: Tool) -> str:
    role = _ROLES[wanted]
    return "" if app.roles.has(role) else f"No model has the {role} role. The operator can set one."


PACK = Pack("media", tuple(_ROLES), lacks=_lacks)
