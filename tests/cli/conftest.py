import asyncio
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pexpect
import pytest

from tests.fakes.model import ScriptedModel

PROGRAM = str(Path(sys.executable).with_name("greenroom"))
PATIENCE = 60


@dataclass
class Ended:
    status: int
    out: str
    err: str


class Running:
    """The program, without a terminal."""

    def __init__(self, process):
        self.process = process

    async def prints(self, text):
        await asyncio.wait_for(self.process.stdout.readuntil(text.encode()), PATIENCE)

    async def ended(self):
        out, err = await asyncio.wait_for(self.process.communicate(), PATIENCE)
        assert b"Traceback" not in err, err.decode()
        return Ended(self.process.returncode, out.decode(), err.decode())


class Terminal:
    """The program, with a person at it."""

    def __init__(self, arguments):
        self.child = pexpect.spawn(
            PROGRAM, list(arguments), encoding="utf-8", timeout=PATIENCE, dimensions=(40, 200)
        )
        self.child.delaybeforesend = None
        self.seen = ""

    async def shows(self, text):
        await asyncio.to_thread(self.child.expect_exact, text)
        self.seen += self.child.before + (self.child.after if text is not pexpect.EOF else "")

    def presses(self, keys):
        self.child.send(keys)

    def types(self, line):
        self.presses(f"{line}\r")

    async def answers(self, question, line):
        await self.shows(question)
        self.types(line)

    async def ended(self):
        await self.shows(pexpect.EOF)
        assert "Traceback" not in self.seen
        return await asyncio.to_thread(self.child.wait)


class Program:
    def __init__(self):
        self.data_dir = Path(os.environ["XDG_DATA_HOME"], "greenroom")
        self.processes = []
        self.terminals = []

    async def start(self, *arguments, given=b""):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        self.processes.append(await asyncio.create_subprocess_exec(PROGRAM, *arguments, **pipes))
        self.processes[-1].stdin.write(given)
        self.processes[-1].stdin.close()
        return Running(self.processes[-1])

    async def run(self, *arguments, given=b""):
        return await (await self.start(*arguments, given=given)).ended()

    async def serve(self):
        service = await self.start("serve")
        await service.prints("Greenroom is running")
        return service

    def open(self, *arguments):
        self.terminals.append(Terminal(arguments))
        return self.terminals[-1]


@pytest.fixture
async def greenroom(isolated, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("PROMPT_TOOLKIT_NO_CPR", "1")
    if "GREENROOM_SANDBOX__BACKEND" not in os.environ:
        monkeypatch.setenv("GREENROOM_SANDBOX__BACKEND", "off")
    program = Program()
    yield program
    for terminal in program.terminals:
        terminal.child.close(force=True)
    for process in program.processes:
        if process.returncode is None:
            process.terminate()
        await process.wait()


@pytest.fixture
async def model(isolated, monkeypatch):
    server = ScriptedModel()
    await server.start()
    monkeypatch.setenv("GREENROOM_MODEL__BASE_URL", server.base_url)
    yield server
    await server.stop()
