import pytest

from personas.loader import Persona, PersonaError, load_library, load_persona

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


def test_the_shipped_personas_are_complete_and_short():
    library = load_library()
    assert list(library) == ["assistant", "programmer", "teacher"]
    assert library["assistant"].tools is None
    for persona in library.values():
        assert persona.description and persona.avatar and persona.greeting
        assert "language" in persona.prompt
        assert len(persona.prompt.encode()) < 1200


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


def test_extra_folders_add_and_replace(write, tmp_path):
    write(CHEF)
    write("---\nname: Mine\n---\nHelp.", "assistant")
    library = load_library(tmp_path, tmp_path / "not-made-yet")
    assert list(library) == ["assistant", "programmer", "teacher", "chef"]
    assert library["assistant"].name == "Mine"
