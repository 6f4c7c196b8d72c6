import asyncio
import os
import random
import socket
import stat
import unicodedata
from pathlib import Path

import pytest

from adapters.terminal import TerminalChannel, files, render, wire
from adapters.terminal.client import Client
from adapters.terminal.wrapping import rows
from bot.channel import ChannelError, File, Held, Outgoing
from tests.fakes.host import RecordingHost, until


class Room:
    def __init__(self, host):
        self.host = host
        self.channel = TerminalChannel(TerminalChannel.Settings(), host)
        self.clients = []

    async def client(self, says=None):
        client = Client(self.host.data_dir)
        self.clients.append(client)
        await client.attach()
        if says is None:
            released = len(self.host.released)
            client.watch()
            await until(lambda: len(self.host.released) > released)
            return client
        client.say(says)
        return client, (await self.host.next_message()).key

    async def deliver(self, client, text="", **fields):
        message = Outgoing("operator", text, **fields)
        return (await asyncio.gather(self.channel.send(message), client.receive()))[1]


@pytest.fixture(params=["data", "long" * 50], ids=["short path", "long path"])
async def room(request):
    data_dir = Path(request.param).absolute()
    data_dir.mkdir()
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind("stale")
    Path("stale").rename(data_dir / wire.SOCKET_NAME)
    room = Room(RecordingHost(data_dir))
    running = asyncio.create_task(room.channel.run())
    await room.host.healthy()
    yield room
    for client in room.clients:
        await client.close()
    running.cancel()
    await asyncio.wait([running])
    await room.host.http.close()
    assert not (data_dir / wire.SOCKET_NAME).exists()


async def test_only_the_owner_can_open_the_socket(room):
    assert stat.S_IMODE((room.host.data_dir / wire.SOCKET_NAME).stat().st_mode) == 0o600


async def test_messages_are_held_until_a_client_attaches(room):
    with pytest.raises(Held):
        await room.channel.send(Outgoing("operator", "Reminder"))
    client = await room.client()
    assert room.host.released == ["operator"]
    assert (await room.deliver(client, "Reminder")).text == "Reminder"


async def test_a_message_is_held_if_its_client_leaves_without_reading_it(room):
    client, key = await room.client(says="Hi")
    sending = asyncio.create_task(room.channel.send(Outgoing("operator", "Hello", answers=(key,))))
    await asyncio.sleep(0)
    await client.close()
    with pytest.raises(Held):
        await sending


async def test_each_client_gets_its_own_answer(room):
    first, first_key = await room.client(says="Slow")
    second, second_key = await room.client(says="/help")
    assert (await room.deliver(first, "Working")).text == "Working"
    assert (await room.deliver(second, "Help", answers=(second_key,))).text == "Help"
    assert (await room.deliver(first, "Done", answers=(first_key,))).text == "Done"
    assert not first.waiting and not second.waiting


async def test_an_answer_to_someone_who_left_is_marked_as_a_stray(room):
    client, _ = await room.client(says="Hi")
    assert (await room.deliver(client, "Old news", answers=("gone",))).stray
    assert client.waiting


async def test_a_client_learns_that_its_message_was_not_stored(room):
    room.host.accept_error = OSError("disk full")
    client = await room.client()
    client.say("Hi")
    assert "could not be stored" in (await client.receive()).text
    assert not client.waiting


async def test_files_that_come_back_overwrite_nothing_and_stay_in_their_folder(room):
    client = await room.client()
    saved = []
    for name, content in [("a.csv", "1"), ("a.csv", "2"), ("../../.a.csv", "3"), ("a.csv", "1")]:
        Path("spooled").write_text(content)
        saved.append(Path((await room.deliver(client, file=File(name, "spooled"))).saved_file))
    assert {path.parent for path in saved} == {room.host.data_dir / "received"}
    assert [path.name for path in saved] == ["a.csv", "a-2.csv", "a-3.csv", "a.csv"]
    assert [path.read_text() for path in saved] == ["1", "2", "3", "1"]


async def test_a_folder_goes_in_with_its_shape_and_without_its_links():
    Path("trip/days").mkdir(parents=True)
    Path("trip/days/一.txt").write_bytes(b"\x00\xff")
    Path("trip/plan.md").touch()
    Path("key").write_text("secret")
    Path("trip/link").symlink_to("../key")
    os.mkfifo("trip/pipe")
    notes = []
    found = files.collect([Path("trip/days/..")], notes.append)
    assert [(a.folder, a.name) for a in found] == [("trip", "plan.md"), ("trip/days", "一.txt")]
    assert [chunk async for chunk in files.read(found[1])] == [b"\x00\xff"]
    assert len(notes) == 2


def test_a_file_over_the_limit_is_refused_before_it_is_read():
    Path("huge").touch()
    os.truncate("huge", files.MAX_BYTES + 1)
    with pytest.raises(ChannelError, match="over the limit of 2 GiB"):
        files.collect([Path("huge")], print)


def test_no_text_can_steer_the_terminal():
    chance = random.Random(2)
    pieces = [*map(chr, range(0xA0)), "\x1b[2J", "\u202e", "```", "**", "\n", "# "]
    for _ in range(300):
        text = "".join(chance.choices(pieces, k=30))
        for shown in (render.plain(text), render.unstyled(text, markdown=True)):
            assert {c for c in shown if unicodedata.category(c) in ("Cc", "Cf")} <= {"\n", "\t"}


def test_markdown_is_shown_without_its_marks_and_code_exactly():
    text = "# Plan\n**Run** `a_b` on my\\_file, 2**3**4:\n````\n```\nrm \\* **x**\n````"
    assert render.unstyled(text, markdown=True) == (
        "Plan\nRun a_b on my_file, 2**3**4:\n  ```\n  rm \\* **x**"
    )


def test_prose_wraps_at_words_and_code_stays_whole():
    def wrapped(text, **options):
        found = rows(render.styled(text, markdown=True), 10, **options)
        return "".join(piece for row in found for _, piece in row)

    text = "one two **three** 一二三四\n```\nrm -rf a b c d\n```"
    assert wrapped(text, break_words=False) == "one two \nthree 一二\n三四\n  rm -rf a b c d\n"
    assert wrapped(text, break_words=True).endswith("\n  rm -rf a\n b c d\n")
