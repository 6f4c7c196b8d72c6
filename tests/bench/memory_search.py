"""Text search over 100,000 memories: python -m tests.bench.memory_search

Half are English and half Chinese. Words follow Zipf's law, so the commonest is in most of them.
"""

import argparse
import asyncio
import itertools
import random
import statistics
import sys
import time

import uvloop

from bot.budget.spender import Spender
from bot.chat.people import OPERATOR
from bot.memory.words import QUERY_TERMS
from tests.bench.memory_recall import bot

TARGET_MS = 20
VOCABULARY = 20_000
RUNS = 40

rng = random.Random(1)
SYLLABLES = ["".join(pair) for pair in itertools.product("bdfgkmnprtvz", "aiou")]
CHARACTERS = [chr(code) for code in range(0x5E00, 0x5E00 + 2500)]
ENGLISH = ["".join(rng.choices(SYLLABLES, k=3)) + " " for _ in range(VOCABULARY)]
CHINESE = ["".join(rng.choices(CHARACTERS, k=2)) for _ in range(VOCABULARY)]
ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))


def sentence(words, length):
    return "".join(rng.choices(words, cum_weights=ZIPF, k=length)).strip()


QUERIES = {
    "An English question": lambda: sentence(ENGLISH, 5),
    "A Chinese question": lambda: sentence(CHINESE, 5),
    "The commonest word": lambda: ENGLISH[0],
    "The 5 commonest Chinese words": lambda: "".join(CHINESE[:5]),
    f"The {QUERY_TERMS} commonest words (the worst case)": lambda: "".join(ENGLISH[:QUERY_TERMS]),
}


async def measure(app, shelves, query):
    """Milliseconds of CPU for each search, and the longest that one held the event loop."""
    spender = Spender(await app.people.meet(OPERATOR, "Mei"), "")
    times, holds, found = [], [], []
    for _ in range(RUNS):
        search = app.memory.search.find([[rng.choice(shelves)]], query(), spender, 5)
        task, marks = asyncio.create_task(search), [time.thread_time()]
        while not task.done():
            await asyncio.sleep(0)
            marks.append(time.thread_time())
        found += task.result()[0]
        times.append(1000 * (marks[-1] - marks[0]))
        holds.append(1000 * max(b - a for a, b in itertools.pairwise(marks)))
    assert found
    return times, max(holds)


async def main(size):
    print("| People | Query | Median (ms) | Slowest (ms) | Longest hold of the loop (ms) |")
    print("|---" * 5 + "|")
    slowest = 0
    for people in (1, 1000):
        async with bot() as app:
            shelves, transaction = range(1, people + 1), app.database.transaction()
            for number in range(size):
                text = sentence(rng.choice((ENGLISH, CHINESE)), rng.randint(5, 15))
                await app.memory.shelves.add(
                    transaction, 1 + number * people // size, text, code=str(number)
                )
                if number % 10_000 == 0:
                    await transaction.commit()
            await transaction.commit()
            for name, query in QUERIES.items():
                times, hold = await measure(app, shelves, query)
                figures = (statistics.median(times), max(times), hold)
                print(f"| {people} | {name} | {' | '.join(f'{ms:.1f}' for ms in figures)} |")
                slowest = max(slowest, *times)
    return int(slowest > TARGET_MS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=100_000)
    sys.exit(uvloop.run(main(parser.parse_args().size)))
