import os
import tempfile
from pathlib import Path

import pytest

from sandbox import layout
from sandbox.manager import Sandboxes
from sandbox.settings import SandboxSettings

MEMORY = "/dev/shm"


@pytest.fixture(params=["docker", "bubblewrap"])
def backend(request):
    request.getfixturevalue(f"{request.param}_backend")
    return request.param


@pytest.fixture
def on_disk():
    """Keeps `root` on a disk, where inode numbers are used again."""


@pytest.fixture
def root(request, tmp_path):
    """The host's logic is tested in memory, because syncing takes most of its time."""
    needs_disk = {"backend", "docker_backend", "on_disk"} & set(request.fixturenames)
    if needs_disk or not os.access(MEMORY, os.W_OK):
        yield tmp_path / "data" / "sandboxes"
        return
    data = Path(tempfile.mkdtemp(dir=MEMORY))
    yield data / "sandboxes"
    layout.erase(data)


@pytest.fixture
async def start(root):
    """Makes a bot's sandboxes on the back end in use, or on none."""
    started = []

    def start(root=root, **settings):
        chosen = {
            "backend": os.environ.get("GREENROOM_SANDBOX__BACKEND", "off"),
            "image": os.environ.get("GREENROOM_SANDBOX__IMAGE", SandboxSettings().image),
        }
        started.append(Sandboxes(SandboxSettings(**chosen | settings), root))
        return started[-1]

    yield start
    for sandboxes in started:
        await sandboxes.close()


@pytest.fixture
def box(backend, start):
    return start().session("1")


@pytest.fixture
def quick_backend(request):
    """For what happens on the host, which is the same on both: bubblewrap starts sooner."""
    try:
        request.getfixturevalue("bubblewrap_backend")
    except pytest.skip.Exception:
        request.getfixturevalue("docker_backend")


@pytest.fixture
def ana(quick_backend, start):
    return start().session("1")


@pytest.fixture
def folder(root):
    return root / "1" / "workspace"
