import asyncio
import os
import random

from sandbox.manager import Undone
from tests.sandbox.support import Sleeper, asked, run, state, until, upload

MIB = 1 << 20


def history_size(root):
    return sum(path.stat().st_size for path in (root / "1/history").rglob("*"))


async def test_undo_takes_back_a_whole_turn_and_a_second_redoes_it(ana, folder):
    assert await ana.undo() is None
    await run(ana, "mkdir d; echo 1 > d/a; echo 2 > b; echo 3 > c")
    before = state(folder)
    await ana.edit_file("d/a", "1", "one", turn="t")
    await run(ana, "mkdir new; mv b new", "t")
    await ana.delete_file("c", turn="t")
    after = state(folder)

    assert await ana.undo() == Undone(restored=["b", "c", "d/a"], removed=["new/b"])
    assert state(folder) == before
    assert await ana.undo() == Undone(restored=["d/a", "new/b"], removed=["b", "c"])
    assert state(folder) == after


async def test_turns_that_left_nothing_behind_are_passed_over(ana, folder):
    await run(ana, "mkdir d; echo 'x = 1' > d/m.py")
    await run(ana, "cd d; python3 -c 'import m'; ls __pycache__")
    await asked(ana, "rm d/m.py")
    await run(ana, "touch d/scratch", "t")
    await run(ana, "rm d/scratch", "t")
    assert await ana.undo() == Undone([], ["d/m.py"])
    assert state(folder) == {}


async def test_a_repeated_key_undoes_once_even_with_no_back_end(quick_backend, start):
    first = start()
    await run(first.session("1"), "echo 1 > a")
    await first.close()
    for _ in range(2):
        box = start(backend="off").session("1")
        assert await box.undo(key="7") == Undone([], ["a"])
        assert await box.list_files() == []


async def test_uploads_survive_an_undo(ana):
    await upload(ana, "report.csv", b"old")
    await ana.delete_file("report.csv", turn="t")
    await run(ana, "mkdir out; echo 1 > out/made; printf same > twin", "t")
    await upload(ana, "report.csv", b"new")
    await upload(ana, "sent", b"2", folder="out")
    await upload(ana, "twin", b"same")

    assert await ana.undo() == Undone(["report (2).csv"], ["out/made"])
    assert await run(ana, "cat report.csv 'report (2).csv' out/sent twin") == "newold2same"


async def test_undo_leaves_the_work_of_an_interleaved_turn(ana):
    await run(ana, "echo 1 > a", "first")
    await run(ana, "echo 2 > b", "second")
    await run(ana, "echo 3 > c", "first")
    assert await ana.undo() == Undone([], ["a", "c"])


async def test_what_the_operator_puts_there_is_kept_and_protected(ana, folder):
    await run(ana, "echo 1 > a")
    (folder / "dropped").write_text("by hand")
    assert (await asked(ana, "rm -f dropped"))[0] == ["dropped"]
    assert await ana.undo() == Undone([], ["a"])
    await ana.stop()
    (folder / "dropped").unlink()
    assert await run(ana, "ls") == ""


async def test_the_list_has_a_persons_files_and_waits_for_no_command(ana):
    await run(
        ana, r"git init -q; mkdir -p d/__pycache__; touch d/__pycache__/x; echo 1 > d/$'\xff'"
    )
    sleeper = Sleeper()
    command = asyncio.create_task(ana.shell(str(sleeper)))
    await until(sleeper.processes)
    assert await ana.list_files() == [("d/\\xff", 2)]

    sending = asyncio.create_task(upload(ana, "a", b"123"))
    assert not (await asyncio.wait([sending], timeout=0.2))[0]
    command.cancel()
    await sending
    assert await ana.list_files() == [("a", 3), ("d/\\xff", 2)]


async def test_content_is_stored_once_and_out_of_reach(ana, root):
    await run(ana, "head -c 2M /dev/urandom > a")
    for number in range(4):
        await run(ana, f"cp a copy{number}; echo more >> a")
    assert history_size(root) < 3 * MIB
    assert (await ana.shell("ls ../history || find / -xdev -name history.db | grep .")).exit_code


async def test_checkpoints_are_pruned_by_count_and_by_size(quick_backend, start, root):
    for settings in ({"checkpoints": 2}, {"checkpoints_mb": 2}):
        sandboxes = start(**settings)
        for _ in range(6):
            await run(sandboxes.session("1"), "head -c 1M /dev/urandom > a")
        assert 3 * MIB < history_size(root) < 3.5 * MIB
        await sandboxes.close()


async def test_pruning_spares_the_last_turn_and_open_removals(quick_backend, start, folder):
    box = start(checkpoints=1, checkpoints_mb=0).session("1")
    await run(box, "head -c 3M /dev/urandom > large; echo 1 > a")
    large = (folder / "large").read_bytes()
    _, id = await asked(box, "rm a large; mkdir a; echo left > a/x")
    for number in range(3):
        await run(box, f"echo {number} > other")
    await box.apply_removal(id)
    assert await run(box, "cat a/x; ls") == "left\na\nother\n"
    await box.undo()
    assert (folder / "large").read_bytes() == large


def random_step(dice):
    one, two = ("/".join(dice.choices("abc", k=dice.randint(1, 3))) for _ in range(2))
    text = dice.getrandbits(64)
    return dice.choice(
        [
            *[f"mkdir -p $(dirname {one}); echo {text} > {one}"] * 5,
            *[f"mv -T {one} {two}"] * 2,
            *[f"rm -rf {one}"] * 2,
            f"mkdir -p {one}",
            f"cp -aT {one} {two}",
            f"ln {one} {two}",
            f"ln -sfT /nowhere/{text} {one}",
            f"touch {one}",
            f"truncate -cs 0 {one}",
            f"test -L {one} || chmod {dice.choice(['700', '755', '1750'])} {one}",
            f"mv {one} $(mktemp -d)",
        ]
    )


async def test_random_work_loses_nothing_and_undo_is_exact(quick_backend, on_disk, start, root):
    sandboxes, prompts = start(), 0
    for seed in range(int(os.environ.get("SEEDS", "2"))):
        dice, box = random.Random(seed), sandboxes.session(str(seed))
        folder, twin = root / str(seed) / "workspace", root / str(seed) / "home/twin"
        for turn in map(str, range(12)):
            begun = state(folder)
            for step in range(dice.randint(1, 3)):
                before = state(folder)
                steps = "; ".join(random_step(dice) for _ in range(dice.randint(1, 5)))
                command = f"{steps}; rm -rf ~/twin; cp -a . ~/twin"
                removal = (await box.shell(command, turn=turn)).removal
                now = state(folder)
                data = {content for content, *_ in now.values()}
                for path, (content, mode, _) in before.items() if step == 0 else ():
                    is_edited = path in now and now[path][0] and now[path][1] >> 12 == mode >> 12
                    assert not content or content in data or is_edited, (seed, steps, path)
                prompts += bool(removal)
                if removal and dice.random() < 0.5:
                    assert not (await box.apply_removal(removal.id)).skipped, (seed, steps)
                    removal = None
                if not removal:
                    assert state(folder) == state(twin), (seed, steps)
            if (ended := state(folder)) != begun:
                await box.undo()
                assert state(folder) == begun, (seed, turn)
                if dice.random() < 0.8:
                    await box.undo()
                    assert state(folder) == ended, (seed, turn)
        await box.stop()
    assert prompts > 3
