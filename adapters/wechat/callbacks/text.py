"""Text as WeChat shows it: plain, measured in bytes, and with no link that hides its target."""

import functools
import re

MAX_BYTES = 2000

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MARKUP = re.compile(r"[*`\[\\#]|~~~|&\w+;")
# The phone turns these into links and pictures. A tap on one can write to the bot as the person.
_LIVE = re.compile(
    r"<(?=\s*+(?:a\b|a[^<]*href|img|_wc_))|(?:weixin|wxwork):(?=//)", re.IGNORECASE | re.ASCII
)
_ZERO_WIDTH_SPACE = "\u200b"


def well_formed(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)


def size(text: str) -> int:
    return len(text.encode())


@functools.lru_cache(maxsize=32)  # a text is measured first, and then sent
def render(text: str, markdown: bool) -> str:
    """Links are broken and not removed, so a command that awaits approval is shown in full."""
    text = well_formed(text)
    if markdown and _MARKUP.search(text):
        from adapters.wechat.callbacks.markdown import to_plain

        text = well_formed(to_plain(text)).strip("\n") or text
    return _LIVE.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", text)
