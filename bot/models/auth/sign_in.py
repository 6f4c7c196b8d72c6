"""One visit to OpenAI's sign-in page, from the link to the tokens."""

import asyncio
import base64
import contextlib
import hashlib
import secrets
import uuid
from collections.abc import AsyncIterator
from urllib.parse import parse_qsl, urlencode

from aiohttp import web

from bot.models.auth.login import PLAN_SCOPE, RESOURCE, Login, Saved
from bot.models.exchange import ModelError

USUAL_PORT = 1455
CALLBACK_PATH = "/auth/callback"
UNREGISTERED = "dynamic_agent_client"  # the callback brings this installation's own client id
SCOPES = f"openid profile email offline_access resource.invoke {PLAN_SCOPE}"


class SignIn:
    def __init__(self, login: Login, saved: Saved) -> None:
        self.redirect_uri = ""
        self._login, self._saved = login, saved
        self._state, self._verifier = secrets.token_urlsafe(32), secrets.token_urlsafe(64)
        self._answer: asyncio.Future[dict[str, str]] = asyncio.get_running_loop().create_future()

    @property
    def link(self) -> str:
        challenge = base64.urlsafe_b64encode(hashlib.sha256(self._verifier.encode()).digest())
        query = {
            "response_type": "code",
            "client_id": self._saved.client_id or UNREGISTERED,
            "ext_agent_host_id": self._saved.host_id,
            "redirect_uri": self.redirect_uri,
            "scope": SCOPES,
            "resource": RESOURCE,
            "state": self._state,
            "nonce": hashlib.sha256(self._state.encode()).hexdigest(),
            "code_challenge": challenge.rstrip(b"=").decode(),
            "code_challenge_method": "S256",
        }
        if not self._saved.client_id:
            query["agent_name_hint"] = "Greenroom"
        return f"{self._login.url}/authorize?{urlencode(query)}"

    def take(self, address: str) -> bool:
        """Whether the browser ended at this address because of this very link."""
        answer = dict(parse_qsl(address.strip().partition("?")[2].partition("#")[0]))
        state = answer.get("state", "").encode(errors="replace")
        if not secrets.compare_digest(state, self._state.encode()):
            return False
        if not self._answer.done():
            self._answer.set_result(answer)
        return True

    async def finish(self) -> None:
        answer = await self._answer
        if answer.get("error") == "access_denied":
            raise ModelError("The sign-in was declined.")
        client_id = self._saved.client_id or answer.get("client_id")
        if not client_id or "code" not in answer:
            raise ModelError(f"The sign-in failed ({answer.get('error', 'no code')!r}). Try again.")
        await self._login.redeem(
            client_id,
            code=answer["code"],
            code_verifier=self._verifier,
            redirect_uri=self.redirect_uri,
        )

    async def callback(self, request: web.Request) -> web.Response:
        if self.take(request.raw_path):
            return web.Response(text="You can close this page and go back to the terminal.")
        return web.Response(status=400, text="This is not the sign-in that Greenroom began.")


@contextlib.asynccontextmanager
async def signing_in(login: Login) -> AsyncIterator[SignIn]:
    """Listens for the browser on this machine alone."""
    saved = login.read()
    if not saved.host_id:
        saved = await login.register(host_id=uuid.uuid4().urn)
    visit = SignIn(login, saved)
    app = web.Application()
    app.router.add_get(CALLBACK_PATH, visit.callback)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, "127.0.0.1", USUAL_PORT).start()
        except OSError:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
        visit.redirect_uri = f"http://127.0.0.1:{runner.addresses[0][1]}{CALLBACK_PATH}"
        yield visit
    finally:
        await runner.cleanup()
