"""Approval by effect. A call without `turn` is a turn of its own."""

import os

import pytest

from sandbox.errors import SandboxError
from sandbox.manager import Applied
from tests.sandbox.support import asked, contents, run, state, upload

REPOSITORY = """
git init -qb main app && cd app && echo one > a && git add . && git commit -qm one
git checkout -qb feature && mkdir src && echo two > src/b && git add . && git commit -qm two
"""


async def test_a_removal_by_any_means_is_put_back_and_named(box, folder):
    await run(box, "mkdir docs; echo tea > docs/a; chmod 640 docs/a")
    before = state(folder)
    for command in [
        "rm docs/a",
        "rm -rf docs",
        "find . -type f -delete",
        "python3 -c \"import os; os.remove('docs/a')\"",
        "> docs/a",
        "truncate -s 0 docs/a",
        "mv docs /tmp",
        "mv docs/a ~",
        "mv docs node_modules; rm -r node_modules",
        "ln -sf /dev/null docs/a",
        "rm docs/a; mkdir docs/a; touch docs/a/x",
        "rm docs/a; mkfifo docs/a",
        "rm -r docs; touch docs",
        "rm docs/a; exit 1",
    ]:
        assert (await box.shell(command)).removal.files == [("docs/a", 4)], command
        assert state(folder) == before, command
    assert (await box.write_file("docs/a", "")).files == [("docs/a", 4)]
    assert (await box.edit_file("docs/a", "tea\n", "")).files == [("docs/a", 4)]
    assert await run(box, "echo more >> docs/a; touch docs/b; cat docs/a") == "tea\nmore\n"


async def test_ordinary_work_is_not_asked_about(ana):
    await run(ana, "mkdir d e; echo 1 > d/a; touch d/empty; ln -s a d/link; echo 'x = 1' > m.py")
    for command in [
        "mv d/a d/b",
        "mv d moved",
        "cp -r moved copied; rm -r moved",
        "sed -i s/1/2/ copied/b",
        "echo 3 > copied/b",
        "rmdir e",
        "python3 -c 'import m'; mkdir node_modules; echo x > node_modules/x",
        "rm -r __pycache__ node_modules",
        "python3 -m venv --without-pip env; echo x > env/bin/tool",
        "rm -r env",
        "python3 -c \"import os, sqlite3; c = sqlite3.connect('db');"
        "c.executescript('pragma journal_mode=wal; create table t(x)'); os._exit(0)\"; ls db-wal",
        "python3 -c \"import sqlite3; c = sqlite3.connect('db'); c.execute('select * from t');"
        'c.close()"; ! ls db-wal',
    ]:
        await run(ana, command)


async def test_a_turn_may_remove_only_what_it_alone_made(ana):
    await run(ana, "echo old > old; echo twin > twin")
    await run(ana, "echo 1 > mine; echo 2 > shared; mv old renamed; cp twin copy", "t")
    await upload(ana, "sent", b"3")
    await run(ana, "echo 4 > theirs; echo 5 >> shared", "another conversation")
    await run(ana, "rm mine twin", "t")
    paths, _ = await asked(ana, "rm *", "t")
    assert paths == ["copy", "renamed", "sent", "shared", "theirs"]


async def test_a_file_comes_back_in_its_latest_form(on_disk, ana):
    await run(ana, "echo 1 > a")
    for number in range(2, 8):  # The same size and mtime, as fast as it goes.
        await run(ana, f"touch -r a /tmp/a; echo {number % 10} > a; touch -r /tmp/a a", "t")
        await asked(ana, "rm a", "t")
        assert await ana.read_file("a") == f"{number % 10}\n"


async def test_a_moved_file_survives_when_its_new_place_is_taken_back(ana, folder):
    await run(ana, "echo 1 > a; echo 2 > b")
    before = state(folder)
    assert (await asked(ana, "rm a; mkdir a; mv b a"))[0] == ["a"]
    assert state(folder) == before
    assert (await asked(ana, "mkdir __pycache__; mv b __pycache__"))[0] == ["b"]


async def test_new_work_in_the_way_is_kept_beside_the_old_until_approval(ana, folder):
    await run(ana, "echo 1 > notes; mkdir out; echo 2 > out/a")
    await ana.write_file("draft", "hours of work", turn="t")
    command = "rm -r notes out; mkdir -p notes/old; mv draft notes/old; echo 3 > out"
    paths, id = await asked(ana, command, "t")
    assert paths == ["notes", "out/a"]
    assert contents(folder) == {
        "notes": b"1\n",
        "notes (2)/old/draft": b"hours of work",
        "out/a": b"2\n",
        "out (2)": b"3\n",
    }
    assert await ana.apply_removal(id) == Applied(paths, [])
    assert sorted(os.listdir(folder)) == ["notes", "out"]
    assert contents(folder) == {"notes/old/draft": b"hours of work", "out": b"3\n"}


async def test_a_persons_code_beside_a_virtual_environment_is_protected(ana):
    await run(ana, "mkdir lib; echo 1 > lib/mine.py; python3 -m venv --without-pip .")
    assert await ana.list_files() == [("lib/mine.py", 2)]
    assert (await asked(ana, "rm lib/mine.py"))[0] == ["lib/mine.py"]


