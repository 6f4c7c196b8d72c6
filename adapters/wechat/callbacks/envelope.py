"""Signatures, AES and XML. wechatpy signs and decrypts; the checks that it lacks are here."""

import hmac
import re
import secrets
import struct
import time
from collections.abc import Mapping
from xml.etree import ElementTree

from wechatpy.crypto import WeChatCrypto
from wechatpy.exceptions import WeChatException
from wechatpy.utils import WeChatSigner

from adapters.wechat.callbacks.text import well_formed

FRESH_SECONDS = 300

# With nothing else before the root, a document cannot declare entities.
_BARE_ROOT = re.compile(r"\s*(?:<\?xml[^<>]*>\s*)?(?=<xml>)")

Fields = Mapping[str, str]


class Forged(Exception):
    """Anyone could have sent it."""


class Stale(Exception):
    pass


class WrongKey(Exception):
    """The platform signed it, but for another key or account."""


def parse(xml: str) -> Fields:
    """The root's children. Raises ValueError."""
    if not (prolog := _BARE_ROOT.match(xml)):
        raise ValueError("not a WeChat message")
    try:
        root = ElementTree.fromstring(well_formed(xml[prolog.end() :]))
    except ElementTree.ParseError as error:
        raise ValueError(str(error)) from None
    return {child.tag: child.text or "" for child in root}


class Envelope:
    def __init__(self, token: str, aes_key: str, account: str) -> None:
        self._token = token
        self._crypto = WeChatCrypto(token, aes_key, account)

    def verify(self, query: Fields, name: str, *covered: str) -> None:
        """Check the signature in the parameter `name`, and that it was made just now."""
        given, stamp, nonce = (query.get(key, "") for key in (name, "timestamp", "nonce"))
        parts = (stamp, nonce, *covered)
        if not all(text.isascii() for text in (given, *parts)):
            raise Forged
        signer = WeChatSigner()
        signer.add_data(self._token, *parts)
        if not hmac.compare_digest(given, signer.signature) or not re.fullmatch(r"\d{1,12}", stamp):
            raise Forged
        if abs(time.time() - int(stamp)) > FRESH_SECONDS:
            raise Stale

    def open(self, query: Fields, encrypted: str) -> str:
        self.verify(query, "msg_signature", encrypted)
        signed = query["msg_signature"], query["timestamp"], query.get("nonce", "")
        try:
            return str(self._crypto.decrypt_message({"Encrypt": encrypted}, *signed))
        except (WeChatException, ValueError, IndexError, struct.error):
            raise WrongKey from None

    def seal(self, xml: str) -> str:
        return str(self._crypto.encrypt_message(xml, secrets.token_hex(8)))
