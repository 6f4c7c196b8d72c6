"""Removals that no command's end reports: crashes, /stop, background processes, races."""

import asyncio
import multiprocessing
import os
from contextlib import suppress

import pytest

from sandbox.errors import SandboxError
from sandbox.manager import Undone
from tests.sandbox.support import (
    Sleeper,
    asked,
    bot_process,
    containers,
    contents,
    has_ended,
    run,
    state,
    until,
    upload,
)

LATER = "(until [ -e ~/go ]; do sleep 0.01; done; {}; rm ~/go) >/dev/null 2>&1 &"
# The bot dies as it is about to give a file its name in the workspace.
DIE_AT = """
def die(event, arguments):
    if event == "os.link" and arguments[1] == {name!r}:
        os._exit(9)
sys.addaudithook(die)
"""


async def let_go(root):
    (root / "1/home/go").touch()
    await until(lambda: not (root / "1/home/go").exists())


async def test_kill_9_during_a_command_loses_no_file_and_leaves_no_process(
    backend, start, root, folder
):
    await upload(start().session("1"), "a", b"kept")
    sleeper = Sleeper()
    command = f"rm a; echo 1 > new; setsid {sleeper} & {sleeper}; true"
    with bot_process(root, f"await box.shell({command!r})") as bot:
        try:
            await until(lambda: len(sleeper.processes()) == 2 or bot.poll() is not None)
            runner = sleeper.runner()
        finally:
            bot.kill()
    await until(lambda: not (sleeper.processes() or containers(root)))
    await until(lambda: has_ended(runner))
    assert os.listdir(folder) == ["new"]

    sandboxes = start()
    await sandboxes.clean_up()
    assert (folder / "a").read_bytes() == b"kept"
    assert await sandboxes.session("1").undo() == Undone([], ["new"])


async def test_kill_9_loses_nothing_to_a_background_process(quick_backend, start, root, folder):
    sleeper = Sleeper()
    later = LATER.format("rm earlier same-turn; touch ~/removed")
    program = f"""
await box.shell("echo 1 > earlier; echo 2 > log")
await box.shell("echo 3 > same-turn; exec > log; {sleeper} &", turn="t")
await box.shell({later!r}, turn="t")
(pathlib.Path(sys.argv[1]) / "1/home/go").touch()
await asyncio.sleep(100)
"""
    with bot_process(root, program) as bot:
        try:
            await until(lambda: (root / "1/home/removed").exists() or bot.poll() is not None)
        finally:
            bot.kill()
    assert os.listdir(folder) == ["log"]
    await until(lambda: not sleeper.processes())

    await start().clean_up()
    assert contents(folder) == {"earlier": b"1\n", "log": b"2\n", "same-turn": b"3\n"}


async def test_a_crash_while_putting_back_loses_nothing(ana, start, root, folder):
    await run(ana, "git init -qb main; echo 1 > a; git add a; git commit -qm one; git tag last")
    await ana.stop()
    before = state(folder)
    program = DIE_AT.format(name="last") + "await box.shell('rm -rf .git')"
    assert bot_process(root, program).wait() == 9
    await run(start().session("1"), "true")
    assert state(folder) == before


async def test_a_crash_during_an_undo_only_delays_it(ana, start, root, folder):
    await run(ana, "echo 1 > a; echo 2 > b")
    before = state(folder)
    await run(ana, "mv a x; mv b y")
    await ana.stop()
    assert bot_process(root, DIE_AT.format(name="b") + "await box.undo('7')").wait() == 9
    assert os.listdir(folder) == ["a"]

    sandboxes = start()
    await sandboxes.clean_up()
    assert state(folder) == before
    assert await sandboxes.session("1").undo("7") == Undone(["a", "b"], ["x", "y"])
    assert await sandboxes.session("1").undo("8") == Undone(["x", "y"], ["a", "b"])


async def test_stopping_a_command_puts_back_what_it_removed(ana, folder):
    await upload(ana, "a", b"kept")
    sleeper = Sleeper()
    command = asyncio.create_task(ana.shell(f"rm a; {sleeper}"))
    await until(sleeper.processes)
    while not command.done():
        command.cancel()
        await asyncio.sleep(0.05)
    await ana.stop()
    assert (folder / "a").read_bytes() == b"kept"
    await run(ana, "true")


async def test_a_background_removal_is_put_back_and_asked_about_next(ana, root, tmp_path):
    await run(ana, "echo 1 > a; echo 2 > b; " + LATER.format("rm a"))
    await let_go(root)
    assert await ana.read_file("a") == "1\n"
    assert (await asked(ana, LATER.format("rm b")))[0] == ["a"]
    await let_go(root)
    assert await ana.workspace.copy_out("b", tmp_path / "b", 10) == 2
    paths, id = await asked(ana, "cat a b")
    assert paths == ["b"]
    await ana.apply_removal(id)
    assert await ana.list_files() == [("a", 2)]


