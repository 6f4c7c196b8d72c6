import random

import pytest

from personas import saving
from personas.loader import DailyBudget, Persona, PersonaError, load_persona

CHEF = (
    "---\nname: Chef\ndescription: 做饭\navatar: 🍳\ngreeting: Hungry?\n---\nCook.\n\n---\nTaste.\n"
)


@pytest.fixture
def write(tmp_path):
    def write(content, name="chef"):
        (tmp_path / name).mkdir()
        data = content if isinstance(content, bytes) else content.encode()
        (tmp_path / name / "persona.md").write_bytes(data)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "saved",
    [
        CHEF,
        "\ufeff" + CHEF,
        CHEF.replace("\n", "\r\n"),
        "\n" + CHEF.replace("---\nname", "--- \nname"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(write, saved):
    expected = Persona("chef", "Chef", "做饭", "🍳", "Hungry?", "Cook.\n\n---\nTaste.", None)
    assert load_persona(write(saved)) == expected


@pytest.mark.parametrize(("given", "tools"), [("[]", ()), ("\n  - files", ("files",))])
def test_tools_are_a_list_of_packs(write, given, tools):
    assert load_persona(write(f"---\ntools: {given}\n---\nCook.")).tools == tools


@pytest.mark.parametrize(
    ("field", "name"),
    [("name: No", "No"), ("name: 007", "007"), ("", "chef"), (r'name: "\ud83c\udf73"', "🍳")],
)
def test_a_name_stays_as_it_was_written(write, field, name):
    assert load_persona(write(f"---\n{field}\n---\nCook.")).name == name


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("Cook.", "1: the file must begin"),
        ("", "1: the file must begin"),
        ("---\nname: Chef\nCook.", "1: the front matter needs a closing"),
        ("---\nname: Chef\n---\n\n", "3: write the prompt"),
        ("---\nname: Chef\ntool: []\n---\nCook.", "3: unknown field 'tool'"),
        ("---\nname: Chef\ntools:\n---\nCook.", "3: tools must be a list"),
        ("---\ntools: []\ntools: [code]\n---\nCook.", "3: tools is given twice"),
        ("---\nname: Chef\ngreeting: Menu: soup\n---\nCook.", "3: .*in quotes"),
        ("---\nname: Chef\navatar: a\ngreeting: 'Hi' you\n---\nCook.", "4: .*in quotes"),
        ("---\nname: Chef\ngreeting: 'Hi\navatar: a\n---\nCook.", "3: .*in quotes"),
        ("---\nname: [Chef]\n---\nCook.", "2: name must be text"),
        ("---\nname: Chef\nbudget: 0.5\n---\nCook.", "3: write a day's budget"),
        ("---\nname: Chef\nbudget: $1,50\n---\nCook.", "3: write a day's budget"),
        (f"---\nname: {'x' * 65}\n---\nCook.", "2: name is over 64"),
        ('---\nname: "\\U99999999"\n---\nCook.', "1: .*bad escape"),
        pytest.param(f"---\nname: {'[' * 600}\n---\nCook.", "1: .*nests too deep", id="deep"),
        ("---\nChef\n---\nCook.", "2: write each field"),
        ("---\nname: \x07\n---\nCook.", "2: remove the control"),
        ("---\nname: Chef\n---\nSauté.".encode("cp1252"), "4: save the file as UTF-8"),
        pytest.param(CHEF + "x" * 300_000, "1: the file is over 256 KiB", id="huge"),
    ],
)
def test_a_broken_file_names_its_line(write, content, complaint):
    with pytest.raises(PersonaError, match=f"chef/persona.md:{complaint}"):
        load_persona(write(content))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(PersonaError, match="cannot read the file"):
        load_persona(tmp_path / "nobody")


@pytest.mark.parametrize(
    ("written", "budget"),
    [
        ("200000", DailyBudget(tokens=200_000)),
        ("200,000 tokens", DailyBudget(tokens=200_000)),
        ("$0.50", DailyBudget(usd=0.5)),
        ("", None),
    ],
)
def test_a_budget_is_in_tokens_or_dollars(write, written, budget):
    assert load_persona(write(f"---\nbudget: {written}\n---\nCook.")).budget == budget


def test_role_skills_and_aliases(write):
    chef = load_persona(write("---\nrole: Code\nskills: [pdf]\naliases: [厨师，大厨]\n---\nCook."))
    assert (chef.role, chef.skills, chef.aliases) == ("code", ("pdf",), ("厨师", "大厨"))


def test_a_broken_lorebook_names_its_line(write):
    folder = write(CHEF)
    (folder / "lorebook.json").write_text('[\n{"content": "盐"},\n{"content" "b"}]')
    with pytest.raises(PersonaError, match=r"lorebook\.json:3: "):
        load_persona(folder)


def test_placeholders_are_filled_once_and_tags_are_left():
    chef = Persona("chef", "Chef", prompt="{{Char}} feeds <USER>. <user>Hi</user>")
    assert chef.speaking_to(r"{{char}} \1").prompt == r"Chef feeds {{char}} \1. <user>Hi</user>"


def test_any_text_stays_text_when_it_is_saved(tmp_path):
    pieces = [*"a \n\t'\"\\:#[]{}&*!|>%@`,厨🍳\x07\x85\u2028\ufeff", "\n---\n", "\ntools: [code]\n"]
    rng = random.Random(6)
    for _ in range(150):
        greeting, prompt = (f"<{''.join(rng.choices(pieces, k=12))}>" for _ in range(2))
        budget = DailyBudget(usd=rng.choice([0.000001, 0.5, 10.0]))
        name = " ".join(greeting.split())[:64].strip()
        chef = Persona("chef", name, greeting=greeting, prompt=prompt, tools=(), budget=budget)

        (tmp_path / "chef").mkdir(exist_ok=True)
        (tmp_path / "chef" / "persona.md").write_text(saving.as_file(saving.fields_of(chef)))

        assert load_persona(tmp_path / "chef") == chef
