import asyncio

import pytest

from sandbox.errors import SandboxError
from sandbox.manager import CommandResult
from tests.sandbox.support import Sleeper, run, until


async def test_a_command_gives_its_merged_output_and_exit_code(box):
    assert await box.shell("pwd; echo 你好 >&2; cat; printf '\\377'; exit 3") == CommandResult(
        3, "/workspace\n你好\n\ufffd"
    )
    assert await run(box, "yes | head -n 1") == "y\n"
    assert (await box.shell("kill -9 $$")).exit_code == 137


async def test_long_output_keeps_its_head_and_tail(quick_backend, start):
    box = start(output_bytes=200).session("1")
    result = await box.shell("python3 -c \"print('head!' + '好' * 1_000_000 + 'tail')\"")
    assert result.truncated
    assert result.output == f"head!{'好' * 31}\n[… 2999814 bytes left out …]\n{'好' * 31}tail\n"


async def test_commands_run_in_order(ana):
    await asyncio.gather(*(ana.shell(f"sleep 0.0{9 - n}; echo {n} >> log") for n in range(5)))
    assert await ana.read_file("log") == "0\n1\n2\n3\n4\n"


async def test_a_background_process_neither_blocks_nor_dies_nor_leaks_output(ana):
    late = "until [ -e go ]; do sleep 0.01; done; seq 100000 && touch done"
    assert await run(ana, f"({late}) & echo started") == "started\n"
    assert await run(ana, "touch go; until [ -e done ]; do sleep 0.01; done") == ""


async def test_cancelling_kills_the_command_and_spares_earlier_ones(box):
    earlier, sleeper = Sleeper(), Sleeper()
    await run(box, f"{earlier} &")
    command = asyncio.create_task(box.shell(f"(setsid {sleeper} &); {sleeper}"))
    await until(lambda: len(sleeper.processes()) == 2 and earlier.processes())
    command.cancel()
    with pytest.raises(asyncio.CancelledError):
        await command
    assert not sleeper.processes()
    assert earlier.processes()
    assert await run(box, "echo next") == "next\n"


async def test_a_bad_command_is_refused_and_the_sandbox_goes_on(ana):
    for command, reason in [
        ("echo \0", "NUL"),
        ("echo \ud800", "not valid Unicode"),
        ("#" * 200_000, "Write it to a file"),
        ("#" * 17_000_000, "16 MiB"),
    ]:
        with pytest.raises(SandboxError, match=reason):
            await ana.shell(command)
    await run(ana, "chmod 0 /workspace")
    assert await run(ana, "ls -A") == ""


async def test_programs_find_localhost_certificates_and_an_author(box):
    script = (
        "import socket, ssl; print(socket.gethostbyname('localhost'),"
        " ssl.create_default_context().cert_store_stats()['x509_ca'] > 0)"
    )
    assert (await box.shell(f'python3 -c "{script}"')).output == "127.0.0.1 True\n"
    await run(box, "git init -q && touch a && git add a && git commit -m first")
