"""The one aiohttp server: health, and the routes that adapters add."""

import contextlib
import hmac
import logging
from collections.abc import AsyncIterator, Mapping

from aiohttp import web

from bot.chat.channels import Connection
from bot.errors import StartupError
from bot.store.database import Database
from bot.web.settings import WebSettings

log = logging.getLogger(__name__)


@contextlib.asynccontextmanager
async def serving(
    settings: WebSettings, channels: Mapping[str, Connection], database: Database
) -> AsyncIterator[str]:
    """Yields the server's URL."""

    async def health(request: web.Request) -> web.Response:
        problems = {name: link.problem for name, link in channels.items()}
        down = {
            name: why for name, why in (problems | {"database": database.problem}).items() if why
        }
        report: dict[str, object] = {
            "ok": not down,
            "channels": {name: "down" if name in down else "up" for name in channels},
        }
        if _is_admin(request, settings):
            report["problems"] = down
        return web.json_response(report, status=503 if down else 200)

    application = web.Application()
    application.router.add_get("/healthz", health)
    for connection in channels.values():
        application.add_routes(connection.routes)
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.host, settings.port).start()
        except OSError as error:
            raise StartupError(
                f"Cannot listen on {settings.host}:{settings.port} ({error.strerror}). "
                "Change GREENROOM_WEB__PORT or GREENROOM_WEB__HOST."
            ) from error
        url = f"http://{settings.host}:{runner.addresses[0][1]}"
        log.info("Listening on %s", url)
        yield url
    finally:
        await runner.cleanup()


def _is_admin(request: web.Request, settings: WebSettings) -> bool:
    if settings.admin_token is None:
        return False
    given = request.headers.get("Authorization", "").encode(errors="replace")
    return hmac.compare_digest(given, f"Bearer {settings.admin_token.get_secret_value()}".encode())
