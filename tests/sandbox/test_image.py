import secrets
from contextlib import closing, suppress

import docker
import pytest

from sandbox.errors import SandboxError
from sandbox.image import build_image, image_missing
from sandbox.settings import SandboxSettings
from tests.engines import BASE_IMAGE
from tests.sandbox.support import containers, run, upload


@pytest.fixture
def client(docker_backend):
    with closing(docker.from_env()) as client:
        yield client


@pytest.fixture
def tag(client):
    name = f"greenroom-test:{secrets.token_hex(6)}"
    yield name
    with suppress(docker.errors.ImageNotFound):
        client.images.remove(name)


@pytest.fixture
def empty_image(client, tag):
    client.api.import_image_from_data(bytes(10240), *tag.split(":"))
    return tag


@pytest.mark.timeout(600)  # Only the first build on an engine is slow.
async def test_the_built_image_does_data_work(tag, start):
    if not BASE_IMAGE:
        pytest.skip("GREENROOM_SANDBOX__BASE_IMAGE names no base image (.ci/engine makes one)")
    settings, lines = SandboxSettings(image=tag, base_image=BASE_IMAGE), []
    assert image_missing(settings)
    build_image(settings, lines.append)
    assert not image_missing(settings)
    assert any(line.startswith("Step 1/") for line in lines)

    box = start(image=tag).session("1")
    await upload(box, "a.csv", b"n\n2\n3\n")
    await box.write_file(
        "a.py",
        "import pandas\n"
        "table = pandas.read_csv('a.csv')\n"
        "table.to_excel('a.xlsx')\n"
        "table.plot().figure.savefig('a.png')\n"
        "print(table.n.sum())\n",
    )
    assert (await run(box, "python a.py && ls")).endswith("5\na.csv\na.png\na.py\na.xlsx\n")
    await run(box, "pip --version && git --version && curl --version")
    await box.stop()


def test_a_base_that_cannot_be_fetched_names_the_fix(tag, refusing_url):
    settings = SandboxSettings(image=tag, base_image=f"{refusing_url.split('//')[1]}/base")
    with pytest.raises(SandboxError, match=r"could not fetch.*GREENROOM_SANDBOX__BASE_IMAGE"):
        build_image(settings, print)
    assert image_missing(settings)


def test_a_failed_step_names_the_fix(empty_image):
    with pytest.raises(SandboxError, match=r"Installing.*failed.*greenroom setup"):
        build_image(SandboxSettings(image=f"{empty_image}-built", base_image=empty_image), print)


def test_without_an_engine_nothing_is_missing_and_nothing_is_built():
    assert not image_missing(SandboxSettings())
    with pytest.raises(SandboxError, match="install or start Docker"):
        build_image(SandboxSettings(), print)


async def test_an_image_without_python_says_so(empty_image, start, root):
    with pytest.raises(SandboxError, match="needs python3 and sh"):
        await start(image=empty_image).session("1").shell("true")
    assert not containers(root)
