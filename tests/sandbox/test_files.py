import re

import pytest

from sandbox.errors import SandboxError
from tests.sandbox.support import run, upload


async def test_write_read_edit_and_delete(box):
    await box.write_file("notes/报告 1.md", "tea\ncake\n")
    await box.edit_file("/workspace/notes/报告 1.md", "cake", r"pie \1")
    assert await box.read_file("./notes/报告 1.md") == "tea\npie \\1\n"
    await box.write_file("big", "x" * 3_000_000)
    assert await box.delete_file("big") == "Deleted big (3000000 bytes)."
    assert await box.delete_file("notes/") == "Deleted the folder notes (1 file)."
    assert await run(box, "ls -A") == ""


async def test_pages_add_up_to_the_file(backend, start):
    box = start(output_bytes=200).session("1")
    text = "".join(f"{n} 好🙂\n" for n in range(100))
    await upload(box, "a", text.replace("\n", "\r\n").encode("utf-8-sig"))
    read, page = "", await box.read_file("a")
    while more := re.search(r"\n\[.*offset=(\d+)\.\]$", page):
        read += page[: more.start()]
        page = await box.read_file("a", int(more[1]))
    assert read + page == text


async def test_an_edit_keeps_line_ends_bom_and_mode(box, root):
    await upload(box, "a", "\ufeffone\r\ntwo\r\nthree".encode())
    await run(box, "chmod 750 a")
    await box.edit_file("a", "one\ntwo", "1\n2")
    await box.edit_file("a", "\nthree", "\n3\n4")
    assert (root / "1/workspace/a").read_bytes() == "\ufeff1\r\n2\r\n3\r\n4".encode()
    assert await run(box, "stat -c %a a") == "750\n"


async def test_bad_requests_say_why_and_change_nothing(box):
    await run(box, r"printf aaa > a; printf '\0' > nul; printf '\351' > latin; mkdir d; mkfifo f")
    await run(box, "ln -s /tmp out; touch /tmp/x")
    for call, reason in [
        (box.read_file("missing"), "missing: No such file"),
        (box.read_file("nul"), "binary"),
        (box.read_file("latin"), "not UTF-8"),
        (box.read_file("d"), "is a folder"),
        (box.read_file("f"), "not a regular file"),
        (box.read_file("a", 9), "only 3 characters"),
        (box.read_file("a", -1), "negative"),
        (box.read_file("../etc/passwd"), "outside /workspace"),
        (box.read_file("/workspace2"), "outside /workspace"),
        (box.read_file("out/x"), "link that leads outside"),
        (box.write_file("f", "x"), "not a regular file"),
        (box.write_file("a/b", "x"), "Not a directory"),
        (box.write_file("a\0", "x"), "NUL"),
        (box.edit_file("a", "aa", "b"), "more than once"),
        (box.edit_file("a", "b", "c"), "is not in a"),
        (box.edit_file("a", "", "c"), "empty"),
        (box.delete_file("out/x"), "behind a link"),
        (box.delete_file("missing"), "No such file"),
        *((box.delete_file(path), "itself") for path in ("", ".", "/workspace/", "d/..")),
    ]:
        with pytest.raises(SandboxError, match=reason):
            await call
    assert await box.delete_file("out/") == "Deleted the link out."
    assert await run(box, "cat a; ls -A /tmp; ls -A | xargs") == "aaax\na d f latin nul\n"
