"""A command is judged by what it did."""

import pytest

from tests.fakes.model import call, raw_call, say
from tests.room import eventually

FILES = {"a.csv": b"1,2\n", "b.csv": b"3,4,5\n" * 500}


@pytest.fixture(autouse=True)
async def ben_has_files(room, any_backend):
    await room.start()
    for name, content in FILES.items():
        room.ben.sends(name, content, "/save")
        await room.ben.hears(f"Saved {name}")


def files_of(person):
    return {path.name: path.read_bytes() for path in person.workspace.iterdir() if path.is_file()}


def will_run(room, *commands):
    room.model.will(*[call("shell", command=command) for command in commands], say("Done."))
    room.ben.says("go")


async def test_removed_files_are_back_before_the_prompt_and_approve_reruns_nothing(room):
    will_run(room, "echo ran >> log; python3 -c 'import os; os.remove(\"a.csv\")'; > b.csv")

    prompt = await room.ben.is_asked("2 files (3 kB)")
    assert "a.csv  (4 B)\nb.csv  (3 kB)" in prompt.text
    assert files_of(room.ben) == FILES | {"log": b"ran\n"}

    await room.settled()
    await room.start()
    await room.ben.presses("Approve", prompt)
    await room.ben.hears("Done.")
    assert files_of(room.ben) == {"b.csv": b"", "log": b"ran\n"}
    (result,) = room.seen_by_model("tool")
    assert "a.csv, b.csv" in result
    assert "Approved" in result


async def test_deny_keeps_them_and_the_model_is_told(room):
    will_run(room, "rm *.csv")

    await room.ben.presses("Deny", await room.ben.is_asked("2 files"))

    await room.ben.hears("Done.")
    assert files_of(room.ben) == FILES
    assert room.seen_by_model("tool")[0].endswith("[Denied: the files were kept.]")


async def test_a_file_that_changed_since_the_prompt_is_kept(room):
    will_run(room, "rm *.csv")
    prompt = await room.ben.is_asked("2 files")
    await room.ben.asks("/sh echo new >> a.csv")

    await room.ben.presses("Approve", prompt)

    await room.ben.hears("Done.")
    assert files_of(room.ben) == {"a.csv": b"1,2\nnew\n"}
    assert "were kept: a.csv" in room.seen_by_model("tool")[0]


async def test_ordinary_work_asks_nothing(room):
    will_run(room, "sed -i s/1/9/ a.csv; mv b.csv c.csv", "echo x > draft", "rm draft")

    assert (await room.ben.hears()).text == "Done."
    assert files_of(room.ben) == {"a.csv": b"9,2\n", "c.csv": FILES["b.csv"]}


async def test_emptying_a_file_with_write_file_asks_too(room):
    room.model.will(call("write_file", path="a.csv", content=""), say("Fine."))
    room.ben.says("go")
    await room.ben.is_asked("1 file (4 B)")

    await room.ben.asks("no, wait", expecting="Fine.")

    assert files_of(room.ben) == FILES
    assert "Left as it is" in room.seen_by_model("tool")[0]


@pytest.mark.parametrize("name", ["remove_files", "allow_hosts"])
async def test_the_model_cannot_call_the_bots_own_tools(room, name):
    room.model.will(raw_call(name, '{"hosts": ["example.org"]}'), say("Oh."))

    assert await room.ben.asks("go") == "Oh."
    assert "There is no tool" in room.seen_by_model("tool")[0]


async def test_yolo_asks_nothing_and_undo_still_works(room):
    await room.ana.asks("/mode yolo telegram:2")
    will_run(room, "rm a.csv; echo x > new")
    assert (await room.ben.hears()).text == "Done."
    after = files_of(room.ben)
    assert sorted(after) == ["b.csv", "new"]

    report = await room.ben.asks("/undo")

    assert report.split()[:4] == ["Restored:", "a.csv", "Removed:", "new"]
    assert files_of(room.ben) == FILES
    await room.ben.asks("/undo")
    assert files_of(room.ben) == after


async def test_undo_touches_only_ones_own_files(room):
    await room.ben.asks("/sh echo x >> a.csv")

    assert await room.cleo.asks("/undo") == "There is nothing to undo."
    assert await room.cleo.asks("/files") == "There are no files there."


async def test_files_lists_and_get_sends(room):
    await room.ben.asks("/sh mkdir out; echo hi > 'out/my report.txt'; ln -s /etc/passwd link")

    assert "b.csv  (3 kB)" in await room.ben.asks("/files .")
    assert "a.csv" not in await room.ben.asks("/files out/")
    room.ben.says('/get "out/my report.txt"')
    assert await room.ben.gets_file() == ("my report.txt", b"hi\n")
    assert "link" in await room.ben.asks("/get link")
    assert "No such file" in await room.ben.asks("/get nothing.txt")


async def test_a_crash_between_the_command_and_the_restore_loses_nothing(room):
    await room.stop()
    await room.spawn()
    will_run(room, "rm *.csv; sleep 60")
    await eventually(lambda: not list(room.ben.workspace.iterdir()))

    await room.kill()
    await room.spawn()

    await room.ben.hears("Done.")
    await eventually(lambda: files_of(room.ben) == FILES)


async def test_stop_in_the_middle_of_a_removal_loses_nothing(room):
    will_run(room, "rm *.csv; sleep 60")
    await eventually(lambda: not list(room.ben.workspace.iterdir()))

    await room.ben.asks("/stop", expecting="Stopped.")

    await eventually(lambda: files_of(room.ben) == FILES)
