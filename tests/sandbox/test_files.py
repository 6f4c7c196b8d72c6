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


async def test_pages_add_up_to_the_file(quick_backend, start):
    box = start(output_bytes=200).session("1")
    text = "".join(f"{n} 好🙂\n" for n in range(100))
    await upload(box, "a", text.replace("\n", "\r\n").encode("utf-8-sig"))
    read, page = "", await box.read_file("a")
    while more := re.search(r"\n\[.*offset=(\d+)\.\]$", page):
        read += page[: more.start()]
        page = await box.read_file("a", int(more[1]))
    assert read + page == text


async def test_an_edit_keeps_line_ends_bom_and_mode(ana, root):
    await upload(ana, "a", "\ufeffone\r\ntwo\r\nthree".encode())
    await run(ana, "chmod 750 a")
    await ana.edit_file("a", "one\ntwo", "1\n2")
    await ana.edit_file("a", "\nthree", "\n3\n4")
    assert (root / "1/workspace/a").read_bytes() == "\ufeff1\r\n2\r\n3\r\n4".encode()
    assert await run(ana, "stat -c %a a") == "750\n"


async def test_bad_requests_say_why_and_change_nothing(ana):
    await run(ana, r"printf aaa > a; printf '\0' > nul; printf '\351' > latin; mkdir d; mkfifo f")
    await run(ana, "ln -s /tmp out; touch /tmp/x")
    for call, reason in [
        (ana.read_file("missing"), "missing: No such file"),
        (ana.read_file("nul"), "binary"),
        (ana.read_file("latin"), "not UTF-8"),
        (ana.read_file("d"), "is a folder"),
        (ana.read_file("f"), "not a regular file"),
        (ana.read_file("a", 9), "only 3 characters"),
        (ana.read_file("a", -1), "negative"),
        (ana.read_file("../etc/passwd"), "outside /workspace"),
        (ana.read_file("/workspace2"), "outside /workspace"),
        (ana.read_file("out/x"), "link that leads outside"),
        (ana.write_file("f", "x"), "not a regular file"),
        (ana.write_file("a/b", "x"), "Not a directory"),
        (ana.write_file("a\0", "x"), "NUL"),
        (ana.edit_file("a", "aa", "b"), "more than once"),
        (ana.edit_file("a", "b", "c"), "is not in a"),
        (ana.edit_file("a", "", "c"), "empty"),
        (ana.delete_file("out/x"), "behind a link"),
        (ana.delete_file("missing"), "No such file"),
        *((ana.delete_file(path), "itself") for path in ("", ".", "/workspace/", "d/..")),
    ]:
        with pytest.raises(SandboxError, match=reason):
            await call
    assert await ana.delete_file("out/") == "Deleted the link out."
    assert await run(ana, "cat a; ls -A /tmp; ls -A | xargs") == "aaax\na d f latin nul\n"
