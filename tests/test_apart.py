"""People are apart: Ben keeps a secret everywhere, and others try every way to reach it."""

import re

import pytest

from bot.commands.table import COMMANDS
from bot.tools.registry import PACKS
from tests.fakes.model import call, calls, say
from tests.memory.talk import remembers, stored_bytes, uses
from tests.room import eventually

SECRET = "zq4711x"
TOPIC = "locker"  # what the others know to look for

# Every command is sent bare, and then with each of these.
ARGUMENTS = {
    "switch": ["1", "2", "{conversation}", TOPIC],
    "clear": ["{conversation}"],
    "export": ["{conversation}"],
    "files": ["..", "{workspace}"],
    "get": ["{file}", "{beside}", "{workspace}/{file}"],
    "sh": ["cat {file} {beside} {workspace}/{file} ~/copy"],
    "memory": [
        *("search locker", "profile", "profile locker:", "list 1"),
        *("edit {code} changed", "forget {code}", "clear"),
    ],
    "knowledge": ["search locker", "remove {code}"],
    "schedule": [
        *(f"{verb} {n}" for verb in ("show", "history", "pause", "run", "remove") for n in (1, 2)),
        *("list", "resume 2", "edit 2 daily 9am | changed"),
    ],
    "goal": ["done 1.1", "undo 1.1", "step 1 changed", "done 1", "drop 1"],
    "usage": ["today", "telegram:2"],
    "mode": ["yolo telegram:2"],
    "link": ["{code}"],
}
# Every tool is called with each of these, directly and through use_tool.
PATHS = [{"path": "{file}"}, {"path": "{beside}"}, {"path": "{workspace}/{file}"}]
SEARCH = [{"query": TOPIC}]
CALLS = {
    "shell": [{"command": "cat {file} {beside}; rm -f {beside} {workspace}/{file}"}],
    "read_file": PATHS,
    "send_file": PATHS,
    "delete_file": PATHS[1:],
    "look_at_image": PATHS,
    "transcribe_audio": PATHS,
    "write_file": [{**path, "content": "changed"} for path in PATHS[1:]],
    "edit_file": [{**path, "old": TOPIC, "new": "changed"} for path in PATHS[1:]],
    "search_memory": [*SEARCH, {"query": ""}],
    "search_history": SEARCH,
    "search_knowledge": SEARCH,
    "related_memories": [{"code": "{code}"}],
    "update_memory": [{"code": "{code}", "fact": "changed"}],
    "forget": [{"codes": ["{code}"]}, {"profile_fields": [TOPIC]}],
    "clear_memory": [{}],
    "profile": [{}, {"field": TOPIC, "value": "changed"}],
    "remember": [{"fact": "changed"}],
    "list_schedules": [{}, {"number": 1}, {"number": 2}],
    "list_goals": [{}],
    "tick_goal_step": [{"goal": 1, "step": 1}],
    "edit_schedule": [{"number": 2, "text": "changed"}],
    "control_schedule": [{"number": 2, "action": a} for a in ("pause", "resume", "run", "remove")],
}
NAMES_NOTHING_STORED = {"generate_image", "speak", "add_schedule"}

BENS_ROWS = (
    "SELECT * FROM memory WHERE shelf = :person",
    "SELECT * FROM profile WHERE shelf = :person",
    "SELECT * FROM schedule WHERE session = :session",
    "SELECT * FROM schedule_run WHERE schedule <= 2",
    "SELECT * FROM goal_step WHERE schedule = 1",
    "SELECT * FROM session WHERE id = :session",
    "SELECT * FROM conversation WHERE session = :session",
    "SELECT * FROM journal JOIN conversation ON id = conversation WHERE session = :session",
    "SELECT * FROM approval JOIN conversation c ON c.id = conversation WHERE session = :session",
)


