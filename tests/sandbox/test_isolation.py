import os
import socket

import pytest

from tests.sandbox.support import Sleeper, run, until, upload


async def test_the_host_and_other_sessions_are_out_of_sight(backend, start, root, tmp_path):
    sandboxes, sleeper = start(), Sleeper()
    ana, ben = sandboxes.session("1"), sandboxes.session("2")
    await run(ana, f"touch ana-1 ~/ana-2 /tmp/ana-3 /dev/shm/ana-4; {sleeper} &")
    (root.parent / "ana-5").touch()
    await until(sleeper.processes)

    found = await ben.shell("find / -path /usr -prune -o -name 'ana-[1-5]' -print 2>/dev/null")
    assert found.output == ""
    for path in (tmp_path, root, __file__, "/etc/shadow", "/var/run/docker.sock"):
        assert (await ben.shell(f"test -r '{path}'")).exit_code == 1, path
    assert sleeper.seconds not in await run(ben, "cat /proc/[0-9]*/cmdline")


async def test_the_bots_environment_and_descriptors_stay_outside(box, monkeypatch, tmp_path):
    monkeypatch.setenv("GREENROOM_MODEL__API_KEY", "sk-hush")
    (tmp_path / "config.json").write_text('{"proxies": {"default": {"noProxy": "hush"}}}')
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    with open(tmp_path / "hush", "w") as inheritable:
        os.set_inheritable(inheritable.fileno(), True)
        seen = await box.shell("env; cat /proc/*/environ /proc/*/cmdline; ls -l /proc/self/fd/")
    assert "HOME=/home/sandbox" in seen.output
    assert "hush" not in seen.output


async def test_there_is_no_network(box):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        result = await box.shell(f'python3 -c "import socket; socket.create_connection({address})"')
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert "ConnectionRefusedError" in result.output
    assert await run(box, "tail -n +2 /proc/net/route") == ""


async def test_commands_have_no_privileges(box):
    sleeper = Sleeper()
    status = await run(box, f"{sleeper} & cat /proc/self/status")
    assert "CapEff:\t0000000000000000" in status
    assert "CapBnd:\t0000000000000000" in status
    assert "NoNewPrivs:\t1" in status
    assert await run(box, "whoami") == "sandbox\n"
    await until(sleeper.processes)
    assert 0 not in sleeper.processes()[0].uids()
    for path in ("/x", "/etc/x", "/usr/bin/x", "/run/greenroom/guest/x"):
        assert "Read-only file system" in (await box.shell(f"touch {path}")).output

    # Nor can one end the runner, or reach its stream.
    await box.shell("touch /tmp/same; kill -INT 1; kill -STOP 1; kill -KILL 1")
    assert "Permission denied" in (await box.shell("echo x > /proc/1/fd/1")).output
    await run(box, "test -e /tmp/same")


async def test_an_upload_is_editable_inside_whatever_the_umask(box):
    umask = os.umask(0o077)
    try:
        path = await upload(box, "a.txt", b"one\n", folder="in/box")
        await run(box, f"echo two >> {path} && touch in/new in/box/new")
        await run(box, f"mv {path} b.txt")
    finally:
        os.umask(umask)
    assert await box.read_file("b.txt") == "one\ntwo\n"
