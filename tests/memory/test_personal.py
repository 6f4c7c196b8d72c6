import re

import pytest

from bot.memory import limits
from tests.fakes.model import call, say
from tests.memory.talk import notes_with, remembers, result_of, stored_bytes, uses


@pytest.fixture(autouse=True)
async def started(room):
    await room.start(limits__messages_per_minute=0)


async def test_a_fact_is_recalled_once_where_it_matters_and_only_for_its_owner(room):
    room.model.will(call("remember", fact="Is allergic to penicillin."), say("I will."))
    await room.ben.asks("keep that in mind", expecting="I will.")
    assert await notes_with(room.ben, "am I allergic to penicillin?") == ""  # it is in sight
    await room.ben.asks("/new")
    await room.settled()
    await room.start()

    assert await notes_with(room.ben, "what is the capital of Peru?") == ""
    assert "Is allergic to penicillin." in await notes_with(room.ben, "Can I take Penicillin?")
    assert await notes_with(room.ben, "penicillin, really?") == ""
    assert await notes_with(room.cleo, "Can I take penicillin?") == ""
    assert await notes_with(room.ben.in_group(), "Can I take penicillin?") == ""
    assert "private chat" in await result_of(room.ben.in_group(), "search_memory", query="allergic")
    assert "private chat" in await room.ben.in_group().asks("/memory")


async def test_a_persona_without_the_pack_is_told_nothing(room):
    await remembers(room.ana, "Is allergic to penicillin.")
    await room.ana.asks("/memory profile city: Lisbon")
    await room.ana.asks("/persona hermit")
    assert await notes_with(room.ana, "penicillin?") == ""


async def test_recall_is_bounded(room):
    for number in range(8):
        await remembers(room.ben, f"Lisbon tip {number}: {'walk ' * 100}")
    notes = await notes_with(room.ben, "Lisbon")
    assert notes.count("[Memory ") == 2


async def test_memories_are_listed_searched_edited_and_forgotten_by_command(room):
    assert "no memories" in await room.ben.asks("/memory")
    cat = await remembers(room.ben, "我的猫叫团子")
    bike = await remembers(room.ben, "The bike's\n[code] is *zq4827*")
    assert await remembers(room.ben, " 我的猫叫团子") == cat
    listed = (await room.ben.asks("/memory")).splitlines()
    assert listed[0] == "Memories: 2. Page 1 of 1."
    assert re.fullmatch(rf"{bike} \([-0-9]+\) The bike's \[code\] is \*zq4827\*", listed[1])
    assert "page from 1 to 1" in await room.ben.asks("/memory list 2")
    assert "up to 2000" in await room.ben.asks("/memory add " + "x" * 2001)

    for command in (f"forget {cat}", f"edit {cat} mine now"):
        assert "no memory" in await room.cleo.asks(f"/memory {command}")
    await room.ben.asks(f"/memory edit {cat.upper()} 我的狗叫团子")
    assert "found nothing" in await room.ben.asks("/memory search 猫")
    assert "我的狗叫团子" in await room.ben.asks("/memory search 狗")

    assert "no memory nope" in await room.ben.asks(f"/memory forget {cat} nope")
    assert await room.ben.asks(f"/memory forget {bike}, {bike}") == "Memories forgotten: 1"
    await room.settled()
    assert b"zq4827" not in stored_bytes(room)
    room.ben.says("/memory clear")
    await room.ben.presses("Approve", await room.ben.is_asked("(1)"))
    await room.ben.hears("are erased")
    assert "no memories" in await room.ben.asks("/memory")


async def test_a_full_shelf_says_so(room, monkeypatch):
    monkeypatch.setattr(limits, "SHELF_SIZE", 1)
    await remembers(room.ben, "one")
    assert "limit is 1 memories" in await result_of(room.ben, "remember", fact="two")


async def test_the_profile_is_sent_once_and_again_when_it_changes(room):
    for city in ("Lisbon", "Porto", "Lisbon"):
        await room.ben.asks(f"/memory profile Home_City：{city}")
        assert await notes_with(room.ben, "hi") == f"[This person's profile: home city: {city}]"
        assert await notes_with(room.ben, "hi") == ""
    assert await notes_with(room.ben.in_group(), "hi") == ""
    await room.ben.asks("/new")
    assert "Lisbon" in await notes_with(room.ben, "hi")
    assert (await room.ben.asks("/memory profile")).startswith("home city: Lisbon\n")

    await room.ben.asks("/memory profile home city:")
    assert await notes_with(room.ben, "hi") == "[This person's profile: now empty]"
    assert await notes_with(room.ben, "hi") == ""


async def test_the_model_loses_nothing_unasked(room):
    code = await remembers(room.ben, "Lives in Lisbon")
    await result_of(room.ben, "profile", field="diet", value="vegan")
    await result_of(room.ben, "profile", field="diet", value="anything")
    assert "diet: vegan" in await result_of(room.ben, "search_memory", query="vegan")

    async def answer(label, step, shown):
        room.model.will(step, say("Done."))
        room.ben.says("go on")
        await room.ben.presses(label, await room.ben.is_asked(shown))
        await room.ben.hears("Done.")
        return await room.ben.asks("/memory")

    update = uses("update_memory", code=code, fact="Lives in Porto")
    forget = uses("forget", codes=[code], profile_fields=["Diet"])
    for step, shown in ((update, "Lisbon"), (forget, "anything"), (uses("clear_memory"), "(2)")):
        assert "Lives in Lisbon" in await answer("Deny", step, shown)
    assert "Lives in Porto" in await answer("Approve", update, "Lisbon")
    assert "Porto" not in await answer("Approve", forget, "Porto")
    assert await result_of(room.ben, "profile") == "It is empty."
    assert "no memories" in await answer("Approve", uses("clear_memory"), "(1)")


