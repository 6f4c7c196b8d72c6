from bot.memory import meaning, search
from tests.fakes.embeddings import by_topic
from tests.memory.talk import notes_with, remembers
from tests.room import eventually


async def has_vectors(room, count):
    await eventually(lambda: len(room.query("SELECT 1 FROM memory_vector")) == count)


async def test_a_paraphrase_is_recalled_and_paid_for(room, embeddings, monkeypatch):
    monkeypatch.setattr(search, "PATIENCE_UNASKED", 30)
    await room.start(**embeddings.settings())
    await notes_with(room.ben, "which vehicle is mine?")
    assert embeddings.requests == 0
    await remembers(room.ben, "Drives a Skoda")
    await remembers(room.ben, "Is allergic to penicillin")
    await has_vectors(room, 2)

    assert await notes_with(room.ben, "tell me a joke") == ""
    notes = await notes_with(room.ben, "我开什么汽车？")
    assert "Skoda" in notes and "penicillin" not in notes
    paid = "SELECT identity FROM usage JOIN person ON person.id = person WHERE usage.role = ?"
    await eventually(
        lambda: room.query(paid, "embedding") == [("telegram:2",)] * embeddings.requests
    )


async def test_each_model_gets_its_own_vectors_and_refused_texts_hold_up_none(room, embeddings):
    await room.start()
    person = await room.app.people.meet("telegram:2", "Ben")
    mine, transaction = await room.app.memory.of(person), room.app.database.transaction()
    for text in (
        "Drives a Skoda",
        *(f"forbidden {n}" for n in range(25)),
        *(f"fact {n}" for n in range(79)),
    ):
        await mine.add(transaction, text)
    await transaction.commit()
    embeddings.refused_word = "forbidden"

    for count, model in ((80, "small"), (160, "large"), (160, "small")):
        await room.settled()
        await room.start(**embeddings.settings(model))
        await room.ben.asks("/memory search vehicle")
        await has_vectors(room, count)
        assert "Skoda" in (await room.ben.asks("/memory search vehicle")).splitlines()[0]
    assert embeddings.answered.count(("small", "Drives a Skoda")) == 1

    embeddings.encode = lambda texts: by_topic(texts, 128)  # another model, by the same name
    await room.ben.asks("/memory search vehicle")
    await has_vectors(room, 240)


async def test_a_slow_model_holds_up_one_turn_briefly(room, embeddings, monkeypatch):
    monkeypatch.setattr(search, "PATIENCE_UNASKED", 0.05)
    await room.start(**embeddings.settings())
    await remembers(room.ben, "Drives a Skoda")
    await remembers(room.ben, "Plays the cello")
    await has_vectors(room, 2)
    embeddings.awake.clear()
    before = embeddings.requests

    assert "Skoda" in await notes_with(room.ben, "my Skoda")
    assert "cello" in await notes_with(room.ben, "my cello")
    await eventually(lambda: embeddings.requests == before + 1)


async def test_a_failing_model_leaves_text_search_and_catches_up(room, embeddings, monkeypatch):
    monkeypatch.setattr(meaning, "REST_SECONDS", 0)
    embeddings.status = 404
    await room.start(**embeddings.settings())
    await remembers(room.ben, "Drives a Skoda")
    assert "Skoda" in await notes_with(room.ben, "my Skoda")
    await room.ana.hears("embedding")

    embeddings.status = 200
    await room.ben.asks("/memory search vehicle")
    await has_vectors(room, 1)


async def test_a_spent_budget_leaves_text_search(room, embeddings):
    await room.start(limits__daily_tokens=5, **embeddings.settings())
    await remembers(room.ben, "Drives a Skoda")
    assert "Skoda" in await room.ben.asks("/memory search skoda")
    assert embeddings.requests == 0
