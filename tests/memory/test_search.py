import random

import pytest

from bot.memory import index
from tests.bench.memory_recall import answers, labelled

MEMORIES = [
    "Goes running along the canals",
    "Likes The Who",
    "家里的猫叫团子",
    "下周去北京出差",
    "用的是iPhone15手机",
    "ＶＰＮ的端口是８４４３",
    "Meets Zoë at the café",
    "The Wi-Fi is Foxglove",
    "Любит борщ",
]


@pytest.fixture
async def mine(room):
    await room.start()
    return await room.app.memory.of(await room.app.people.meet("telegram:2", "Ben"))


async def keep(mine, texts):
    transaction = mine.database.transaction()
    memories = [await mine.shelves.add(transaction, mine.own, text) for text in texts]
    await transaction.commit()
    return memories


async def found(mine, words):
    return [memory.text for memory in await mine.search.by_words(mine.ids, words)]


async def test_words_are_found_however_they_are_written(mine):
    await keep(mine, MEMORIES)
    queries = [
        ("where do I run?", "CANAL", 'run" OR text:* NEAR(', "run'; --", "run\0"),
        ("the who",),
        ("猫", "我的猫叫什么？", "团子"),
        ("北京", "什么时候出差"),
        ("iphone 15", "ＩＰＨＯＮＥ", "手机"),
        ("vpn", "8443"),
        ("zoe", "cafe\u0301"),
        ("wifi", "wi fi"),
        ("БОРЩ",),
    ]
    for memory, its in zip(MEMORIES, queries, strict=True):
        for query in its:
            assert (await found(mine, query))[0] == memory, query
    for query in ("", "*", "%", "😀", "zebra"):
        assert await found(mine, query) == []
    assert await found(mine, "is the canal for me?") == [MEMORIES[0]]


async def test_an_old_memory_wins_by_its_mix_of_common_words(mine):
    pairs = ["red green pad", "green blue pad", "red blue pad"] * 300
    await keep(mine, ["red green blue", *pairs])
    assert (await found(mine, "blue green red"))[0] == "red green blue"


async def test_the_index_agrees_with_the_memories_after_any_changes(mine, room):
    rng, kept = random.Random(7), []
    words = [f"w{a}{b}x" for a in "bcdfg" for b in "bcdfg"]
    for _ in range(6):
        kept += await keep(mine, [" ".join(rng.sample(words, 2)) for _ in range(60)])
        rng.shuffle(kept)
        transaction = mine.database.transaction()
        mine.forget(transaction, kept[:30] * 2)
        await transaction.commit()
        del kept[:30]
        for word in words:
            assert sorted(await found(mine, word)) == sorted(m.text for m in kept if word in m.text)
        assert await mine.shelves.size(mine.ids) == len(kept)
    await mine.shelves.empty(mine.own)
    assert room.query("SELECT * FROM memory_term") == []


async def test_labelled_questions_that_share_words_find_their_memory(room):
    await room.start()
    memories, questions = labelled()
    results = await answers(room.app, memories, [q for q in questions if q.kind == "="])
    right = sum(question.answer in searched for question, (searched, _) in results.items())
    assert right >= 0.97 * len(results) > 100


async def test_a_query_that_would_read_too_much_keeps_its_rare_words(mine, monkeypatch):
    monkeypatch.setattr(index, "MOST_ROWS", 3)
    await keep(mine, ["red zebra", *["red green blue"] * 200])
    assert (await found(mine, "red green blue zebra"))[0] == "red zebra"