async def test_a_background_removal_is_put_back_when_the_sandbox_stops(
    quick_backend, start, root, folder
):
    sandboxes = start(max_running=1)
    await run(sandboxes.session("1"), "echo 1 > a; " + LATER.format("rm a"))
    await let_go(root)
    await run(sandboxes.session("2"), "true")
    await until((folder / "a").exists)


async def test_a_background_job_may_refill_the_file_that_it_emptied(box, root, folder):
    await upload(box, "out", b"old")
    await run(box, "exec 3> out; " + LATER.format("echo new >&3"))
    await let_go(root)
    assert await run(box, "cat out") == "new\n"
    await box.undo()
    assert contents(folder) == {"out": b"old"}


async def test_a_file_that_a_background_job_leaves_empty_is_asked_about(ana, folder):
    await upload(ana, "out", b"old")
    sleeper = Sleeper()
    await run(ana, f"exec > out; {sleeper} &")
    await run(ana, "echo 1 > other")
    await until(sleeper.processes)
    [job] = sleeper.processes()
    job.kill()
    await until(lambda: has_ended(job))
    paths, id = await asked(ana, "true")
    assert (paths, contents(folder)["out"]) == (["out"], b"old")
    await ana.apply_removal(id)
    assert await run(ana, "cat out") == ""


async def test_a_process_that_keeps_removing_a_file_does_not_win(ana, folder):
    await upload(ana, "a", b"kept")
    loop = "import os\nfor _ in range(10**7):\n try: os.remove('a')\n except OSError: pass"
    await ana.shell(f'python3 -c "{loop}" & while [ -e a ]; do sleep 0.01; done')
    await ana.stop()
    assert (folder / "a").read_bytes() == b"kept"


async def test_nothing_runs_on_a_file_that_there_is_no_room_to_checkpoint(ana, root, folder):
    await upload(ana, "a", b"1")
    (folder / "large").write_bytes(os.urandom(3 << 20))
    program = """
import pytest, resource
resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
with pytest.raises(Exception, match="could not be checkpointed"):
    await box.shell("rm large")
"""
    assert bot_process(root, program).wait() == 0
    assert (await asked(ana, "rm -f large"))[0] == ["large"]


def swap_in_links(folder, host, done):
    """As a process in the sandbox could: real, link, real, link."""
    while not done.is_set():
        for name, target in (("d", host), ("f", host / "secret")):
            with suppress(OSError):
                os.rename(folder / name, folder / f"{name}-aside")
                os.symlink(target, folder / name)
                done.wait(0.0005)
                os.unlink(folder / name)
                os.rename(folder / f"{name}-aside", folder / name)
        done.wait(0.0005)


async def test_links_swapped_in_leak_and_change_nothing(ana, root, folder, tmp_path):
    host, out = tmp_path / "host", tmp_path / "out"
    host.mkdir(0o700)
    (host / "secret").write_bytes(b"hush-hush")
    (host / "secret").chmod(0o400)
    before = state(tmp_path / "host"), host.stat().st_mode, host.stat().st_ctime_ns
    await run(ana, "mkdir d; echo mine > d/secret; echo too > f")
    context = multiprocessing.get_context("fork")
    done = context.Event()
    swapper = context.Process(target=swap_in_links, args=(folder, host, done))
    swapper.start()
    try:
        for number in range(8):
            for call, *arguments in [
                (ana.workspace.copy_out, "d/secret", out / f"d{number}", 100),
                (ana.workspace.copy_out, "f", out / f"f{number}", 100),
                (upload, ana, "sent", b"%d" % number, "d"),
                (ana.shell, f"echo {number} > d/secret; rm f"),
                (ana.undo,),
                (ana.delete_file, "d/secret"),
                (ana.undo,),
            ]:
                with suppress(SandboxError):
                    await call(*arguments)
    finally:
        done.set()
        swapper.join()
    assert (state(host), host.stat().st_mode, host.stat().st_ctime_ns) == before
    copies = [*state(root).values(), *state(out).values()]
    assert not [data for data, *_ in copies if isinstance(data, bytes) and b"hush-hush" in data]


@pytest.mark.parametrize("name", ["d", "d/a"])
async def test_a_link_left_in_the_way_is_not_written_through(ana, folder, tmp_path, name):
    host = tmp_path / "host"
    host.mkdir()
    await run(ana, "mkdir d; echo 1 > d/a")
    before = state(folder)
    _, id = await asked(ana, f"rm -r {name}; ln -s {host} {name}")
    await ana.apply_removal(id)
    await ana.undo()
    assert (state(folder), state(host)) == (before, {})
