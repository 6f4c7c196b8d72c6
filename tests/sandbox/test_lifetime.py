import asyncio
import gc
import os
from contextlib import closing

import docker
import psutil
import pytest

from sandbox.containers import INSTALLATION_LABEL, installation_id
from sandbox.errors import SandboxError
from tests.sandbox.support import Sleeper, bot_process, containers, run, until


async def test_shutdown_leaves_nothing_and_keeps_the_files(backend, start, root):
    sandboxes, sleeper = start(), Sleeper()
    await run(sandboxes.session("1"), f"echo kept | tee a ~/b /tmp/c; setsid {sleeper} &")
    busy = asyncio.create_task(sandboxes.session("2").shell(str(sleeper)))
    await until(lambda: len(sleeper.processes()) == 2)
    runner = sleeper.runner()

    await sandboxes.close()

    assert not (sleeper.processes() or runner.is_running() or containers(root))
    with pytest.raises(SandboxError, match="stopped"):
        await busy
    with pytest.raises(SandboxError, match="shutting down"):
        await sandboxes.session("1").shell("true")
    assert await run(start().session("1"), "cat a ~/b; ls /tmp") == "kept\nkept\n"


async def test_a_start_that_nobody_waits_for_is_cleaned_up(backend, start, root):
    sandboxes, before = start(), set(psutil.Process().children())
    command = asyncio.create_task(sandboxes.session("1").shell("touch ran"))
    await until((root / "1").exists)
    command.cancel()
    await sandboxes.close()
    assert not containers(root)
    assert set(psutil.Process().children()) <= before


async def test_a_dead_runner_is_reported_and_replaced(box):
    sleeper = Sleeper()
    command = asyncio.create_task(box.shell(str(sleeper)))
    await until(sleeper.processes)
    sleeper.runner().kill()
    with pytest.raises(SandboxError, match="outcome is unknown"):
        await command
    assert await run(box, "echo again") == "again\n"


async def test_cancelling_ends_a_runner_that_is_stuck(backend, box):
    sleeper = Sleeper()
    command = asyncio.create_task(box.shell(str(sleeper)))
    await until(sleeper.processes)
    sleeper.runner().suspend()
    command.cancel()
    if backend == "docker":  # A second cancel skips the wait, which is the same on both.
        await asyncio.sleep(0)
        command.cancel()
    await asyncio.wait([command])
    await until(lambda: not sleeper.processes())
    assert await run(box, "echo again") == "again\n"


async def test_an_idle_sandbox_stops_and_a_busy_one_does_not(quick_backend, start, root):
    box, sleeper = start(idle_seconds=0.2).session("1"), Sleeper()
    await run(box, f"echo kept > a; {sleeper} & sleep 0.6")
    await until(lambda: not (sleeper.processes() or containers(root)))
    assert await run(box, "cat a") == "kept\n"


async def test_another_installation_is_left_alone(docker_backend, start, tmp_path):
    ours, theirs = start(), start(root=tmp_path / "other")
    await run(theirs.session("1"), "touch /tmp/same")
    await run(ours.session("1"), "true")
    await ours.close()
    await run(theirs.session("1"), "test -e /tmp/same")


async def test_clean_up_removes_only_this_installations_leftovers(docker_backend, start, root):
    other, sandboxes = root.with_name("other"), start()
    await run(sandboxes.session("1"), "touch /tmp/same")
    with closing(docker.from_env()) as client:
        image = docker_backend["GREENROOM_SANDBOX__IMAGE"]
        labels = [{INSTALLATION_LABEL: installation_id(each)} for each in (root, other)]
        _, theirs = (client.containers.create(image, "true", labels=each) for each in labels)
        try:
            await sandboxes.clean_up()
            assert (len(containers(root)), len(containers(other))) == (1, 1)
        finally:
            theirs.remove()
    await run(sandboxes.session("1"), "test -e /tmp/same")


def test_a_clean_start_imports_neither_docker_nor_the_history(docker_backend, root):
    program = """
assert (await sandboxes.probe()).backend
await sandboxes.clean_up()
assert not {"docker", "sandbox.history", "sandbox.egress.proxy"} & sys.modules.keys()
"""
    assert bot_process(root, program).wait() == 0


async def test_unused_sessions_take_no_memory(start):
    sandboxes = start()
    gc.collect()
    before = len(gc.get_objects())
    for key in range(5000):
        sandboxes.session(str(key))
    assert len(gc.get_objects()) < before + 500


async def test_at_the_cap_an_idle_sandbox_makes_room_and_a_busy_one_is_waited_for(
    quick_backend, start
):
    sandboxes, sleeper = start(max_running=2), Sleeper()
    ana, ben, eva = map(sandboxes.session, "123")
    await run(ana, f"touch /tmp/same; {sleeper} &")
    await run(ben, "touch /tmp/same")
    await run(eva, "true")
    await run(ana, "test -e /tmp/same")

    busy = [asyncio.create_task(box.shell(str(sleeper))) for box in (ana, eva)]
    await until(lambda: len(sleeper.processes()) == 3)
    waiting = asyncio.create_task(run(ben, "ls /tmp"))
    assert not (await asyncio.wait([waiting, *busy], timeout=0.3))[0]
    busy[1].cancel()
    assert await waiting == ""
    assert not busy[0].done()
    busy[0].cancel()
    await asyncio.wait(busy)


async def test_a_runtime_is_used_or_nothing_runs(docker_backend, start, root):
    status = await start(backend="auto", runtime="greenroom-absent").probe()
    assert status.backend is None
    assert "no runtime named greenroom-absent" in status.detail
    await run(start(runtime="runc").session("1"), "true")
    with closing(docker.from_env()) as client:
        details = client.api.inspect_container(containers(root)[0])
    assert details["HostConfig"]["Runtime"] == "runc"


async def test_without_a_back_end_nothing_runs(on_disk, start, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", os.devnull)
    for backend, advice in [("auto", "start Docker.*bubblewrap is not"), ("off", "turned off")]:
        sandboxes = start(backend=backend)
        assert (await sandboxes.probe()).backend is None
        with pytest.raises(SandboxError, match=advice):
            await sandboxes.session("1").shell(f"echo > {tmp_path}/ran")
    assert not (tmp_path / "ran").exists()


async def test_a_later_probe_finds_an_engine(docker_backend, start, monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    sandboxes = start()
    assert (await sandboxes.probe()).backend is None
    monkeypatch.setenv("DOCKER_HOST", docker_backend["DOCKER_HOST"])
    assert (await sandboxes.probe()).backend == "docker"


async def test_auto_goes_on_when_the_image_is_missing(bubblewrap_backend, docker_backend, start):
    assert (await start(backend="auto").probe()).backend == "docker"
    status = await start(backend="auto", image="greenroom-absent").probe()
    assert status.backend == "bubblewrap"
    assert "`greenroom setup` builds it" in status.detail


async def test_erasing_leaves_nothing_of_the_session_and_follows_no_link(
    quick_backend, start, root, tmp_path
):
    (tmp_path / "outside").write_text("kept")
    sandboxes = start()
    box = sandboxes.session("1")
    await box.shell(f"mkdir -p a/b; echo x > a/b/c; chmod 0 a/b; ln -s {tmp_path} out; sleep 60 &")

    await sandboxes.erase("1")

    assert not (root / "1").exists()
    assert (tmp_path / "outside").read_text() == "kept"
    assert (await box.shell("ls")).output == ""
    assert await box.undo() is None