async def test_approval_gives_what_the_command_left_after_a_restart(quick_backend, start, folder):
    first = start()
    await run(first.session("1"), "mkdir -p d/e; for f in a b c d/f g; do echo $f > $f; done")
    command = "> a; rm -r b c d g; mkdir b; echo new > b/x; ln -s a c; echo ran >> log"
    removal = (await first.session("1").shell(command, turn="t")).removal
    await run(first.session("1"), "echo changed > g")
    await first.close()

    box = start(backend="off").session("1")
    assert await box.removal(removal.id) == removal
    for _ in range(2):
        assert await box.apply_removal(removal.id) == Applied(["a", "b", "c", "d/f"], ["g"])
    assert contents(folder) == {
        "a": b"",
        "b/x": b"new\n",
        "c": "a",
        "g": b"changed\n",
        "log": b"ran\n",
    }
    assert not (folder / "d").exists()
    for id in ("0" * 32, "\ud800"):
        with pytest.raises(SandboxError, match="unknown"):
            await box.apply_removal(id)


async def test_a_turn_asks_again_only_for_what_was_denied(ana):
    await run(ana, "echo 1 > a; echo 2 > b")
    _, id = await asked(ana, "> a", "t")
    await ana.apply_removal(id)
    await asked(ana, "rm b", "t")
    await run(ana, "rm a", "t")
    assert (await asked(ana, "rm b", "t"))[0] == ["b"]


async def test_approval_spares_what_arrived_since(ana, folder):
    await run(ana, "mkdir d; echo 1 > d/a")
    _, id = await asked(ana, "rm -r d")
    await upload(ana, "b", b"2", folder="d")
    assert await ana.apply_removal(id) == Applied(["d/a"], [])
    assert list(state(folder)) == ["d", "d/b"]


async def test_git_at_work_is_not_asked_about(ana):
    await run(ana, REPOSITORY)
    for command in [
        "git checkout -q main && test ! -e src",
        "git checkout -q feature && git gc -q --prune=now",
        "git checkout -q main",
        "echo 3 >> a && git commit -qam three && git branch -qD feature && git repack -qad",
        "cd .. && mv app moved && cd moved && git status && cd .. && mv moved app",
        "cd .. && mv app moved",
    ]:
        await run(ana, f"cd app && {command}")


async def test_a_switch_of_branch_hides_no_other_removal(ana):
    await run(ana, REPOSITORY + "echo mine > notes")
    assert (await asked(ana, "cd app; git checkout -q main; rm a notes"))[0] == [
        "app/a",
        "app/notes",
    ]
    assert (await asked(ana, "cd app; git rm -qf a"))[0] == ["app/a"]


async def test_a_repository_is_asked_about_and_comes_back_whole(ana, folder):
    await run(ana, REPOSITORY)
    before = state(folder)
    for command, paths in [
        ("rm -rf app/.git", ["app/.git"]),
        ("rm -rf app/.git/objects/*", ["app/.git"]),
        ("cd app; rm -rf .git; git init -q; git add .; git commit -qm anew", ["app/.git"]),
        ("rm -rf app", ["app/.git", "app/a", "app/src/b"]),
    ]:
        named, id = await asked(ana, command)
        assert (named, state(folder)) == (paths, before)

    await run(ana, "cd app; git commit -q --allow-empty -m later")
    assert await ana.apply_removal(id) == Applied(["app/a", "app/src/b"], ["app/.git"])
    await run(ana, "cd app; git fsck --strict; git gc -q; git checkout .", "t")
    await ana.apply_removal((await asked(ana, "rm -rf app", "t"))[1])
    assert state(folder) == {}


async def test_odd_things_come_back_as_they_were(ana, folder):
    await run(
        ana,
        r"""mkdir -p d/empty d/locked; cd d; touch blank; echo 1 > $'caf\xe9\n'; ln -s /nowhere link
        echo 2 > one; ln one two; echo 3 > secret; echo 4 > locked/x; touch -d 1960-01-01 one
        truncate -s 900M sparse; echo 5 | dd of=sparse bs=1M seek=500 conv=notrunc status=none
        chmod 0 secret locked; chmod 2555 .""",
    )
    look = r"find d -maxdepth 1 -printf '%p %y %m %T@ %n %l %u\n' | sort; du -m d/sparse"
    before = await run(ana, look)
    paths, _ = await asked(ana, "chmod -R u+rwx d; rm -rf d")
    names = ["blank", "caf\\xe9\n", "link", "locked/x", "one", "secret", "sparse", "two"]
    assert paths == [f"d/{name}" for name in names]
    assert await run(ana, look) == before
    await ana.delete_file("d")
    assert os.listdir(folder) == []
    await ana.undo()
    assert await run(ana, look) == before
    read = "cat secret locked/x; dd if=sparse bs=1M skip=500 count=1 status=none | head -c 2"
    assert await run(ana, f"cd d; chmod u+rx secret locked; {read}") == "3\n4\n5\n"


async def test_a_tree_deeper_than_any_path_comes_back(ana):
    down = 'python3 -c "import os\nfor name in {}: os.mkdir(name); os.chdir(name)\n{}"'
    # Deeper than Python recurses, and longer than the system's calls take.
    names = ["d"] * 1010 + ["e" * 200] * 11
    await run(ana, down.format(names, "open('x', 'w').write('kept')"))
    paths, _ = await asked(ana, "rm -rf d")
    assert paths == ["/".join([*names, "x"])]
    assert await run(ana, "PATH=/usr/bin find d -name x -execdir cat x ';'") == "kept"
    assert await ana.delete_file("d") == "Deleted the folder d (1 file)."

    too_deep = await ana.shell(down.format(["e" * 200] * 52, ""), turn="t")
    assert "disk limit" in too_deep.ended_by
    await run(ana, "rm -rf e*", "t")
