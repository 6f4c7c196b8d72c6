"""kill -9 of the real program."""

import asyncio
import random

from tests.fakes.model import call, pause, say
from tests.room import Chatter, eventually


async def test_turns_in_flight_are_each_answered_once(room):
    crowd = [Chatter(room, f"P{n}", 1000 + n) for n in range(100)]
    await room.spawn()
    room.model.will(*[pause(asyncio.Event(), say("never"))] * 100)
    for person in crowd:
        person.says(f"I am {person.name}")
    await eventually(lambda: room.model.in_flight == 100)

    await room.kill()
    await room.spawn()
    await room.settled()

    for person in crowd:
        (reply,) = person.transcript
        assert reply.endswith(f"I am {person.name}")


async def test_a_command_that_was_running_is_not_run_again(room, any_backend):
    await room.spawn()
    await room.ana.asks("/start")
    room.model.will(call("shell", command="echo ran >> log; sleep 60"), say("I will check."))
    room.ana.says("go")
    await eventually((room.ana.workspace / "log").exists)

    await room.kill()
    await room.spawn()

    await room.ana.hears("I will check.")
    assert "outcome unknown" in room.seen_by_model("tool")[0]
    assert (room.ana.workspace / "log").read_text() == "ran\n"


async def test_a_half_written_preview_becomes_the_answer(room):
    await room.spawn(telegram__streaming="edit")
    room.model.will(pause(asyncio.Event(), say("never"), after="Once upon"), say("The whole tale."))
    await room.ben.asks("a story", expecting="Once upon")
    await eventually(lambda: room.query("SELECT 1 FROM conversation WHERE preview != ''"))

    await room.kill()
    await room.spawn()

    await room.ben.hears("The whole tale.")
    assert room.ben.transcript == ["The whole tale."]


async def test_messages_sent_during_an_outage_are_answered(room):
    await room.spawn()
    await room.ben.asks("first")
    await room.settled()
    await room.kill()
    room.ben.says("second")
    await room.spawn()

    await room.ben.hears("second")
    assert [text.splitlines()[-1] for text in room.seen_by_model("user")] == ["first", "second"]


async def test_nothing_is_lost_whenever_the_kill_comes(room):
    chance = random.Random(7)
    crowd = [Chatter(room, f"P{n}", 1000 + n) for n in range(10)]
    said = []
    for round_ in range(4):
        await room.spawn(limits__messages_per_minute=0)
        for number in range(chance.randrange(20, 60)):
            said.append((chance.choice(crowd), f"word{round_}x{number}x"))
            said[-1][0].says(said[-1][1])
            await asyncio.sleep(chance.random() / 200)
        await room.kill()
    await room.spawn()
    await room.settled()

    assert [word for person, word in said if word not in " ".join(person.transcript)] == []


def log_it(request):
    """A model that runs one command for each message, and then says so."""
    last = request["messages"][-1]
    if last["role"] == "tool":
        return say("Logged.")
    return call("shell", command=f"echo {last['content'].split()[-1]} >> log; sleep 0.02")


async def test_no_call_runs_twice_or_unapproved_whenever_the_kill_comes(room, any_backend):
    chance = random.Random(1)
    crowd = [Chatter(room, f"P{n}", 1000 + n) for n in range(3)]
    room.model.will(*[log_it] * 500)
    await room.spawn()
    for person in crowd:
        await person.asks("/sh touch log")
        await person.asks("/mode safe")
    approved = set()
    for round_ in range(4):
        for person in crowd:
            word = f"{person.name}x{round_}"
            person.says(word)
            prompt = await person.is_asked(word)
            label = chance.choice(["Approve", "Approve", "Deny"])
            approved |= {word} if label == "Approve" else set()
            for _ in range(2):
                room.telegram.press_button(prompt, label)
            await asyncio.sleep(chance.random() / 20)
        await room.kill()
        await room.spawn()
        await room.settled()

    ran = [word for person in crowd for word in (person.workspace / "log").read_text().split()]
    assert len(ran) == len(set(ran))
    assert set(ran) <= approved
    interrupted = room.query("SELECT 1 FROM journal WHERE entry LIKE '%outcome unknown%'")
    assert len(approved - set(ran)) <= len(interrupted)
    assert all(person.transcript.count("Logged.") >= 4 for person in crowd)