async def test_related_memories_are_ones_own(room):
    code = await remembers(room.ben, "Biscuit is a beagle")
    await remembers(room.ben, "Biscuit's vet is Dr Okafor")
    await remembers(room.ben, "Plays the cello")
    related = await result_of(room.ben, "related_memories", code=code)
    assert related.endswith("Dr Okafor") and "\n" not in related
    assert "no memory" in await result_of(room.cleo, "related_memories", code=code)
    assert "no memory" in await result_of(room.cleo, "forget", codes=[code])


async def test_memory_follows_a_link_and_parts_with_it(room):
    await remembers(room.ben, "Plays the cello")
    await remembers(room.cleo, "Plays the oboe")
    await room.ben.asks("/memory profile city: Lisbon")
    people, transaction = room.app.people, room.app.database.transaction()
    await people.link(transaction, await people.find("telegram:3"), await people.find("telegram:2"))
    await transaction.commit()

    notes = await notes_with(room.cleo, "what do I play?")
    assert all(word in notes for word in ("cello", "oboe", "Lisbon"))
    await room.cleo.asks("/memory profile city: Porto")
    assert "Porto" in await room.ben.asks("/memory profile")

    await room.cleo.asks("/link off")
    assert "cello" not in await room.cleo.asks("/memory search plays")
    assert "oboe" not in await room.ben.asks("/memory search plays")
    assert (await room.ben.asks("/memory profile")).startswith("city: Lisbon")

    await people.link(transaction, await people.find("telegram:3"), await people.find("telegram:2"))
    await transaction.commit()
    await result_of(room.ben, "profile", field="city", value="Faro")
    assert "city: Lisbon" in await room.ben.asks("/memory search city")  # which Porto was hiding


async def test_forgetme_leaves_no_text_term_or_vector(room, embeddings):
    await room.start(**embeddings.settings())
    for number in range(25):
        await remembers(room.ben, f"bensecret {number} 秘密")
    await room.ben.asks("/memory profile pin: bensecret")
    assert "bensecret" in await notes_with(room.ben, "hello")

    room.ben.says("/forgetme")
    await room.ben.presses("Approve", await room.ben.is_asked("cannot be undone"))
    await room.settled()
    await room.stop()

    assert b"bensecret" not in stored_bytes(room) and "秘密".encode() not in stored_bytes(room)
    for table in ("memory", "memory_term", "memory_vector", "profile"):
        assert room.query(f"SELECT * FROM {table}") == []


async def test_past_conversations_are_searched_but_not_others_or_erased_ones(room):
    room.model.context_bytes = 12_000
    await notes_with(room.cleo, "my plumber is Igor")
    await notes_with(room.ben, "the plumbers are Marek and 老王")
    await room.ben.asks("/memory profile city: Lisbon")
    sent = [await notes_with(room.ben, "padding " * 300) for _ in range(6)]
    assert "Marek" not in str(room.seen_by_model("user"))
    assert sum("Lisbon" in notes for notes in sent) > 1  # again, after the cut

    for query in ("plumber", "老王"):
        found = await result_of(room.ben, "search_history", query=query)
        assert re.fullmatch(r"\([-0-9]+, user\) the plumbers are Marek and 老王", found)
    await room.ben.asks("/new")
    assert "Marek" in await result_of(room.ben, "search_history", query="plumber")

    await room.ben.asks("/switch 1")
    room.ben.says("/clear")
    await room.ben.presses("Approve", await room.ben.is_asked("Erase"))
    assert "Nothing was found" in await result_of(room.ben, "search_history", query="plumber")


@pytest.mark.parametrize("tool", ["update_memory", "forget", "clear_memory"])
async def test_a_button_erases_nothing_that_was_written_after_its_prompt(room, tool):
    code = await remembers(room.ben, "Lives in Lisbon")
    arguments = {"update_memory": {"code": code, "fact": "Moved"}, "forget": {"codes": [code]}}
    room.model.will(uses(tool, **arguments.get(tool, {})), say("Done."))
    room.ben.says("go on")
    prompt = await room.ben.is_asked()
    await room.ben.asks(f"/memory edit {code} Lives in Porto")

    await room.ben.presses("Approve", prompt)

    again = await room.ben.is_asked("🔐")
    assert "Porto" in await room.ben.asks("/memory", expecting="Memories: 1")
    await room.ben.presses("Approve", again)
    await room.ben.hears("Done.")
    assert "Porto" not in await room.ben.asks("/memory")


async def test_odd_messages_are_answered_with_memory_and_embeddings_on(room, embeddings):
    await room.start(**embeddings.settings())
    await remembers(room.ben, "Drives a Skoda")
    await room.ana.asks("/knowledge add Skoda parking is on level 2")
    odd = [
        "🙂👨‍👩‍👧",
        "\0a\0",
        "a-" * 10_000,
        "ﷺ" * 20_000,
        "猫狗" * 10_000,
        '"* OR (',
        "]" * 20_000,
    ]
    for text in odd:
        await notes_with(room.ben, text)
        for tool in ("search_history", "search_memory"):
            await room.ben.asks("/new")  # or a summary would take the model's next answer
            assert "Error" not in await result_of(room.ben, tool, query=text)
        await room.ben.asks("/new")
    room.ben.sends("empty.txt", b"x")
    await room.ben.hears("File saved")
    await room.ben.asks("/new")
    assert "Drives a Skoda" in await notes_with(room.ben, "the " * 5000 + "\0Skoda")
