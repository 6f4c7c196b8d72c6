import asyncio
import os
import re
import sys
from asyncio.subprocess import PIPE, STDOUT

import pytest

from bot.models.auth.login import FILE_NAME, Login
from bot.models.auth.sign_in import signing_in
from bot.models.exchange import ModelError
from tests.fakes.model import fail
from tests.fakes.openai_login import CLIENT_ID, FakeLogin
from tests.models.official import REQUEST_TYPES, fits
from tests.models.samples import SHELL
from tests.room import eventually


@pytest.fixture
async def openai(model, monkeypatch, tmp_path):
    server = FakeLogin(model)
    await server.start()
    monkeypatch.setenv("GREENROOM_DATA_DIR", str(tmp_path))
    monkeypatch.setenv("GREENROOM_MODEL__LOGIN_URL", server.url)
    monkeypatch.setenv("GREENROOM_MODEL__PROVIDER", "chatgpt")
    monkeypatch.setenv("GREENROOM_MODEL__BASE_URL", model.base_url)
    yield server
    await server.stop()


@pytest.fixture
def plan(openai):
    return {"provider": "chatgpt", "login_url": openai.url}


@pytest.fixture
def sign_in(openai, http, tmp_path):
    async def sign_in():
        async with signing_in(Login(tmp_path, openai.url, http)) as visit:
            async with http.get(visit.link) as page:
                assert page.status == 200
            await visit.finish()

    return sign_in


async def greenroom(*words):
    command = sys.executable, "-m", "bot", *words
    return await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=STDOUT)


async def test_signing_in_by_pasting_and_out_again(openai, model, http, ask, plan, tmp_path):
    process = await greenroom("login", "openai")
    link = re.search(r"http\S+", (await process.stdout.readuntil(b"here.")).decode())[0]
    async with http.get(link, allow_redirects=False) as page:
        address = page.headers["Location"]
    pasted = f"{address.replace('state=', 'state=x')}\n {address}\r\n"
    said = (await process.communicate(pasted.encode()))[0].decode()
    assert "not from this link" in said
    assert "Signed in. The model is test-model (ChatGPT)." in said
    assert model.api_key not in said
    assert os.stat(tmp_path / FILE_NAME).st_mode & 0o777 == 0o600
    assert (await ask(**plan)).message.text == "You said: hi"

    assert (await (await greenroom("logout")).communicate())[0] == b"Signed out.\n"
    assert openai.refresh_token is None
    assert model.api_key not in (tmp_path / FILE_NAME).read_text()
    with pytest.raises(ModelError, match="greenroom login openai"):
        await ask(**plan)


async def test_a_callback_with_another_state_is_ignored(openai, http, tmp_path):
    async with signing_in(Login(tmp_path, openai.url, http)) as visit:
        async with http.get(f"{visit.redirect_uri}?code=a&client_id=b&state=é") as page:
            assert page.status == 400
        (await http.get(visit.link)).close()
        await visit.finish()
    assert openai.refresh_token


async def test_a_second_sign_in_keeps_the_registration(openai, sign_in):
    await sign_in()
    await sign_in()
    first, second = openai.visits
    assert (first["client_id"], second["client_id"]) == ("dynamic_agent_client", CLIENT_ID)
    assert first["ext_agent_host_id"] == second["ext_agent_host_id"]
    assert first["state"] != second["state"]


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [("declines", True, "declined"), ("withheld_scope", "chatgpt.tokens", "not allowed")],
)
async def test_a_refusal_saves_no_token(openai, sign_in, ask, plan, field, value, words):
    setattr(openai, field, value)
    with pytest.raises(ModelError, match=words):
        await sign_in()
    with pytest.raises(ModelError, match="Nobody is signed in"):
        await ask(**plan)


async def test_a_plan_is_its_owners_and_takes_no_cap(model, sign_in, connect, ask, plan):
    await sign_in()
    endpoint = (await connect(max_output_tokens=50, **plan)).endpoint
    assert endpoint.owner_only
    assert (endpoint.takes_output_cap, endpoint.max_output_tokens) == (False, 128_000)
    await ask(cap=99, tools=[SHELL], **plan)
    body = model.requests[0]
    assert "max_output_tokens" not in body
    assert body["tools"][0]["type"] == "namespace"
    assert fits(body, REQUEST_TYPES["responses"])

    model.will(fail(429, "subscription_sharing_usage_limit_exceeded"))
    with pytest.raises(ModelError, match="allowance is used up"):
        await ask(**plan)


async def test_a_sign_in_is_found_when_there_is_nothing_else(sign_in, ask, connect, openai):
    await sign_in()
    assert (await connect(base_url="", login_url=openai.url)).endpoint.owner_only


async def test_many_clients_renew_once(openai, sign_in, ask, plan):
    openai.expires_in = 1
    await sign_in()
    openai.expires_in = 3600
    await asyncio.gather(*(ask(**plan) for _ in range(8)))
    assert openai.refreshes == 1


async def test_a_stopped_turn_does_not_lose_the_new_token(openai, sign_in, ask, plan):
    openai.expires_in = 1
    await sign_in()
    openai.expires_in = 3600
    openai.may_answer.clear()
    asking = asyncio.create_task(ask(**plan))
    await eventually(lambda: openai.refreshes)
    asking.cancel()
    await asyncio.wait([asking])
    openai.may_answer.set()
    await ask(**plan)
    assert openai.refreshes == 1


async def test_a_rejected_token_is_renewed_or_the_fix_is_named(model, openai, sign_in, ask, plan):
    await sign_in()
    model.api_key = "revoked"
    assert (await ask(**plan)).message.text == "You said: hi"
    model.api_key = openai.refresh_token = "revoked"
    with pytest.raises(ModelError, match=r"no longer accepts.*greenroom login openai"):
        await ask(**plan)
