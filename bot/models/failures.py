"""Turning what went wrong into a ModelError that says what to do next."""

import json
import math
import re
import time
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any, Literal

import aiohttp

from bot.models.endpoint import Endpoint
from bot.models.exchange import ContextOverflow, ModelError, Refused, Silent, Temporary
from bot.models.surrogates import mend

MAX_ERROR_BYTES = 64 * 1024
MAX_DETAIL = 300

_OVERFLOW = (
    r"maximum context length|context window|context_length_exceeded|(prompt|input) is too long"
    r"|input token count.{0,40}exceeds|reduce the length of the messages|exceed_context_size"
    r"|exceeds the available context|range of input length|exceed context limit"
)
_NO_CREDIT = r"insufficient[_ ](quota|balance)|credit balance is too low"
_BAD_KEY = r"(invalid|incorrect|pass a valid)[_ ]api[_ ]key|api key not valid"
_BAD_MODEL = (
    r"model_not_found|model not exist|not a valid model|unknown_model|model identifier is invalid"
)
_PLAN_SPENT = r"usage_limit_exceeded"
_STALE_REASONING = (
    r"different conversation|invalid .?signature|encrypted[_ ]content|thought.signature"
)
_BAD_PICTURE = r"image|multimodal|\bvision|content must be a string"


class UnknownModel(ModelError):
    """The server has no such model, or the address is not its API."""


class MalformedCall(Temporary, Refused):
    """The provider could not read the call that its own model wrote."""


class RefusedPart(Refused):
    """The request may pass without its pictures, or without its replayed reasoning."""

    def __init__(self, reason: str, part: Literal["pictures", "reasoning"]) -> None:
        super().__init__(reason)
        self.part = part


async def from_response(endpoint: Endpoint, response: aiohttp.ClientResponse) -> ModelError:
    body = b""
    while piece := await response.content.read(MAX_ERROR_BYTES - len(body)):
        body += piece
    text = body.decode(errors="replace")
    for header in ("Authorization", "X-Amz-Security-Token") if endpoint.signer else ():
        if token := response.request_info.headers.get(header, "").removeprefix("Bearer "):
            text = text.replace(token, "[key]")
    try:
        error = json.loads(text)
    except (ValueError, RecursionError):
        error = "a web page" if text.lstrip().startswith("<") else text
    return from_error(endpoint, error, response.status, response.headers.get("Retry-After", ""))


