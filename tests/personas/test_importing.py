import json
import random

import pytest

from personas import saving
from personas.importing import read
from personas.importing.draft import Unreadable
from personas.loader import load_persona, parse
from personas.lore import touched_on
from tests.personas.cards import BOOK, V1, as_json, as_png, v2, v3


@pytest.fixture
def imported(tmp_path):
    def imported(name, content):
        saving.create(tmp_path / "new", read(name, content).files())
        return load_persona(tmp_path / "new")

    return imported


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("v1.json", as_json(V1)),
        ("v2.JSON", as_json(v2() | {"name": "Stale"})),
        ("v3.json", as_json(v3())),
        ("notepad.txt", b"\xef\xbb\xbf" + as_json(V1).replace(b"\n", b"\r\n")),
        ("v1.png", as_png(chara=V1)),
        ("v3 in the old chunk.png", as_png(chara=v3())),
        ("both.png", as_png(ccv3=v3(), chara=v2(name="Stale"))),
        ("renamed.jpg", as_png(Chara=v2())),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_form_of_a_card_gives_the_same_persona(imported, name, content):
    mira = imported(name, content).speaking_to("Ben")

    assert (mira.name, mira.description, mira.tools) == ("Mira", "Dry and watchful", ())
    assert mira.greeting == "Come in, Ben."
    assert mira.prompt.startswith("You play Mira in a conversation with Ben.")
    assert mira.prompt.split("\n\n")[1:] == [
        "## About Mira\nMira keeps the lighthouse. Mira trusts Ben.",
        "## Personality\nDry and watchful",
        "## Scenario\nBen arrives in a storm. 灯塔",
        "## Example conversation\nBen: Cold?\nMira: Always.",
        "## Example conversation\nBen: Tea?\nMira: Yes",
    ]


def test_later_fields_are_used_or_named():
    card = v3(
        nickname="Keeper",
        system_prompt="Be brief. {{original}}",
        post_history_instructions="{{original}}Whisper.{{// a remark}} {{random:a,b}}",
        creator_notes="For readers only",
        alternate_greetings=["Oh."],
        tags=[],
        extensions={"talkativeness": 0.5},
    )

    draft = read("card.json", as_json(card))

    assert draft.prompt.startswith("Be brief. You play Keeper in")
    assert draft.prompt.endswith("\nWhisper. {{random:a,b}}")
    assert "readers" not in draft.prompt
    assert draft.unused == ["creator_notes", "alternate_greetings", "extensions", "{{random}}"]
    assert json.loads(draft.files()["card.json"]) == card


@pytest.mark.parametrize(
    ("message", "found"),
    [
        ("The LAMP!", ["always", "Mira lit the lamp for {{user}}."]),
        ("那座灯塔呢", ["always", "Mira lit the lamp for {{user}}."]),
        ("clamp the wreck, may I? a boat", ["always"]),
        ("May has a red boat", ["always", "sister", "dinghy"]),
    ],
)
def test_lorebook_entries_follow_their_keys(imported, message, found):
    entries = [
        *BOOK["entries"],
        {"keys": ["May"], "content": "@@depth 4\nsister", "case_sensitive": True},
        {"keys": ["boat"], "secondary_keys": ["red"], "selective": True, "content": "dinghy"},
        {"keys": ["/(a+)+$/"], "content": "pattern", "use_regex": True},
        {"keys": [], "content": "always", "constant": True, "insertion_order": -1},
    ]
    card = as_json(v3(character_book={"entries": entries}))

    assert list(touched_on(imported("c.json", card).lorebook, message)) == found
    assert read("c.json", card).unused == [
        "character_book: @@decorators",
        "character_book: /regex/",
    ]


