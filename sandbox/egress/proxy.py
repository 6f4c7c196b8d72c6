"""One session's proxy: which hosts its programs reach, and which they were refused."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import TYPE_CHECKING

from sandbox.egress.policy import Verdict
from sandbox.egress.settings import EgressSettings
from sandbox.egress.tunnels import Tunnel

if TYPE_CHECKING:
    from sandbox.egress.guard import Guard
    from sandbox.egress.remote import Remote
    from sandbox.egress.wire import Target

MAX_REFUSED = 20
_RECHECK_SECONDS = 1


class Proxy:
    """What only a connection needs is imported by the first one: most sessions make none."""

    def __init__(
        self,
        settings: EgressSettings,
        ask: Callable[[str], Awaitable[Verdict]],
        guard: "Guard | None" = None,
    ) -> None:
        self._settings = settings
        self._ask = ask
        self._guard = guard
        self._refused: dict[Verdict, list[str]] = {Verdict.ASK: [], Verdict.BAR: []}

    def take_refused(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Since the last take: hosts that may be asked about, and barred or private ones."""
        refused, self._refused = self._refused, {Verdict.ASK: [], Verdict.BAR: []}
        return tuple(refused[Verdict.ASK]), tuple(refused[Verdict.BAR])

    async def serve(self, tunnel: Tunnel) -> None:
        from sandbox.egress import exchange

        await exchange.serve(tunnel, self._reach)

    @asynccontextmanager
    async def _reach(self, target: "Target") -> AsyncIterator["Remote"]:
        """A connection to the target, which lasts only while its host stays allowed."""
        from sandbox.egress import guard, remote
        from sandbox.egress.wire import Refusal

        host = target.host
        self._guard = self._guard or guard.Guard(self._settings)
        try:
            # Nobody is asked about an address that their answer could not open.
            if (address := guard.literal(host)) and not self._guard.permits(address, target.port):
                raise guard.PrivateAddress(host)
            # This comes before any look-up, because a DNS query would carry data out.
            if (verdict := await self._ask(host)) is not Verdict.ALLOW:
                self._note(verdict, host)
                reason = "is not allowed yet" if verdict is Verdict.ASK else "is barred by an admin"
                raise Refusal(HTTPStatus.FORBIDDEN, f"{host} {reason}.")
            watcher = asyncio.create_task(self._watch(host, asyncio.current_task()))
            try:
                async with remote.connect(self._guard, target) as server:
                    yield server
            finally:
                watcher.cancel()
        except guard.PrivateAddress as error:
            self._note(Verdict.BAR, host)
            raise Refusal(HTTPStatus.FORBIDDEN, str(error)) from None

    async def _watch(self, host: str, connection: asyncio.Task[object] | None) -> None:
        assert connection
        try:
            while True:
                await asyncio.sleep(_RECHECK_SECONDS)
                if await self._ask(host) is not Verdict.ALLOW:
                    break
        except Exception:
            connection.cancel()  # No answer is no permission.
            raise
        connection.cancel()

    def _note(self, verdict: Verdict, host: str) -> None:
        hosts = self._refused[verdict]
        if host not in hosts and len(hosts) < MAX_REFUSED:
            hosts.append(host)
