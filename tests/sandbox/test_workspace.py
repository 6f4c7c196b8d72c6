"""The host's side. These run with no back end at all."""

import asyncio
import os
import random

import pytest

from sandbox.errors import SandboxError
from tests.sandbox.support import chunks, upload


@pytest.fixture
def box(start):
    return start().session("1")


async def test_a_file_goes_in_and_comes_out(box, tmp_path):
    assert await box.workspace.add("in", "销售 1.csv", chunks(b"a", b"b"), 2) == "in/销售 1.csv"
    assert await box.workspace.copy_out("/workspace/in/销售 1.csv", tmp_path / "out/a", 2) == 2
    assert (tmp_path / "out/a").read_bytes() == b"ab"


async def test_a_clash_is_numbered_and_a_repeat_is_not(box):
    names = [await upload(box, "a.tar.gz", content) for content in (b"1", b"12", b"1", b"12", b"")]
    assert names == ["a.tar.gz", "a (2).tar.gz", "a.tar.gz", "a (2).tar.gz", "a (3).tar.gz"]
    together = await asyncio.gather(*(upload(box, "b", bytes([n])) for n in range(8)))
    assert len(set(together)) == 8


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("../../x.csv", "x.csv"),
        ("C:\\Users\\ana\\x.csv", "x.csv"),
        ("..", "file"),
        ("", "file"),
        ("-rf", "_rf"),
        ("a\nb\0\u202e.txt", "a_b__.txt"),
        (".gitignore", ".gitignore"),
        ("好" * 200 + ".xlsx", "好" * 65 + ".xlsx"),
    ],
)
async def test_names_are_made_safe(box, given, stored):
    assert await upload(box, given, b"x") == stored


async def test_any_name_is_stored_in_its_folder(box, root):
    dice = random.Random(1)
    pieces = ["..", ".", "/", "\\", " ", "\0", "\udc80", "好" * 40, "x" * 99, ".tar", "-", "🙂"]
    for number in range(40):
        name = "".join(dice.choices(pieces, k=dice.randrange(8)))
        path = root / "1/workspace" / await upload(box, name, bytes([number]), folder="in")
        assert (path.parent.name, path.read_bytes()) == ("in", bytes([number]))


async def test_a_failed_transfer_leaves_nothing(box, root, tmp_path):
    async def broken():
        yield b"half"
        raise ConnectionResetError

    with pytest.raises(ConnectionResetError):
        await box.workspace.add("", "a", broken(), 100)
    with pytest.raises(SandboxError, match="limit of 3 bytes"):
        await box.workspace.add("", "a", chunks(b"12", b"34"), 3)
    assert not [path for path in root.rglob("*") if path.is_file()]
    with pytest.raises(SandboxError, match="limit of 3 bytes"):
        await box.workspace.copy_out(await upload(box, "a", b"1234"), tmp_path / "out", 3)
    assert not (tmp_path / "out").exists()


async def test_links_and_fifos_lead_nowhere(box, root, tmp_path):
    host, workspace = tmp_path / "host", root / "1/workspace"
    host.mkdir()
    (host / "secret").write_bytes(b"hush")
    await upload(box, "a", b"", folder="plain")
    (workspace / "file").symlink_to(host / "secret")
    (workspace / "dangling").symlink_to(host / "new")
    (workspace / "folder").symlink_to(host)
    os.mkfifo(workspace / "fifo")

    for path, reason in [
        ("file", "is a link"),
        ("folder/secret", "is a link"),
        ("fifo", "not a regular file"),
        ("fifo/x", "Not a directory"),
        ("plain", "is a folder"),
        ("missing", "No such file"),
        ("../home", "outside /workspace"),
    ]:
        with pytest.raises(SandboxError, match=reason) as error:
            await box.workspace.copy_out(path, tmp_path / "out", 100)
        assert str(root) not in str(error.value)
    with pytest.raises(SandboxError, match="is a link"):
        await upload(box, "new", b"x", folder="folder")
    for name in ("file", "dangling", "fifo", "plain"):
        assert await upload(box, name, b"hush") == f"{name} (2)"
    assert os.listdir(host) == ["secret"]
    assert not (tmp_path / "out").exists()
