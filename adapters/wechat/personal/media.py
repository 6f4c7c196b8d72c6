"""Files, which pass through WeChat's CDN under AES-128-ECB. Neither way holds one in memory."""

import asyncio
import base64
import hashlib
import secrets
from collections.abc import AsyncIterator
from typing import IO, TYPE_CHECKING, Any

import aiohttp
import msgspec
from yarl import URL

from adapters.wechat.personal import wire
from adapters.wechat.personal.api import Api, unreachable
from adapters.wechat.personal.settings import PersonalSettings
from bot.channel import File, Refused, TryAgain
from bot.channel.files import CHUNK, chunks_of, opened
from bot.channel.network import NETWORK_ERRORS, TRANSFER_SECONDS, transfer_timeout

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers import Cipher, modes
    from cryptography.hazmat.primitives.padding import PKCS7

MAX_BYTES = 100 * 2**20
_MAX_IMAGE_BYTES = 10 * 2**20
_IMAGE_MAGIC = (b"\x89PNG\r\n", b"\xff\xd8\xff", b"GIF87a", b"GIF89a")
_UPLOAD_IMAGE, _UPLOAD_FILE = 1, 3  # not the numbers of the items
_TRIES = 3
_DAMAGED = "WeChat handed over a damaged copy. Change the file a little, or zip it, and resend it."


def reference(part: wire.Part) -> str:
    return msgspec.json.encode(part).decode()


async def download(
    settings: PersonalSettings, http: aiohttp.ClientSession, ref: str
) -> AsyncIterator[bytes]:
    part = msgspec.json.decode(ref, type=wire.Part)
    media = part.media
    url = _address(settings, media.full_url, "download", media.encrypt_query_param)
    chunks = _fetch(http, url, settings.timeout)
    digest = hashlib.md5(usedforsecurity=False)
    try:
        key = _key_of(part)
        async for chunk in _decrypted(chunks, key) if key else chunks:
            digest.update(chunk)
            yield chunk
    except ValueError:  # a bad key, length or padding
        raise Refused(_DAMAGED) from None
    if part.md5 and part.md5.lower() != digest.hexdigest():
        raise Refused(_DAMAGED)


async def upload(api: Api, user: str, file: File) -> dict[str, Any]:
    """Gives the item that shows the file."""
    async with opened(file) as (source, size):
        if not 0 < size <= MAX_BYTES:
            raise Refused(f"WeChat takes no file that is empty or over {MAX_BYTES // 2**20} MB.")
        md5, is_image = await asyncio.to_thread(_examine, source, size)
    key, file_key, padded_size = (
        secrets.token_bytes(16),
        secrets.token_hex(16),
        size // 16 * 16 + 16,
    )
    request = {
        "filekey": file_key,
        "media_type": _UPLOAD_IMAGE if is_image else _UPLOAD_FILE,
        "to_user_id": user,
        "rawsize": size,
        "rawfilemd5": md5,
        "filesize": padded_size,
        "no_need_thumb": True,
        "aeskey": key.hex(),
    }
    place = await api.post("getuploadurl", request)
    whole, parameter = str(place.get("upload_full_url", "")), str(place.get("upload_param", ""))
    url = _address(api.settings, whole, "upload", parameter, filekey=file_key)
    media = {
        "encrypt_query_param": await _put(api, url, file, key, padded_size),
        "aes_key": base64.b64encode(key.hex().encode()).decode(),  # of the hex, or it shows grey
        "encrypt_type": 1,
    }
    if is_image:
        return {"type": wire.Kind.IMAGE, "image_item": {"media": media, "mid_size": padded_size}}
    details = {"media": media, "file_name": file.name, "len": str(size)}
    return {"type": wire.Kind.FILE, "file_item": details}


def _address(
    settings: PersonalSettings, whole: str, action: str, parameter: str, **query: str
) -> URL:
    if settings.allows(whole):
        return URL(whole, encoded=True)  # it is signed, so it must not be quoted anew
    if parameter:
        return (URL(settings.cdn_url) / action).with_query(encrypted_query_param=parameter, **query)
    raise Refused("WeChat gave no address for it that the setting wechat.allowed_hosts allows.")


def _key_of(part: wire.Part) -> bytes:
    if part.aeskey:
        return bytes.fromhex(part.aeskey)
    key = base64.b64decode(part.media.aes_key)
    return bytes.fromhex(key.decode()) if len(key) == 32 else key


def _cipher(key: bytes) -> "tuple[Cipher[modes.ECB], PKCS7]":
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
    from cryptography.hazmat.primitives.padding import PKCS7

    return Cipher(algorithms.AES128(key), modes.ECB()), PKCS7(128)


async def _fetch(http: aiohttp.ClientSession, url: URL, patience: float) -> AsyncIterator[bytes]:
    timeout = transfer_timeout(patience)
    try:
        async with http.get(url, timeout=timeout, allow_redirects=False) as response:
            if response.status != 200:
                kind = TryAgain if response.status >= 500 or response.status == 429 else Refused
                raise kind(f"WeChat's file server answered with HTTP {response.status}.")
            async for chunk in response.content.iter_chunked(CHUNK):
                yield chunk
    except NETWORK_ERRORS as error:
        raise unreachable(url, error) from None


async def _decrypted(chunks: AsyncIterator[bytes], key: bytes) -> AsyncIterator[bytes]:
    cipher, padding = _cipher(key)
    decryptor, unpadder = cipher.decryptor(), padding.unpadder()
    async for chunk in chunks:
        yield unpadder.update(decryptor.update(chunk))
    yield unpadder.update(decryptor.finalize()) + unpadder.finalize()


async def _encrypted(file: File, key: bytes) -> AsyncIterator[bytes]:
    cipher, padding = _cipher(key)
    encryptor, padder = cipher.encryptor(), padding.padder()
    async with opened(file) as (source, _):
        async for chunk in chunks_of(source):
            yield encryptor.update(padder.update(chunk))
    yield encryptor.update(padder.finalize()) + encryptor.finalize()


def _examine(source: IO[bytes], size: int) -> tuple[str, bool]:
    """The MD5, and whether WeChat can show it as a picture."""
    start = source.read(CHUNK)
    is_image = size <= _MAX_IMAGE_BYTES and start.startswith(_IMAGE_MAGIC)
    digest = hashlib.md5(start, usedforsecurity=False)
    while chunk := source.read(CHUNK):
        digest.update(chunk)
    return digest.hexdigest(), is_image


async def _put(api: Api, url: URL, file: File, key: bytes, size: int) -> str:
    for attempt in range(_TRIES):
        await asyncio.sleep(attempt * api.settings.retry_seconds)
        try:
            async with api.http.post(
                url,
                data=_encrypted(file, key),
                headers={"Content-Type": "application/octet-stream", "Content-Length": str(size)},
                timeout=aiohttp.ClientTimeout(TRANSFER_SECONDS, connect=api.settings.timeout),
                allow_redirects=False,
            ) as response:
                status, parameter = response.status, response.headers.get("x-encrypted-param")
        except NETWORK_ERRORS as error:
            raise unreachable(url, error) from None
        if status == 200 and parameter:
            return parameter
        if 400 <= status < 500:
            break
    raise Refused(f"WeChat's file server did not take it (HTTP {status}).")
