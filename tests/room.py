"""The real bot between a fake Telegram and a scripted model, with people who talk to it."""

import asyncio
import contextlib
import os
import sqlite3
import sys

import pytest

from bot.app import running
from bot.settings import load_settings
from tests.fakes.model import ScriptedModel
from tests.fakes.telegram import StrictTelegram
from tests.rig.harness import until

PATIENCE = 30
GROUP = -100
MODEL_KEY = "sk-test-0123456789abcdef"


async def eventually(condition):
    assert await until(condition, PATIENCE), "it never happened"
    return condition()


class Chatter:
    """One person in one chat. They read the bot's messages in order."""

    def __init__(self, room, name, user, chat=None, **fields):
        self.room, self.name, self.user, self.chat = room, name, user, chat or user
        self.fields = {"from": {"id": user, "is_bot": False, "first_name": name}, **fields}

    def in_group(self, chat=GROUP, **fields):
        return Chatter(self.room, self.name, self.user, chat, **fields)

    def says(self, text, **fields):
        if self.chat < 0 and not text.startswith("/"):
            text = f"@rig_bot {text}"
        return self.room.telegram.send_user_message(self.chat, text, **self.fields, **fields)

    def sends(self, name, content, caption="", **fields):
        telegram = self.room.telegram
        return telegram.send_user_document(
            self.chat, name, content, caption, **self.fields, **fields
        )

    async def asks(self, text, expecting=""):
        self.says(text)
        return (await self.hears(expecting)).text

    async def hears(self, fragment="", method=""):
        """The next message or edit in this chat that contains `fragment`."""
        sent, read = self.room.telegram.sent, self.room.read

        def next_index():
            for index in range(read.get(self.chat, 0), len(sent)):
                one = sent[index]
                if one.chat_id == self.chat and fragment in one.text and method in one.method:
                    return index + 1
            return 0

        found = await until(next_index, PATIENCE)
        assert found, f"{self.name} never heard {fragment!r}; the chat shows {self.transcript}"
        read[self.chat] = next_index()
        return sent[read[self.chat] - 1]

    async def is_asked(self, fragment=""):
        prompt = await self.hears(fragment)
        while not prompt.buttons:
            prompt = await self.hears(fragment)
        return prompt

    async def gets_file(self):
        sent = await self.hears(method="sendDocument")
        document = self.room.telegram.messages[self.chat, sent.message_id]["document"]
        return document["file_name"], self.room.telegram.files[document["file_id"]]

    async def presses(self, label, prompt):
        """Returns what the presser is told."""
        query = self.room.telegram.press_button(prompt, label, user_id=self.user)
        return await eventually(lambda: self.room.telegram.press_answers.get(query))

    @property
    def transcript(self):
        """The bot's messages as they stand now."""
        messages = self.room.telegram.messages.items()
        return [m.get("text", "<file>") for (chat, _), m in messages if chat == self.chat]

    @property
    def workspace(self):
        """The host's view of this session's files, once there are any."""
        return self.room.workspace_of(self)


class Room:
    """Ana is an admin. With the default open access, Ben and Cleo are members."""

    def __init__(self, folder, monkeypatch):
        self.telegram = StrictTelegram()
        self.model = ScriptedModel(api_key=MODEL_KEY)
        self.data_dir = folder / "data"
        self.log = folder / "bot.log"
        self.read = {}
        self.ana, self.ben = Chatter(self, "Ana", 1), Chatter(self, "Ben", 2)
        self.cleo = Chatter(self, "Cleo", 3)
        self.app = self.process = None
        self._monkeypatch = monkeypatch
        self._service = contextlib.AsyncExitStack()

    def configure(self, **settings):
        """`limits__steps=3` stands for GREENROOM_LIMITS__STEPS=3."""
        for name, value in settings.items():
            self._monkeypatch.setenv(f"GREENROOM_{name.upper()}", str(value))

    async def start(self, **settings):
        """Run the bot in this process. If it runs already, this is a restart."""
        await self.stop()
        self.configure(**settings)
        self.app = await self._service.enter_async_context(running(load_settings()))

    async def spawn(self, **settings):
        """Run `greenroom serve`, so that it can be killed."""
        self.configure(**settings)
        self.telegram.polled.clear()
        with self.log.open("ab") as log:
            self.process = await asyncio.create_subprocess_exec(
                sys.executable, "-m", "bot", "serve", stdout=log, stderr=log
            )
        assert await until(self.telegram.polled.is_set, PATIENCE), self.log.read_text()

    async def kill(self):
        process, self.process = self.process, None
        process.kill()
        await process.wait()

    async def stop(self):
        await self._service.aclose()
        if self.process:
            self.process.terminate()
            await self.process.wait()
            self.process = None

    def query(self, sql, *values):
        with contextlib.closing(sqlite3.connect(self.data_dir / "greenroom.db")) as database:
            return database.execute(sql, values).fetchall()

    async def settled(self):
        """Wait until every message is answered, and every answer recorded as sent."""
        unfinished = "SELECT 1 FROM {} WHERE message IS NOT NULL"
        await eventually(
            lambda: (
                not self.telegram.unconfirmed
                and not self.query(unfinished.format("inbox"))
                and not self.query(unfinished.format("outbox"))
            )
        )

    def workspace_of(self, chatter):
        ((session,),) = self.query(
            "SELECT session.id FROM session JOIN person ON person.id = person"
            " WHERE chat = ? AND identity = ?",
            str(chatter.chat),
            f"telegram:{chatter.user}",
        )
        return self.data_dir / "sandbox" / str(session) / "workspace"

    def seen_by_model(self, role, request=-1):
        messages = self.model.requests[request]["messages"]
        return [message["content"] for message in messages if message["role"] == role]


@pytest.fixture
async def room(isolated, tmp_path, monkeypatch):
    room = Room(tmp_path, monkeypatch)
    await room.telegram.start()
    await room.model.start()
    room.configure(
        data_dir=room.data_dir,
        admins="telegram:1",
        access="open",
        model__base_url=room.model.base_url,
        model__name="test-model",
        model__api_key=MODEL_KEY,
        telegram__token=room.telegram.token,
        telegram__api_url=room.telegram.url,
        telegram__sends_per_second=0,
        # Otherwise a slow machine would add previews to every conversation.
        telegram__streaming="off",
        sandbox__backend=os.environ.get("GREENROOM_SANDBOX__BACKEND", "off"),
    )
    yield room
    await room.stop()
    await room.model.stop()
    await room.telegram.stop()
    assert not room.model.refused or room.model.context_bytes, "a provider would refuse this"
