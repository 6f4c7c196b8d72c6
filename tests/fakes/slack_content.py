"""What Slack makes of a message: whether it takes it, what it shows, whom it pings and which
addresses it fetches. Where Slack's behaviour is unknown, this assumes the worst."""

import html
import json
import re

PING = re.compile(r"<[!@][^<>]+>")
ADDRESS = re.compile(r"https?://[^\s<>|]+|\b[\w-]+\.(?:com|net|org|example)\b\S*")


class SlackError(Exception):
    def __init__(self, code, **fields):
        self.body = {"ok": False, "error": code, **fields}


def require(condition, code):
    if not condition:
        raise SlackError(code)


def nodes(tree):
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, dict | list):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from nodes(child)


def validate(body):
    blocks = body.get("blocks", [])
    encoded = json.dumps(blocks, ensure_ascii=False)
    require(body.get("text") or blocks, "no_text")
    require(not re.search("[\ud800-\udfff]", encoded), "invalid_blocks")
    require(len(body.get("text", "").encode()) <= 4000, "msg_too_long")
    require(len(encoded) <= 13_000, "msg_blocks_too_long")
    require(len(blocks) <= 50, "invalid_blocks")
    require(sum(block["type"] == "table" for block in blocks) <= 1, "invalid_blocks")
    require(all(map(_is_valid, nodes(blocks))), "invalid_blocks")


def _is_valid(node):
    match node:
        case {"type": "text" | "raw_text" | "plain_text" | "link", "text": text}:
            return text != ""
        case {"type": "table", "rows": rows}:
            return len(rows) <= 100 and all(len(row) == len(rows[0]) <= 20 for row in rows)
        case {"type": "actions", "elements": buttons}:
            return 0 < len({button["action_id"] for button in buttons}) == len(buttons) <= 25
        case {"type": "button", "text": {"text": label}, "value": value}:
            return len(label) <= 75 and 0 < len(value) <= 2000
        case {"elements": elements}:
            return bool(elements)
    return True


def shown(node):
    match node:
        case {"blocks": [*parts]} if parts:
            return "\n".join(shown(part) for part in parts if part["type"] != "actions")
        case {"type": "rich_text", "elements": parts}:
            return "\n".join(map(shown, parts))
        case {"rows": rows}:
            return "\n".join(" | ".join(map(shown, row)) for row in rows)
        case {"elements": elements}:
            return "".join(map(shown, elements))
        case {"type": _, "text": text}:
            return text
    return html.unescape(node.get("text", ""))


def buttons(body):
    return {n["text"]["text"]: n for n in nodes(body.get("blocks")) if n.get("type") == "button"}


def _parsed_texts(body):
    yield body.get("text", "")
    yield body.get("initial_comment", "")
    for node in nodes(body.get("blocks")):
        if node.get("type") in ("mrkdwn", "markdown", "plain_text"):
            yield node["text"]


def pings(body):
    found = [ping for text in _parsed_texts(body) for ping in PING.findall(text)]
    if body.get("link_names") or body.get("parse") == "full":
        found += re.findall(r"@\w+", body.get("text", ""))
    kinds = ("user", "usergroup", "broadcast")
    return found + [node for node in nodes(body.get("blocks")) if node.get("type") in kinds]


def fetched(method, body):
    switched_off = body.get("unfurl_links") is False and body.get("unfurl_media") is False
    if method == "chat.postMessage" and switched_off:
        return []
    found = [address for text in _parsed_texts(body) for address in ADDRESS.findall(text)]
    return found + [node["url"] for node in nodes(body.get("blocks")) if "url" in node]