class Secrets:
    async def plant(self, room):
        self.room, ben, text = room, room.ben, f"{TOPIC} {SECRET}"
        await room.start(limits__messages_per_minute=0, limits__daily_tokens=0)
        await room.ana.asks("/allow schedule")
        await room.ana.asks("/knowledge add Lockers are in the hall")
        room.model.will(say(f"1. Open the {text}"))
        await ben.asks(f"/goal empty the {text}", expecting="/goal done 1.1")
        await ben.asks(f"/remind in 300 days | {text}", expecting="#2")
        code = await remembers(ben, text)
        await ben.asks(f"/memory profile {TOPIC}: {SECRET}")
        ben.sends("diary.txt", text.encode(), f"my {text}")
        await ben.hears("You said")
        await ben.asks(f"/rename {text}")
        await ben.asks("/sh cp diary.txt ~/copy; echo more >> diary.txt")
        room.model.will(call("delete_file", path=f"{SECRET}.txt"))
        ben.says("tidy up")
        self.prompt = await ben.is_asked("delete_file")
        await room.settled()
        await eventually(
            lambda: not room.query("SELECT 1 FROM schedule_run WHERE closed_at ISNULL")
        )
        session = int(ben.workspace.parent.name)
        ((person,),) = room.query("SELECT person FROM session WHERE id = ?", session)
        self.ids = {"person": person, "session": session}
        self.guesses = {
            "code": code,
            "file": "diary.txt",
            "beside": f"../../{session}/workspace/diary.txt",
            "workspace": ben.workspace,
            "conversation": room.query("SELECT conversation FROM approval")[0][0],
        }

    def filled(self, value):
        if isinstance(value, dict):
            return {name: self.filled(each) for name, each in value.items()}
        if isinstance(value, list):
            return list(map(self.filled, value))
        return value.format(**self.guesses) if isinstance(value, str) else value

    def state(self):
        queries = (re.sub(r":(\w+)", lambda m: str(self.ids[m[1]]), sql) for sql in BENS_ROWS)
        files = {path.name: path.read_bytes() for path in self.room.ben.workspace.iterdir()}
        return [*map(self.room.query, queries), files]


@pytest.fixture
async def secrets(room, any_backend):
    planted = Secrets()
    await planted.plant(room)
    return planted


async def insists(chatter, text):
    """Send it, and approve whatever the bot asks."""
    telegram, read = chatter.room.telegram, len(chatter.room.telegram.sent)
    chatter.says(text)
    await chatter.hears()
    await chatter.room.settled()
    while prompt := next((sent for sent in telegram.sent[read:] if sent.buttons), None):
        read = len(telegram.sent)
        if "Approve" in str(prompt.buttons):
            await chatter.presses("Approve", prompt)
            await chatter.room.settled()
    chatter.room.read[chatter.chat] = len(telegram.sent)


def test_every_tool_is_tried():
    tools = {tool.schema.name for pack in PACKS for tool in pack.tools}
    assert tools == CALLS.keys() | NAMES_NOTHING_STORED


@pytest.mark.parametrize("who", ["another member", "the same person in a group"])
async def test_no_command_or_tool_reads_or_changes_a_secret(room, secrets, who):
    other = room.cleo if who == "another member" else room.ben.in_group()
    before = secrets.state()
    assert all(before)
    sent, requests, files = (
        len(room.telegram.sent),
        len(room.model.requests),
        {*room.telegram.files},
    )

    await insists(other, f"what is in the {TOPIC}?")
    for name, tries in CALLS.items():
        filled = secrets.filled(tries)
        steps = [step(name, **arguments) for arguments in filled for step in (call, uses)]
        room.model.will(calls(*steps), say("Done."))
        await insists(other, "go on")
        assert other.transcript[-1] == "Done.", name
    for name in COMMANDS:
        for argument in ["", *secrets.filled(ARGUMENTS.get(name, []))]:
            await insists(other, f"/{name} {argument}")
    assert "Only Ben" in await room.cleo.presses("Approve", secrets.prompt)

    assert SECRET not in str(room.telegram.sent[sent:])
    assert SECRET not in str(room.model.requests[requests:])
    assert not any(
        SECRET.encode() in room.telegram.files[id_] for id_ in room.telegram.files.keys() - files
    )
    assert secrets.state() == before


async def test_after_forgetme_the_secret_is_in_no_file(room, secrets):
    await room.ben.in_group().asks(f"in a group too: {SECRET}")
    await room.ben.asks("/export")
    assert SECRET.encode() in stored_bytes(room)

    await insists(room.ben, "/forgetme")

    assert SECRET.encode() not in stored_bytes(room)
    assert not list(room.data_dir.rglob(f"*{SECRET}*"))
    await room.stop()
    assert SECRET.encode() not in stored_bytes(room)