def from_error(
    endpoint: Endpoint, error: Any, status: int = 0, retry_after: str = ""
) -> ModelError:
    """Without a `status`, the error arrived inside a 200 and may name its own."""
    server, message = endpoint.server, _message_in(error)
    status = status or _status_in(error)
    detail = _without_key(message, endpoint.api_key)
    said = f"{status or 'error'}: {detail}" if detail else f"{status or 'error'}"

    def mentions(pattern: str) -> bool:
        return bool(re.search(pattern, str(error), re.IGNORECASE))

    # These two quote the conversation, whose words must not be taken for the provider's.
    if mentions("tool_use_failed"):
        return MalformedCall(f"{server} could not read its model's tool call ({said}).")
    if mentions("flagged_input"):
        return Refused(f"The content filter at {server} refused the request ({said}).")
    if endpoint.owner_only and status == HTTPStatus.UNAUTHORIZED:
        return ModelError(f"{server} rejected the sign-in. Run `greenroom login openai`.")
    if endpoint.owner_only and mentions(_PLAN_SPENT):
        return ModelError("The ChatGPT plan's allowance is used up. See Usage in its settings.")
    if endpoint.signer and status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return ModelError(f"{server} denied access ({said}). Check what the account may use.")
    if status == HTTPStatus.UNAUTHORIZED or mentions(_BAD_KEY):
        # The provider's own words are left out, because they quote part of the key.
        problem = "rejected the API key" if endpoint.api_key else "needs an API key"
        return ModelError(f"{server} {problem}. Set {endpoint.key_setting} to a valid one.")
    if status == HTTPStatus.PAYMENT_REQUIRED or mentions(_NO_CREDIT):
        return ModelError(f"The account at {server} is out of credit ({said}). Add credit there.")
    if status != HTTPStatus.TOO_MANY_REQUESTS and (
        status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE
        or mentions(_OVERFLOW)
        or (status == HTTPStatus.BAD_REQUEST and not error)
    ):
        return ContextOverflow(f"The conversation is too long for {endpoint.label} ({said}).")
    refused = f"{server} refused the request ({said}). Check the model settings."
    if _is_about_a_picture(status, message.lower()):
        return RefusedPart(refused, "pictures")
    if status == HTTPStatus.BAD_REQUEST and mentions(_STALE_REASONING):
        return RefusedPart(refused, "reasoning")
    if status == HTTPStatus.NOT_FOUND or mentions(_BAD_MODEL):
        return UnknownModel(
            f"{server} does not know that model or address ({said}). Check "
            "GREENROOM_MODEL__NAME, and GREENROOM_MODEL__BASE_URL, which usually ends in /v1."
        )
    if status in (0, 408, 409, 429) or status >= 500:
        return Temporary(f"{server} is busy or failing ({said}).", _seconds(retry_after))
    if status < HTTPStatus.BAD_REQUEST:
        return ModelError(f"{server} redirects ({said}). Correct GREENROOM_MODEL__BASE_URL.")
    if status == HTTPStatus.FORBIDDEN:
        return ModelError(f"{server} denied access ({said}). Check {endpoint.key_setting}.")
    return Refused(refused)


def from_network(endpoint: Endpoint, error: aiohttp.ClientError | TimeoutError) -> ModelError:
    # An aiohttp error's text can hold a proxy's password, so only its kind is used.
    server = endpoint.server
    if isinstance(error, aiohttp.ClientSSLError):
        return ModelError(
            f"No secure connection to {server}. Check its certificate, and whether "
            "GREENROOM_MODEL__BASE_URL should begin with http://."
        )
    if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
        return Temporary(f"Cannot reach {endpoint.base_url}. Check the address, and that it is up.")
    if isinstance(error, TimeoutError):
        return Silent(f"{server} sent nothing for too long.")
    return Temporary(f"The connection to {server} broke ({type(error).__name__}).")


def not_an_api(endpoint: Endpoint) -> ModelError:
    return ModelError(
        f"{endpoint.base_url} does not answer as a model server. "
        "Check GREENROOM_MODEL__BASE_URL, which usually ends in /v1."
    )


def _is_about_a_picture(status: int, message: str) -> bool:
    # OpenRouter answers a picture for a text model with 404, and llama.cpp with 500.
    if status in (404, 500):
        return "image input" in message
    return status in (400, 422) and bool(re.search(_BAD_PICTURE, message))


def _message_in(error: Any) -> str:
    if isinstance(error, list):
        return _message_in(error[0]) if error else ""
    if isinstance(error, dict):
        return _message_in(error.get("message") or error.get("error") or error.get("detail"))
    return str(error or "")


def _status_in(error: Any) -> int:
    if not isinstance(error, dict):
        return 0
    if re.fullmatch(r"[45][0-9][0-9]", str(error.get("code"))):
        return int(error["code"])
    is_request_fault = re.search(
        r"invalid_|image|_policy", f"{error.get('type')} {error.get('code')}"
    )
    return 400 if is_request_fault else 0


def _without_key(message: str, key: str) -> str:
    hidden = message.replace(key, "[key]") if key else message
    return mend(" ".join(hidden.split())[:MAX_DETAIL])


def _seconds(retry_after: str) -> float | None:
    try:
        seconds = float(retry_after)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
        except ValueError:
            return None
    return max(seconds, 0) if math.isfinite(seconds) else None
