"""Every tool, and which of them a persona has."""

import asyncio
import time

from bot.tools import code, effects, files
from bot.tools.tool import Tool, ToolError
from personas.loader import Persona
from sandbox.manager import Sandboxes, Status

TOOLS = (
    code.shell,
    files.read_file,
    files.write_file,
    files.edit_file,
    files.delete_file,
    files.send_file,
)
FOLLOW_UPS = {tool.schema.name: tool for tool in (effects.remove_files, effects.allow_hosts)}
PROBE_AGAIN_SECONDS = 30


class Registry:
    def __init__(self, sandboxes: Sandboxes) -> None:
        self._sandboxes = sandboxes
        self._status = Status(None, "")
        self._next_probe = 0.0
        self._probing = asyncio.Lock()

    async def sandbox_status(self) -> Status:
        """A missing sandbox is looked for again, so that starting Docker needs no restart."""
        if not self._status.backend:
            async with self._probing:
                if time.monotonic() >= self._next_probe:
                    self._status = await self._sandboxes.probe()
                    self._next_probe = time.monotonic() + PROBE_AGAIN_SECONDS
        return self._status

    async def offered(self, persona: Persona) -> list[Tool]:
        status = await self.sandbox_status()
        return [tool for tool in TOOLS if _permits(persona, tool)] if status.backend else []

    async def find(self, name: str, persona: Persona) -> Tool:
        offered = {tool.schema.name: tool for tool in await self.offered(persona)}
        if name in offered:
            return offered[name]
        if all(tool.schema.name != name for tool in TOOLS):
            raise ToolError(f"There is no tool {name[:80]!r}. Use: {', '.join(offered) or 'none'}.")
        if not self._status.backend:
            raise ToolError(f"There is no sandbox. {self._status.detail}")
        raise ToolError(f"The persona {persona.name} may not use {name}.")


def _permits(persona: Persona, tool: Tool) -> bool:
    return persona.tools is None or tool.pack in persona.tools
