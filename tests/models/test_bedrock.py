import hashlib
import hmac
import re
import sys

import pytest

from bot.models.discovery import find_model
from bot.models.exchange import ModelError
from bot.models.settings import ModelSettings
from tests.fakes.model import fail

SECRET, TOKEN = "test-secret-access-key", "test-session-token"
CLAUDE = "global.anthropic.claude-sonnet-5-6"


@pytest.fixture
def iam(monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "AKIDTEST")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    monkeypatch.setenv("AWS_SESSION_TOKEN", TOKEN)


def signature(path, headers, body, scope, names):
    """Signature Version 4, worked out from what the server received."""
    lines = "".join(f"{name}:{headers[name]}\n" for name in names.split(";"))
    canonical = f"POST\n{path}\n\n{lines}\n{names}\n{hashlib.sha256(body).hexdigest()}"
    digest = hashlib.sha256(canonical.encode()).hexdigest()
    key = f"AWS4{SECRET}".encode()
    for part in (
        *scope.split("/"),
        f"AWS4-HMAC-SHA256\n{headers['X-Amz-Date']}\n{scope}\n{digest}",
    ):
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


@pytest.mark.parametrize(("name", "path"), [("openai.x", "chat/completions"), (CLAUDE, "messages")])
async def test_iam_signs_what_is_sent(model, ask, iam, tmp_path, name, path):
    (tmp_path / "AWS_CONFIG_FILE").write_text("[default]\nregion = eu-west-3\n")
    await ask(provider="bedrock", name=name)
    pattern = r"AWS4-HMAC-SHA256 Credential=AKIDTEST/(.*), SignedHeaders=(.*), Signature=(.*)"
    scope, names, given = re.fullmatch(pattern, model.headers["Authorization"]).groups()
    assert scope.endswith("/eu-west-3/bedrock/aws4_request")
    assert given == signature(f"/v1/{path}", model.headers, model.raw_requests[0], scope, names)


async def test_a_refusal_does_not_show_the_session_token(model, ask, iam):
    model.will(fail(403, f"x-amz-security-token:{TOKEN}"))
    with pytest.raises(ModelError, match=r"denied access .*token:\[key\]"):
        await ask(provider="bedrock")


async def test_missing_credentials_are_named(ask):
    with pytest.raises(ModelError, match="Bedrock needs credentials"):
        await ask(provider="bedrock")


async def test_iam_without_the_extra_says_how_to_get_it(ask, monkeypatch):
    monkeypatch.setitem(sys.modules, "bot.models.auth.aws", None)
    with pytest.raises(ModelError, match=r"greenroom\[bedrock\]"):
        await ask(provider="bedrock")


@pytest.mark.parametrize(
    ("given", "url", "format"),
    [
        ({}, "https://bedrock-runtime.ap-south-1.amazonaws.com/openai/v1", "chat"),
        (
            {"name": CLAUDE, "region": "us-west-2"},
            "https://bedrock-runtime.us-west-2.amazonaws.com/anthropic/v1",
            "messages",
        ),
        ({"base_url": "https://bedrock-mantle.us-east-2.api.aws/v1"}, None, "chat"),
    ],
)
async def test_an_api_key_needs_no_signing(monkeypatch, given, url, format):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "key")
    monkeypatch.setenv("AWS_REGION", "ap-south-1")
    found = await find_model(ModelSettings(provider="bedrock", **given), None)
    assert (found.base_url, found.format) == (url or given["base_url"], format)
    assert (found.headers["Authorization"], found.signer) == ("Bearer key", None)
