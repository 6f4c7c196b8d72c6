"""From a QR code to a binding."""

import asyncio

from aiohttp import ClientSession
from yarl import URL

from adapters.wechat.personal import wire
from adapters.wechat.personal.account import Binding
from adapters.wechat.personal.api import Api
from adapters.wechat.personal.settings import PersonalSettings
from bot.channel import ChannelError, LoginDialog, Refused, TryAgain

_CODES = 3
_NOBODY = "Nobody completed the scan in time."


async def new_code(settings: PersonalSettings, http: ClientSession) -> tuple[str, str]:
    """The handle to poll, and the address to draw."""
    # Who will scan is unknown, and one person's token must not go with another's login.
    answer = await Api(settings, http, settings.api_url).post(
        "get_bot_qrcode", {"local_token_list": []}, bot_type="3"
    )
    handle, url = answer.get("qrcode"), answer.get("qrcode_img_content")
    if not (handle and url):
        raise Refused("WeChat gave no QR code. The setting wechat.channel_version may be too old.")
    return str(handle), str(url)


class Login:
    def __init__(
        self, settings: PersonalSettings, http: ClientSession, dialog: LoginDialog
    ) -> None:
        self._settings = settings
        self._http = http
        self._dialog = dialog
        self._failure = _NOBODY

    async def run(self) -> Binding:
        try:
            async with asyncio.timeout(self._settings.login_seconds):
                for _ in range(_CODES):
                    handle, url = await new_code(self._settings, self._http)
                    await self._dialog.show_code(url)
                    if binding := await self._follow(handle):
                        return binding
        except TimeoutError:
            pass
        raise ChannelError(self._failure)

    async def _follow(self, handle: str) -> Binding | None:
        """None if it takes a fresh code."""
        server, digits, scanned = self._settings.api_url, "", False
        while True:
            scan = await self._poll(server, handle, digits)
            match scan.status:
                case "confirmed":
                    return self._binding(scan, server)
                case "expired":
                    return None
                case "verify_code_blocked":
                    self._failure = "The digits were wrong too often."
                    return None
                case "binded_redirect":
                    raise Refused("WeChat says that it is connected already, so nothing changed.")
                case status if "need_verifycode" in status:
                    digits = await self._dialog.ask_digits(again=bool(digits))
                    continue
                case "scaned":
                    digits = ""
                    if not scanned:
                        scanned = True
                        await self._dialog.scanned()
                case "scaned_but_redirect" if scan.redirect_host:
                    server = self._allowed(f"{URL(server).scheme}://{scan.redirect_host}")
            await asyncio.sleep(self._settings.retry_seconds / 2)

    async def _poll(self, server: str, handle: str, digits: str) -> wire.Scan:
        query = {"qrcode": handle} | ({"verify_code": digits} if digits else {})
        api = Api(self._settings, self._http, server)
        try:
            answer = await api.get("get_qrcode_status", self._settings.poll_seconds, **query)
        except TryAgain:
            return wire.Scan("wait")
        return wire.read(answer, wire.Scan) or wire.Scan("wait")

    def _binding(self, scan: wire.Scan, server: str) -> Binding:
        if not (scan.bot_token and scan.ilink_bot_id and scan.ilink_user_id):
            raise Refused("WeChat confirmed the scan, but left out part of the login.")
        return Binding(scan.ilink_user_id, scan.bot_token, self._allowed(scan.baseurl or server))

    def _allowed(self, url: str) -> str:
        if not self._settings.allows(url):
            raise Refused(f"WeChat sent the login to {url}, which wechat.allowed_hosts lacks.")
        return url