@pytest.mark.parametrize(
    ("heading", "name", "unused"),
    [
        ("# SOUL.md - Who You Are\n", "SOUL", []),
        ("# Old Salt\n", "Old Salt", []),
        ("# Soul\n- **Name:** 小墨\n", "小墨", []),
        ("\ufeff---\r\nname: Salt\r\ntools: [code]\r\n---\r\n", "Salt", ["tools"]),
    ],
)
def test_a_soul_is_named_by_what_it_says(imported, heading, name, unused):
    content = f"{heading}Be terse.\r\n\r\n---\r\ntools: [code]".encode()
    soul = imported("SOUL.md", content)

    assert (soul.name, soul.tools, read("SOUL.md", content).unused) == (name, (), unused)
    assert soul.prompt.endswith("Be terse.\n\n---\ntools: [code]")


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("photo.jpg", b"\xff\xd8\xff\xe0", "photo"),
        ("stripped.png", as_png(), "photo"),
        ("cut.png", as_png(chara=V1)[:200], "damaged png"),
        ("card.charx", b"PK\x03\x04", "unknown kind"),
        ("package.json", b'{"name": "app", "description": "An app"}', "not a card"),
        ("deep.json", b"[" * 100_000, "not a card"),
        ("nameless.json", as_json(v2(name=None)), "not a card"),
        ("comma.json", b'{\n"name": "A",\n}', "not json"),
        ("list.json", as_json(v2(scenario=["a"])), "not text"),
        ("blank.json", b'{"name": "A", "first_mes": ""}', "empty"),
        ("long.json", as_json(v2(scenario="x" * 300_000)), "too long"),
        ("huge.json", as_json(v2(creator_notes="x" * 5_000_000)), "too long"),
        ("SOUL.md", "灯塔".encode("gbk"), "not utf-8"),
        ("SOUL.md", "Be terse.".encode("utf-16-le"), "not utf-8"),
        ("SOUL.md", b" \n", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_names_the_cause(name, content, problem):
    with pytest.raises(Unreadable) as caught:
        read(name, content)
    assert caught.value.problem == problem


def test_a_card_with_any_values_is_refused_or_loads_without_tools(tmp_path):
    rng = random.Random(6)
    texts = ["", "a", "{{char}}", "{{original}}", "<START>", "\ud83c", "\0", "\r", '"', "长" * 70]
    texts += ["\n---\n", "\ntools: [code]\n", "{{//", "}}", "@@x\n"]
    entry_fields = ["keys", "secondary_keys", "selective", "content", "insertion_order", "constant"]

    def value():
        if rng.random() < 0.8:
            return "".join(rng.choices(texts, k=3))
        return rng.choice([None, True, 7, float("nan"), [value()], {"a": value()}, []])

    loaded = 0
    for _ in range(300):
        entries = [{field: value() for field in rng.sample(entry_fields, 3)} for _ in range(2)]
        fields = {field: value() for field in rng.sample([*V1, "nickname", "system_prompt"], 3)}
        book = rng.choice([{"entries": entries}, {"entries": value()}, value()])
        try:
            files = read("card.json", as_json(v3(**fields, character_book=book))).files()
        except Unreadable:
            continue
        (tmp_path / "persona.md").write_bytes(files["persona.md"])
        (tmp_path / "lorebook.json").write_bytes(files.get("lorebook.json", b"[]"))
        assert load_persona(tmp_path).tools == ()
        loaded += 1
    assert loaded > 100


def test_a_damaged_png_is_refused_or_gives_the_same_persona(tmp_path):
    rng, whole = random.Random(6), as_png(chara=v2())
    expected = parse(tmp_path / "persona.md", read("c.png", whole).files()["persona.md"].decode())
    refused = 0
    for _ in range(1000):
        start = rng.randrange(len(whole))
        damaged = (
            whole[:start] + rng.randbytes(rng.randrange(5)) + whole[start + rng.randrange(5) :]
        )
        try:
            assert read("c.png", damaged).prompt == expected.prompt
        except Unreadable:
            refused += 1
    assert refused > 800
