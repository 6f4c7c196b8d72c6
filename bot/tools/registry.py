"""Every pack, and which of its tools a turn may use."""

import asyncio
import time
from typing import TYPE_CHECKING

from bot.agent.turn import Turn
from bot.tools import code, effects, files, finding, media, memory, schedule
from bot.tools.tool import Pack, Tool, ToolError
from sandbox.manager import Status

if TYPE_CHECKING:
    from bot.app import App

PACKS = (code.PACK, files.PACK, media.PACK, memory.PACK, memory.KNOWLEDGE, schedule.PACK)
IN_WORKSPACE = frozenset(tool for pack in PACKS if pack.needs_sandbox for tool in pack.tools)
FOLLOW_UPS = {tool.schema.name: tool for tool in (effects.remove_files, effects.allow_hosts)}
PROBE_AGAIN_SECONDS = 30

_BY_NAME = {tool.schema.name: (pack, tool) for pack in PACKS for tool in pack.tools}
_FINDING = {tool.schema.name: tool for tool in (finding.find_tools, finding.use_tool)}


class Registry:
    def __init__(self, app: "App") -> None:
        self._app = app
        self._status = Status(None, "")
        self._next_probe = 0.0
        self._probing = asyncio.Lock()

    async def sandbox_status(self) -> Status:
        """A missing sandbox is looked for again, so that starting Docker needs no restart."""
        if not self._status.backend:
            async with self._probing:
                if time.monotonic() >= self._next_probe:
                    self._status = await self._app.sandboxes.probe()
                    self._next_probe = time.monotonic() + PROBE_AGAIN_SECONDS
        return self._status

    async def offered(self, turn: Turn) -> list[Tool]:
        """The core tools of the packs that the persona may use, and a way to reach the rest."""
        usable = await self._usable(turn)
        direct = [tool for pack, tool in usable if tool in pack.core]
        return direct + list(_FINDING.values()) if len(direct) < len(usable) else direct

    async def on_demand(self, turn: Turn) -> list[tuple[str, Tool]]:
        return [(p.name, tool) for p, tool in await self._usable(turn) if tool not in p.core]

    async def find(self, name: str, turn: Turn) -> Tool:
        offered = {tool.schema.name: tool for tool in await self.offered(turn)}
        if name in offered:
            return offered[name]
        if name not in _BY_NAME:
            raise ToolError(f"There is no tool {name[:80]!r}. Use: {', '.join(offered) or 'none'}.")
        pack, tool = _BY_NAME[name]
        if obstacle := self._obstacle(pack, turn) or pack.lacks(self._app, tool):
            raise ToolError(obstacle)
        return tool

    async def _usable(self, turn: Turn) -> list[tuple[Pack, Tool]]:
        await self.sandbox_status()
        packs = (pack for pack in PACKS if not self._obstacle(pack, turn))
        return [(p, tool) for p in packs for tool in p.tools if not p.lacks(self._app, tool)]

    def _obstacle(self, pack: Pack, turn: Turn) -> str:
        persona = turn.persona
        if persona.tools is not None and pack.name not in persona.tools:
            return f"The persona {persona.name} may not use the {pack.name} tools."
        if pack.needs_sandbox and not self._status.backend:
            return f"There is no sandbox. {self._status.detail}"
        if pack.is_personal and not turn.is_personal:
            return f"The {pack.name} tools read personal data, so they work only in a private chat."
        return ""
