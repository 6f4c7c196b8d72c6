"""Text as WeChat can show it.

WeChat reads every message as Markdown of its own: a backslash escapes nothing, underscores can
vanish, and `<` can hide what follows. Code is shown faithfully, so such words become code.
"""

import functools
import re

MAX_TEXT = 1800

_URL = r"https?://[^\s<>`*\u2e80-\uffff]+"
_CJK = re.compile("[\u2e80-\u9fff\uac00-\ud7af\uff00-\uffef]")
_FENCE = re.compile(r"[ \t>]*(?:[-*+] +|\d+[.)] +)?(`{3,}(?!.*`)|~{3,})")
_NEEDS_WORK = re.compile(r"[_<\\]|\]\(|#####|(?<!\*)\*(?![* ])")
_SMALL_HEADING = re.compile(r"^ {0,3}#{5,6} +")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_SPAN = re.compile(
    r"(?P<code>(?<!`)(?P<ticks>`+)(?!`).+?(?<!`)(?P=ticks)(?!`))"
    r"|!?\[(?P<label>[^\[\]]*)\]\((?P<target>(?:[^()\s]|\([^()\s]*\))+)(?: \"[^\"]*\")?\)"
    rf"|<(?P<autolink>{_URL})>"
    rf"|(?P<url>{_URL})"
    r"|(?<![*0-9A-Za-z])\*(?P<starred>[^\s*`](?:[^*`]*[^\s*`\\])?)\*(?![*0-9A-Za-z])"
    r"|(?<!\w)_(?P<underscored>[^\s_`](?:[^_`]*[^\s_`\\])?)_(?![\w.]\w|\w)"
    r"|(?P<word>(?:\\[!-~]|(?!https?://)[0-9A-Za-z_<>./@=-])+)"
)
_FRAGILE = re.compile(r"[_<*`~]")
_PLAIN_MARKUP = re.compile(r"[_<*`]|~~|\]\(|^ *[#>]", re.MULTILINE)
_PLAIN_WORD = re.compile(rf"(?P<url>{_URL})|[!-~]+")


def render(text: str, markdown: bool) -> str:
    if markdown:
        return _reduce(text) if _NEEDS_WORK.search(text) else text
    return _PLAIN_WORD.sub(_protect, text) if _PLAIN_MARKUP.search(text) else text


def _protect(word: re.Match[str]) -> str:
    return word[0] if word["url"] or not _PLAIN_MARKUP.search(word[0]) else _as_code(word[0])


@functools.lru_cache(maxsize=32)  # a text is measured first, and then sent
def _reduce(text: str) -> str:
    lines, fence = [], ""
    for line in text.split("\n"):
        if fence:
            mark = line.strip(" \t\r>")
            if mark.startswith(fence) and not mark.strip(fence[0]):
                fence = ""
        elif opening := _FENCE.match(line):
            fence = opening[1]
        elif _NEEDS_WORK.search(line):
            line = _inline(_SMALL_HEADING.sub("", line))
        lines.append(line)
    return "\n".join(lines)


def _inline(text: str) -> str:
    return _SPAN.sub(_span, text)


def _span(span: re.Match[str]) -> str:
    if target := span["target"]:
        label = span["label"]
        return f"{_inline(label)} ({_inline(target)})" if label and label != target else target
    if inner := span["starred"] or span["underscored"]:
        return _inline(inner) if _CJK.search(inner) else f"*{_inline(inner)}*"
    if span["url"]:
        return _ESCAPE.sub(r"\1", span["url"])
    if not span["word"]:
        return span["autolink"] or span[0]
    word = _ESCAPE.sub(r"\1", span["word"])
    if not _FRAGILE.search(word):
        return word
    before, after = span.string[: span.start()], span.string[span.end() :]
    # Touching another span of code would join their backticks.
    return " " * before.endswith("`") + _as_code(word) + " " * after.startswith("`")


def _as_code(word: str) -> str:
    if "`" not in word:
        return f"`{word}`"
    ticks = "`" * (1 + max(map(len, re.findall("`+", word))))
    return f"{ticks} {word} {ticks}"
