"""The tokens of "Sign in with ChatGPT": keeping, renewing and revoking them."""

import asyncio
import contextlib
import fcntl
import os
import re
import time
from collections.abc import AsyncIterator
from pathlib import Path

import aiohttp
import msgspec
from msgspec import Struct
from msgspec.structs import replace

from bot.models.exchange import ModelError, Temporary

FILE_NAME = "openai-login.json"
RESOURCE = "https://api.openai.com/v1"
PLAN_SCOPE = "chatgpt.tokens.use.direct"
RENEW_EARLY_SECONDS = 120

_TIMEOUT = aiohttp.ClientTimeout(total=30)
_SIGN_IN = "Run `greenroom login openai`."


class Saved(Struct, frozen=True):
    # These two name this installation to OpenAI, and outlast a sign-out.
    host_id: str = ""
    client_id: str = ""
    access_token: str = ""
    refresh_token: str = ""
    expires_at: float = 0


class _Granted(Struct):
    access_token: str
    refresh_token: str | None = None
    expires_in: float = 3600
    scope: str = PLAN_SCOPE


class Login:
    """Reads its file for each request, so a running service follows `login` and `logout`."""

    def __init__(self, data_dir: Path, url: str, http: aiohttp.ClientSession) -> None:
        self.url = f"{url}/api/accounts"
        self._file = data_dir / FILE_NAME
        self._http = http
        self._distrusted = ""
        self._renewal: asyncio.Task[Saved] | None = None

    def read(self) -> Saved:
        try:
            return msgspec.json.decode(self._file.read_bytes(), type=Saved)
        except (FileNotFoundError, ValueError):
            return Saved()
        except OSError as error:
            raise ModelError(f"{self._file} cannot be read: {error.strerror}.") from None

    def require(self) -> Saved:
        saved = self.read()
        if not saved.access_token:
            raise ModelError(f"Nobody is signed in to ChatGPT. {_SIGN_IN}")
        return saved

    async def sign(self, method: str, url: str, body: bytes) -> dict[str, str]:
        saved = self.require()
        if self._is_stale(saved):
            if not self._renewal or self._renewal.done():
                self._renewal = asyncio.create_task(self._renew())
            # A refresh token works once, so a stopped turn must not lose the one that replaces it.
            saved = await asyncio.shield(self._renewal)
        return {"Authorization": f"Bearer {saved.access_token}"}

    def distrust(self, headers: dict[str, str]) -> bool:
        self._distrusted = headers["Authorization"].removeprefix("Bearer ")
        return True

    async def register(self, **names: str) -> Saved:
        async with self._locked():
            return self._write(replace(self.read(), **names))

    async def redeem(self, client_id: str, **proof: str) -> None:
        async with self._locked():
            saved = Saved(self.read().host_id, client_id)
            await self._grant(saved, grant_type="authorization_code", **proof)

    async def sign_out(self) -> bool:
        """The tokens are deleted in any case. Returns whether OpenAI has revoked them too."""
        async with self._locked():
            saved = self.read()
            self._write(Saved(saved.host_id, saved.client_id))
        form = {"token": saved.refresh_token, "token_type_hint": "refresh_token"}
        try:
            status, _ = await self._post("revoke", client_id=saved.client_id, **form)
        except Temporary:
            return False
        return status == 200

    def _is_stale(self, saved: Saved) -> bool:
        expiring = saved.expires_at < time.time() + RENEW_EARLY_SECONDS
        return expiring or saved.access_token == self._distrusted

    async def _renew(self) -> Saved:
        async with self._locked():
            saved = self.require()
            if not self._is_stale(saved):  # another process has renewed it
                return saved
            return await self._grant(
                saved, grant_type="refresh_token", refresh_token=saved.refresh_token
            )

    async def _grant(self, saved: Saved, **form: str) -> Saved:
        status, body = await self._post(
            "token", client_id=saved.client_id, resource=RESOURCE, **form
        )
        if status == 429 or status >= 500:
            raise Temporary(f"OpenAI's sign-in is busy or failing ({status}).")
        try:
            granted = msgspec.json.decode(body, type=_Granted)
        except ValueError:
            granted = None
        if not granted or not re.fullmatch(r"[!-~]+", granted.access_token):
            raise ModelError(f"OpenAI no longer accepts this sign-in ({status}). {_SIGN_IN}")
        if PLAN_SCOPE not in granted.scope.split():
            raise ModelError(f"The use of your ChatGPT plan was not allowed. {_SIGN_IN}")
        renewed = replace(
            saved,
            access_token=granted.access_token,
            refresh_token=granted.refresh_token or saved.refresh_token,
            expires_at=time.time() + granted.expires_in,
        )
        return self._write(renewed)

    async def _post(self, action: str, **form: str) -> tuple[int, bytes]:
        try:
            async with self._http.post(
                f"{self.url}/oauth/{action}", data=form, timeout=_TIMEOUT, allow_redirects=False
            ) as response:
                return response.status, await response.read()
        except (aiohttp.ClientError, TimeoutError):
            raise Temporary(f"Cannot reach {self.url}.") from None

    def _write(self, saved: Saved) -> Saved:
        draft = self._file.with_suffix(".new")
        with open(draft, "wb", opener=_owner_only) as stream:
            stream.write(msgspec.json.encode(saved))
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(self._file)
        return saved

    @contextlib.asynccontextmanager
    async def _locked(self) -> AsyncIterator[None]:
        try:
            lock = _owner_only(self._file.with_suffix(".lock"), os.O_WRONLY | os.O_CREAT)
            try:
                while not _try_lock(lock):  # noqa: ASYNC110 (another process holds it)
                    await asyncio.sleep(0.05)
                yield
            finally:
                os.close(lock)
        except OSError as error:
            raise ModelError(f"{self._file} cannot be written: {error.strerror}.") from None


def _owner_only(path: str | Path, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
