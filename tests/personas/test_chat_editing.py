"""Admins make, change, delete and import personas from the chat."""

import pytest

from personas.catalogue import SHIPPED
from tests.personas.cards import BOOK, V1, as_json, as_png, v2


@pytest.fixture(autouse=True)
async def started(room):
    await room.start()


async def imports(chatter, name, content, caption="/persona import"):
    chatter.sends(name, content, caption)
    return (await chatter.hears()).text


async def test_managing_is_for_admins_even_where_switching_is_open(room):
    await room.ana.asks("/allow persona")
    for verb in ("new A B", "edit chef prompt B", "show chef", "delete chef", "default chef"):
        assert "Only an admin" in await room.ben.asks(f"/persona {verb}")
    assert "Only an admin" in await imports(room.ben, "mira.json", as_json(V1))
    assert not (room.data_dir / "personas").exists()


async def test_a_persona_is_made_changed_and_used(room):
    assert "no tools" in await room.ana.asks("/persona new Pirate You sail.\n---\ntools: [code]")
    await room.ana.asks('/persona edit pirate greeting Ahoy: "{{user}}"\n---\n# aboard')
    await room.ana.asks("/persona edit pirate aliases 海盗，Old Salt")
    await room.ana.asks("/persona edit pirate tools files, Code")

    assert (await room.ana.asks("/persona old salt")).endswith('Ahoy: "Ana"\n---\n# aboard')
    await room.ana.asks("hello")
    assert room.seen_by_model("system")[0].startswith("You sail.\n---\ntools: [code]")
    assert 'tools: ["files", "code"]' in await room.ana.asks("/persona show 海盗")

    await room.ana.asks("/persona edit pirate tools all")
    assert "every tool" in await room.ana.asks("/persona show")
    await room.ana.asks("/persona edit pirate tools none")
    assert "tools: []" in await room.ana.asks("/persona show")


async def test_a_bad_change_saves_nothing(room):
    for command, complaint in {
        "new Chef You cook.": "taken",
        "new 厨师 You cook.": "taken",
        "new Import You trade.": "taken",
        "new ../ You escape.": "no letters",
        "new Pirate": "a name and a prompt",
        "edit chef colour red": "The fields are",
        "edit chef tools flies": "Choose from",
        "edit chef role embedding": "Choose from",
        "edit chef budget plenty": "as 200000",
        "edit chef prompt none": "write the prompt",
        "edit chef name Doctor": "doctor already answers",
        "delete chef": "comes with the bot",
    }.items():
        assert complaint in await room.ana.asks(f"/persona {command}")
    assert not (room.data_dir / "personas").exists()


async def test_a_shipped_persona_is_overridden_and_comes_back(room):
    shipped = (SHIPPED / "chef" / "persona.md").read_bytes()
    await room.ana.asks("/persona edit chef greeting Soup?")
    assert "Soup?" in await room.ana.asks("/persona chef")
    assert (SHIPPED / "chef" / "persona.md").read_bytes() == shipped

    room.ana.says("/persona delete chef")
    await room.ana.presses("Approve", await room.ana.is_asked("shipped"))
    await room.ana.hears("Deleted chef")

    assert "fridge" in await room.ana.asks("/start")


async def test_deleting_needs_an_admins_press_on_the_current_version(room):
    ana, ben = room.ana.in_group(), room.ben.in_group()
    await ana.asks("/persona new Pirate You sail.")
    ana.says("/persona delete pirate")
    stale = await ana.is_asked()
    assert "Only an admin" in str(await ben.presses("Approve", stale))
    await ana.asks("/persona edit pirate prompt You sail far.")
    await ana.presses("Approve", stale)
    await ana.hears("has changed")
    ana.says("/persona delete pirate")
    await ana.presses("Deny", await ana.is_asked())
    await ana.hears("Nothing was changed")
    assert "Pirate now answers" in await ana.asks("/persona pirate")

    ana.says("/persona delete pirate")
    await ana.presses("Approve", await ana.is_asked())
    await ana.hears("Deleted pirate")

    assert "Assistant" in await ana.asks("/persona")
    (kept,) = (room.data_dir / "personas" / ".deleted").glob("pirate.*/persona.md")
    assert "You sail far." in kept.read_text()


async def test_an_imported_card_knows_each_person_and_its_lore(room):
    card = as_png(chara=v2(character_book=BOOK, creator_notes="Mine", tags=["sea"]))
    reply = await imports(room.ana, "mira.png", card)
    assert reply.startswith("Imported Mira. It has no tools.")
    assert reply.endswith("Not used: creator_notes, tags")
    await room.ana.asks("/persona default mira")

    assert "Come in, Cleo." in await room.cleo.asks("/start")
    for words in ("hello", "who lit the lamp?", "the lamp, I said"):
        await room.ben.asks(words)

    assert "Mira trusts Ben" in room.seen_by_model("system")[0]
    assert room.seen_by_model("system", 0) == room.seen_by_model("system")
    told = ["Mira lit the lamp for Ben." in text for text in room.seen_by_model("user")]
    assert told == [False, True, False]


async def test_an_import_replaces_nobody(room):
    refusal = await imports(room.ana, "chef.json", as_json(V1 | {"name": "Chef"}))
    assert refusal.endswith("/persona import chef.json as NAME")
    assert "fridge" in await room.ana.asks("/persona chef")

    for _ in range(2):  # as when a crash repeats it
        assert "Imported Sea Cook" in await room.ana.asks("/persona import chef.json as Sea Cook")
    assert "taken" in await imports(room.ana, "SOUL.md", b"Be terse.", "/persona import Sea Cook")
    assert "Imported 小墨" in await imports(room.ana, "SOUL.md", b"Hm.", "/persona import as 小墨")
    assert "Come in, Ana." in await room.ana.asks("/persona sea-cook")


async def test_a_file_that_is_no_persona_says_why(room):
    photo = room.telegram.add_file(b"\xff\xd8\xff\xe0 recompressed") | {"width": 9, "height": 9}
    room.ana.says("", photo=[photo], caption="/persona import")
    await room.ana.hears("as a file")

    assert "line 2" in await imports(room.ana, "card.json", b'{\n"name" "A"}')
    assert "as its caption" in await room.ana.asks("/persona import")
    assert "gone.png" in await room.ana.asks("/persona import gone.png")
    assert not (room.data_dir / "personas").exists()
