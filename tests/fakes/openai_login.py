"""OpenAI's sign-in: PKCE, codes that work once, and refresh tokens that rotate."""

import asyncio
import base64
import hashlib
import secrets

from aiohttp import web
from yarl import URL

from tests.rig.server import LoopbackServer

CLIENT_ID = "oaiapp_test"
RESOURCE = "https://api.openai.com/v1"


class FakeLogin(LoopbackServer):
    """`model` accepts only the newest access token."""

    def __init__(self, model):
        super().__init__()
        self.model = model
        self.visits = []
        self.refresh_token = None
        self.refreshes = 0
        self.expires_in = 3600
        self.declines = False
        self.withheld_scope = ""
        self.may_answer = asyncio.Event()
        self.may_answer.set()
        self._codes = {}
        self.app.router.add_get("/api/accounts/authorize", self._authorize)
        self.app.router.add_post("/api/accounts/oauth/token", self._token)
        self.app.router.add_post("/api/accounts/oauth/revoke", self._revoke)

    async def _authorize(self, request):
        asked = dict(request.query)
        self.visits.append(asked)
        back, first = URL(asked["redirect_uri"]), asked["client_id"] == "dynamic_agent_client"
        if not (
            (back.host, back.path) == ("127.0.0.1", "/auth/callback")
            and (asked["code_challenge_method"], asked["resource"]) == ("S256", RESOURCE)
            and asked["ext_agent_host_id"].startswith("urn:uuid:")
            and ("agent_name_hint" in asked if first else asked["client_id"] == CLIENT_ID)
        ):
            raise web.HTTPBadRequest
        code = secrets.token_hex()
        self._codes[code] = asked
        answer = {"code": code, **({"client_id": CLIENT_ID} if first else {})}
        answer = {"error": "access_denied"} if self.declines else answer
        raise web.HTTPFound(back.with_query(state=asked["state"], **answer))

    async def _token(self, request):
        form = await request.post()
        if form["grant_type"] == "refresh_token":
            self.refreshes += 1
            valid = form["refresh_token"] == self.refresh_token
        else:
            asked = self._codes.pop(form["code"], {})
            digest = hashlib.sha256(form["code_verifier"].encode()).digest()
            proof = base64.urlsafe_b64encode(digest).rstrip(b"=").decode(), form["redirect_uri"]
            valid = proof == (asked.get("code_challenge"), asked.get("redirect_uri"))
        if not valid or (form["client_id"], form["resource"]) != (CLIENT_ID, RESOURCE):
            return web.json_response({"error": "invalid_grant"}, status=400)
        self.model.api_key, self.refresh_token = secrets.token_hex(), secrets.token_hex()
        granted = {
            "access_token": self.model.api_key,
            "refresh_token": self.refresh_token,
            "expires_in": self.expires_in,
            "scope": self.visits[-1]["scope"].replace(self.withheld_scope, ""),
        }
        await self.may_answer.wait()
        return web.json_response(granted)

    async def _revoke(self, request):
        if (await request.post())["token"] == self.refresh_token:
            self.refresh_token = None
        return web.Response()
