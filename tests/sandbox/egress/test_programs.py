"""Unmodified programs in a real sandbox."""

import asyncio
import hashlib
import io
import json
import os
import subprocess
import tarfile
import zipfile

import pytest

from sandbox.manager import Sandboxes
from sandbox.settings import SandboxSettings
from tests.sandbox.egress.internet import BIG
from tests.sandbox.support import run, until

TRUST = "CURL_CA_BUNDLE=$c PIP_CERT=$c GIT_SSL_CAINFO=$c NODE_EXTRA_CA_CERTS=$c"
TRUST = f"c=/workspace/ca.pem; export {TRUST};"
on_bubblewrap = pytest.mark.parametrize("backend", ["bubblewrap"], indirect=True)


@pytest.fixture
async def sandboxes(backend, root, site, rights):
    image = os.environ["GREENROOM_SANDBOX__IMAGE"]
    settings = SandboxSettings(backend=backend, image=image, private_addresses=site.addresses)
    sandboxes = Sandboxes(settings, root, may_reach=rights)
    yield sandboxes
    await sandboxes.close()


@pytest.fixture
async def box(sandboxes, site):
    box = sandboxes.session("1")
    await box.write_file("ca.pem", site.certificate)
    return box


def curl(site, scheme):
    return f"curl -fsS {site.url(scheme)}/hello"


def make_wheel(site):
    name = "tiny-1-py3-none-any.whl"
    with zipfile.ZipFile(site.folder / name, "w") as wheel:
        wheel.writestr("tiny.py", "print('Hello')")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1")
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    (site.folder / "index.html").write_text(f'<!DOCTYPE html><a href="{name}">{name}</a>')


def pip(site, scheme):
    make_wheel(site)
    trusted = "--trusted-host files.test" * (scheme == "http")
    options = f"-q --retries 0 --disable-pip-version-check --no-index {trusted} -t {scheme}"
    index = f"{site.url(scheme)}/index.html"
    return f"python3 -m pip install {options} -f {index} tiny && python3 {scheme}/tiny.py"


def git(site, scheme):
    commit = "git -c user.name=a -c user.email=a@a.test commit -q --allow-empty -m Hello"
    script = f"git init -q repo && cd repo && {commit} && git update-server-info"
    subprocess.run(script, shell=True, cwd=site.folder, check=True)
    return f"git clone -q {site.url(scheme)}/repo/.git {scheme} && git -C {scheme} log"


def npm(site, scheme):
    package = {"name": f"tiny-{scheme}", "version": "1.0.0", "description": "Hello"}
    with tarfile.open(site.folder / f"{scheme}.tgz", "w:gz") as archive:
        entry, content = tarfile.TarInfo("package/package.json"), json.dumps(package).encode()
        entry.size = len(content)
        archive.addfile(entry, io.BytesIO(content))
    release = package | {"dist": {"tarball": f"{site.url(scheme)}/{scheme}.tgz"}}
    (site.folder / package["name"]).write_text(json.dumps({"versions": {"1.0.0": release}}))
    options = f"--registry {site.url(scheme)} --no-audit --no-update-notifier"
    return f"npm install {options} tiny-{scheme} && cat node_modules/tiny-{scheme}/package.json"


async def is_refused_then_works(program, box, site, rights):
    secure, plain = program(site, "https"), program(site, "http")
    refused = await box.shell(f"{TRUST} ({secure}) & ({plain}) || wait $!")
    assert refused.exit_code != 0
    assert (refused.refused_hosts, refused.barred_hosts) == (("files.test",), ())
    assert site.looked_up == site.requests == []

    rights.allow("files.test")
    for command in (secure, plain):
        assert "Hello" in await run(box, TRUST + command)
    assert {each.scheme for each in site.requests} == {"http", "https"}


@pytest.mark.parametrize(
    ("backend", "program"),
    [("docker", curl), ("docker", git), ("docker", pip), ("bubblewrap", curl), ("bubblewrap", git)],
    indirect=["backend"],
)
async def test_a_program_is_refused_then_works_once_allowed(program, box, site, rights):
    await is_refused_then_works(program, box, site, rights)


@on_bubblewrap
async def test_the_machines_pip_installs_into_the_home_folder(box, site, rights):
    make_wheel(site)
    rights.allow("files.test")
    options = f"-q --disable-pip-version-check --no-index -f {site.url('https')}/index.html"
    await run(box, f"{TRUST} python3 -m pip install {options} tiny")
    assert await run(box, "python3 -m tiny; ls") == "Hello\nca.pem\n"


@on_bubblewrap
async def test_the_machines_npm_is_refused_then_works(box, site, rights):
    if (await box.shell("command -v npm")).exit_code:
        pytest.skip("npm is not installed")
    await is_refused_then_works(npm, box, site, rights)


@on_bubblewrap
async def test_rights_are_for_one_host_and_one_session(sandboxes, box, site, rights):
    rights.allow("files.test")
    rights.bar("files.test", session="2")
    redirected = f"curl -sL '{site.url()}/redirect?to={site.url(host='other.test')}/hello'"

    result = await box.shell(redirected)
    assert result.output == "Greenroom: other.test is not allowed yet.\n"
    assert result.refused_hosts == ("other.test",)
    rights.allow("other.test")
    assert await run(box, redirected) == "Hello from other.test"
    result = await sandboxes.session("2").shell(redirected)
    assert (result.refused_hosts, result.barred_hosts) == ((), ("files.test",))


async def test_megabytes_go_down_and_up_unharmed(box, site, rights):
    rights.allow("files.test")
    for url in map(site.url, ("http", "https")):
        upload = f"curl -fsS -X POST {url}/digest -T"
        command = f"{TRUST} curl -fsS {url}/big -o big && {upload} big && {upload} - < big"
        assert await run(box, command) == hashlib.sha256(BIG).hexdigest() * 2


@on_bubblewrap
async def test_a_stalled_download_holds_nothing_up_and_ends_on_revoking(box, site, rights):
    rights.allow("files.test")
    for url in map(site.url, ("http", "https")):
        await run(box, f"{TRUST} curl -s {url}/endless | sleep 100 &")
    await until(lambda: site.streaming == 2)
    download = f"curl -s '{site.url()}/endless?pause=0.05' -o /dev/null"
    cancelled = asyncio.create_task(box.shell(download))
    await until(lambda: site.streaming == 3)
    cancelled.cancel()
    await until(lambda: site.streaming == 2)

    cut_short = asyncio.create_task(box.shell(download))
    await until(lambda: site.streaming == 3)
    rights.verdicts.clear()
    assert (await cut_short).exit_code != 0
    await until(lambda: not site.streaming)
    assert site.streamed < 200_000_000


@on_bubblewrap
async def test_a_server_inside_is_reached_without_the_proxy(box):
    serve = "python3 -m http.server 8000 --bind 127.0.0.1 >/dev/null 2>&1 &"
    wait = "for _ in $(seq 600); do curl -fs 127.0.0.1:8000 >/dev/null && break; sleep 0.05; done"
    result = await box.shell(f"{serve} {wait}; curl -fsS localhost:8000/ca.pem")
    assert "CERTIFICATE" in result.output
    assert result.refused_hosts == result.barred_hosts == ()
