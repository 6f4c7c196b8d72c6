"""The one HTTP client that models and channels share."""

import functools
import ipaddress
import urllib.request
from typing import Any

import aiohttp
from yarl import URL


def new_client() -> aiohttp.ClientSession:
    # aiohttp's own `trust_env` reads the environment on a thread for every request.
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(),
        cookie_jar=aiohttp.DummyCookieJar(),
        request_class=_ProxiedRequest if urllib.request.getproxies() else aiohttp.ClientRequest,
    )


class _ProxiedRequest(aiohttp.ClientRequest):
    def __init__(self, method: str, url: URL, **options: Any) -> None:
        options["proxy"] = options.get("proxy") or _proxy_for(url.origin())
        super().__init__(method, url, **options)


@functools.lru_cache(maxsize=256)
def _proxy_for(origin: URL) -> URL | None:
    if _is_loopback(origin.host or "") or urllib.request.proxy_bypass(origin.authority):
        return None
    scheme = {"ws": "http", "wss": "https"}.get(origin.scheme, origin.scheme)
    proxy = urllib.request.getproxies().get(scheme)
    return URL(proxy if "://" in proxy else f"http://{proxy}") if proxy else None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
