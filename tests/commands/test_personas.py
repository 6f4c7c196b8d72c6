import json

import pytest

from tests.room import GROUP


@pytest.fixture(autouse=True)
async def started(room):
    await room.start()


def write(room, name, text):
    folder = room.data_dir / "personas" / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "persona.md").write_text(text)


async def personas_of(*chatters):
    return [(await chatter.asks("/persona")).split()[1] for chatter in chatters]


async def test_an_admin_switches_and_the_history_stays(room):
    assert "Did you mean teacher?" in await room.ana.asks("/persona taecher")
    assert "/personas lists" in await room.ana.asks("/persona pirate")
    await room.ana.asks("one")

    await room.ana.asks("/persona 老师")
    await room.ana.asks("two")

    assert "patient tutor" in room.seen_by_model("system")[0]
    assert len(room.seen_by_model("user")) == 2
    assert "▸ teacher" in await room.ana.asks("/personas")


async def test_commands_and_buttons_obey_one_rule(room):
    ana, ben = room.ana.in_group(), room.ben.in_group()
    ben.says("/personas")
    assert not (await ben.hears("▸ assistant")).buttons
    ana.says("/personas")
    menu = await ana.is_asked("▸ assistant")
    assert "Only an admin" in str(await ben.presses("Chef", menu))
    assert "Only an admin" in await ben.asks("/persona chef")

    await ana.asks("/allow persona")
    await ben.presses("Chef", menu)
    await ben.hears("fridge")

    assert await personas_of(ben, ana, room.ben) == ["Chef", "Assistant", "Assistant"]
    assert "Only an admin" in await ben.asks("/persona chef for Ana")
    assert "Assistant now answers Ben" in await ben.asks("/persona reset")


async def test_a_long_list_with_long_ids_fits_the_platform(room):
    for number in range(90):
        write(room, f"{'长' * 37}{number}", "---\n---\nHi.")
    room.ana.says("/personas")
    menu = await room.ana.is_asked()

    assert len(menu.buttons) == 100
    await room.ana.presses("长10", menu)
    await room.ana.hears(f"talking to {'长' * 37}10.")


async def test_the_narrowest_choice_wins_and_outlives_a_restart(room):
    ana, ben, cleo = (chatter.in_group() for chatter in (room.ana, room.ben, room.cleo))
    await personas_of(room.ben, room.cleo)
    await room.ana.asks("/persona default chef")
    await room.ana.asks("/persona teacher for Ben")
    assert await personas_of(room.cleo, room.ben, ben) == ["Chef", "Teacher", "Teacher"]

    await ana.asks("/persona painter")
    await ana.asks("/persona group critic")
    await ana.asks("/persona doctor telegram:3")
    await room.settled()
    await room.start()

    assert await personas_of(ana, ben, cleo) == ["Critic", "Critic", "Doctor"]
    assert await personas_of(room.ben, room.cleo) == ["Teacher", "Chef"]
    await ana.asks("/persona group reset")
    await room.ana.asks("/persona reset for Ben")
    await room.ana.asks("/persona default reset")
    assert await personas_of(ben, cleo, room.ben) == ["Assistant"] * 3


async def test_setting_a_persons_persona_replaces_their_own_choice(room):
    await room.ana.asks("/allow persona")
    await room.ben.asks("/persona chef")
    await room.ana.asks("/persona teacher for telegram:2")
    assert await personas_of(room.ben) == ["Teacher"]


async def test_a_group_keeps_its_persona_when_it_moves(room):
    assert "in the group" in await room.ana.asks("/persona group critic")
    await room.ana.in_group().asks("/persona group critic")

    await room.app.channels["telegram"].move_chat(str(GROUP), "-200")

    assert await personas_of(room.ben.in_group(-200)) == ["Critic"]


async def test_edits_need_no_restart_and_a_broken_one_is_told_once(room):
    write(room, "assistant", "---\n---\nBe brief.")
    await room.ben.asks("one")
    write(room, "assistant", "---\nname: A\ngreeting: Hi: there\n---\nBe long.")
    await room.ben.asks("two")
    await room.ben.asks("three")

    assert room.seen_by_model("system")[0].startswith("Be brief.")
    await room.ana.hears("assistant/persona.md:3:")
    assert "is broken" in await room.ana.asks("/persona edit assistant avatar 🌱")
    assert sum("persona.md:3" in text for text in room.ana.transcript) == 1


async def test_a_file_that_is_broken_at_the_start_hands_out_no_tools(room, any_backend):
    write(room, "reader", "---\ntools: []\n---\nRead.")
    await room.ana.asks("/persona default reader")
    await room.settled()
    await room.stop()
    write(room, "reader", "---\ntools: [\n---\nRead.")

    await room.start()
    await room.ana.hears("reader/persona.md:2:")
    await room.ben.asks("hello")

    assert not room.model.requests[-1].get("tools")


async def test_a_persona_has_its_own_model_and_budget(room):
    await room.start(roles__code="default/coder")
    await room.ana.asks("/persona programmer")
    await room.ana.asks("hello")
    assert room.model.requests[-1]["model"] == "coder"

    await room.ana.asks("/persona edit programmer budget 10")

    assert "persona programmer" in await room.ana.asks("again")
    assert "You said" in await room.ben.asks("hello")
    assert [request["model"] for request in room.model.requests] == ["coder", "test-model"]


async def test_shipped_words_follow_the_language_and_an_admins_own_do_not(room):
    await room.start()
    await room.ana.asks("/language zh")
    assert "冰箱里有什么" in await room.ana.asks("/persona 厨师")

    await room.ana.asks("/persona edit chef greeting Hungry {now}, {{user}}?")

    assert "Hungry {now}, Ana?" in await room.ana.asks("/start")
    assert "chef – 有什么做什么" in await room.ana.asks("/personas")


async def test_a_member_cannot_leave_a_budget_by_naming_another_persona(room):
    await room.start()
    await room.ana.asks("/persona edit teacher budget 10")
    await room.ana.asks("/persona default teacher")

    assert "persona teacher" in await room.ben.asks("@chef soup?")
    assert "You said" in await room.ana.asks("@chef soup?")


async def test_a_name_after_an_at_sign_addresses_a_persona(room):
    for text, expected in {
        "@chef soup?": ("chef", "soup?"),
        " @CHEF, soup\nor stew?": ("chef", "soup\nor stew?"),
        "@Computational Scientist: fit it": ("computational-scientist", "fit it"),
        "@scholar-official 一首诗": ("scholar-official", "一首诗"),
        "@厨师今晚吃什么": ("chef", "今晚吃什么"),
        "＠chef今晚吃什么": ("chef", "今晚吃什么"),
        "@侠客\u2005，你好": ("knight-errant", "你好"),
        "@chef": ("chef", ""),
        "@chefs unite": None,
        "@chef_bot hi": None,
        "@scholar-offical hi": None,
        "ask @chef": None,
        "@": None,
    }.items():
        found = room.app.casting.addressed(text)
        assert (found and (found[0].id, found[1])) == expected, text


async def test_an_addressed_persona_answers_one_turn(room):
    await room.ana.asks("@厨师今晚吃什么")
    await room.ana.asks("thanks")

    assert "You are a chef" in room.seen_by_model("system", 0)[0]
    assert "even-tempered assistant" in room.seen_by_model("system", 1)[0]


async def test_the_first_prompt_with_tools_is_small(room, any_backend):
    await room.start()
    await room.ben.asks("hello")

    assert room.model.requests[0]["tools"]
    assert len(json.dumps(room.model.requests[0])) < 5000
