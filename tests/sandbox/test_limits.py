"""Every load here is bounded, and ends by itself if its limit fails."""

import asyncio

import pytest

from sandbox.errors import SandboxError
from tests.sandbox.support import Sleeper, asked, run, upload

FORK_BOMB = "b() { if [ $1 -gt 0 ]; then b $(($1 - 1)) | b $(($1 - 1)); else sleep 20; fi; }; b 6"
MEMORY_HOG = "python3 -c \"import time; x = b'x' * (150 << 20); time.sleep(20)\""
FILLER = "for n in $(seq 12); do head -c 1M /dev/urandom > {}/$n; done; sleep 20"


async def test_each_limit_ends_in_a_clear_error_while_another_session_works(backend, start):
    sandboxes = start(processes=30, memory_mb=100, flood_mb=1, disk_mb=4)
    ana, ben = sandboxes.session("1"), sandboxes.session("2")
    for command, sentence in [
        (FORK_BOMB, "process limit of 30"),
        (MEMORY_HOG, "memory limit of 100 MiB"),
        ("yes | head -c 50M; sleep 20", "output limit of 1 MiB"),
        ("truncate -s 5M large", "disk limit of 4 MiB"),
        (FILLER.format("."), "over the disk limit of 4 MiB"),
        (FILLER.format("~"), "over the disk limit of 4 MiB"),
    ]:
        result, other = await asyncio.gather(
            ana.shell(command, turn="t"), run(ben, "echo fine | tee a | cat")
        )
        assert sentence in result.ended_by, result
        assert result.exit_code
        assert other == "fine\n"
        await run(ana, "rm -f * ~/*", "t")


async def test_the_time_limit_ends_all_of_a_busy_loop(backend, start):
    box, sleeper = start(command_seconds=1).session("1"), Sleeper()
    loop = "while [ $SECONDS -lt 20 ]; do :; done"
    result = await box.shell(f"echo begun; trap '' TERM; setsid {sleeper} & {loop}")
    assert result.ended_by == "The command ran past the time limit of 1 seconds."
    assert (result.exit_code, result.output) == (137, "begun\n")
    assert not sleeper.processes()
    await run(box, "true")


async def test_a_fork_bomb_in_the_background_is_ended_and_reported(backend, start):
    box = start(processes=30).session("1")
    result = await box.shell(f"{FORK_BOMB} &")
    async with asyncio.timeout(15):
        while not result.ended_by:
            result = await box.shell("true")
    assert "process limit" in result.ended_by
    await run(box, "true | true | true")


async def test_over_the_quota_a_person_can_only_delete(quick_backend, start):
    box = start(disk_mb=4).session("1")
    await run(box, "echo kept > notes")
    result = await box.shell("for f in a b c; do head -c 2M /dev/urandom > $f; done")
    assert "over the disk limit" in result.ended_by

    with pytest.raises(SandboxError, match="over the disk limit"):
        await box.write_file("more", "x")
    with pytest.raises(SandboxError, match="does not fit"):
        await upload(box, "more", b"x")
    assert (await box.shell("echo lost > notes")).exit_code
    assert await box.read_file("notes") == "kept\n"

    await box.delete_file("a")
    await box.apply_removal((await asked(box, "rm b"))[1])
    await run(box, "echo room > more")


async def test_empty_files_count_towards_the_quota(quick_backend, start):
    result = await start(disk_mb=1).session("1").shell("seq 300 | xargs touch")
    assert "over the disk limit" in result.ended_by
