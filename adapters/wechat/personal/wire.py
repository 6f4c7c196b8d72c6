"""The parts of iLink's JSON that the adapter reads. The server may leave out any field."""

import json
from enum import IntEnum
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

T = TypeVar("T")

FROM_PERSON, FROM_BOT = 1, 2
FINISHED = 2


class Kind(IntEnum):
    TEXT = 1
    IMAGE = 2
    FILE = 4


class Media(Struct, frozen=True):
    encrypt_query_param: str = ""
    aes_key: str = ""
    full_url: str = ""


class Part(Struct, frozen=True):
    """An item's content, of whatever kind."""

    text: str = ""
    media: Media = Media()
    aeskey: str = ""
    file_name: str = ""
    md5: str = ""
    len: int | str = ""
    encode_type: int = 0


class Reference(Struct, frozen=True):
    title: str = ""
    svr_id: int | str = ""
    message_item: "Item | None" = None


class Item(Struct, frozen=True):
    msg_id: int | str = ""
    ref_msg: Reference | None = None
    text_item: Part | None = None
    image_item: Part | None = None
    voice_item: Part | None = None
    file_item: Part | None = None
    video_item: Part | None = None


class Message(Struct, frozen=True):
    message_id: int | str = ""
    seq: int | str = ""
    from_user_id: str = ""
    group_id: str = ""
    create_time_ms: int = 0
    message_type: int = FROM_PERSON
    context_token: str = ""
    item_list: tuple[Any, ...] = ()  # read one by one, so that a new kind spoils no other


class Updates(Struct, frozen=True):
    msgs: tuple[Any, ...] = ()
    get_updates_buf: str = ""
    longpolling_timeout_ms: int = 0


class Scan(Struct, frozen=True):
    status: str = ""
    redirect_host: str = ""
    bot_token: str = ""
    ilink_bot_id: str = ""
    ilink_user_id: str = ""
    baseurl: str = ""


def read(value: Any, shape: type[T]) -> T | None:
    try:
        return msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError:
        return None


def _tidy(fields: dict[str, Any]) -> dict[str, Any]:
    """Without nulls, which mean the same as no field, or halves of surrogate pairs."""
    return {
        name: value.encode(errors="replace").decode() if type(value) is str else value
        for name, value in fields.items()
        if value is not None
    }


decode = json.JSONDecoder(object_hook=_tidy, strict=False).decode
