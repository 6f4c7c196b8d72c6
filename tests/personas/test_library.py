import itertools
import shutil

import pytest

from bot.tools.registry import PACKS
from personas.catalogue import Library


@pytest.fixture
def faults():
    return []


@pytest.fixture
def library(tmp_path, faults):
    return Library(tmp_path / "personas", lambda fault: faults.append(str(fault)))


def write(library, name, text):
    (library.folder / name).mkdir(parents=True, exist_ok=True)
    (library.folder / name / "persona.md").write_text(text)


def test_the_shipped_personas_are_complete_and_short(library, faults):
    personas = library.all()

    assert (len(personas), personas[0].id, personas[0].tools, faults) == (24, "assistant", None, [])
    for persona in personas:
        assert persona.description and persona.avatar and persona.greeting
        assert set(persona.tools or ()) <= {pack.name for pack in PACKS}
        assert not {"{", "}"} & set(persona.description + persona.greeting)  # they go through tr
        assert "language" in persona.prompt
        assert len(persona.prompt.encode()) < 1300
        assert all(library.find(name) is persona for name in (persona.name, *persona.aliases))


def test_no_two_shipped_personas_are_one_template(library):
    def phrases(persona):
        words = persona.prompt.split()
        return {tuple(words[start : start + 4]) for start in range(len(words) - 3)}

    for one, other in itertools.combinations(map(phrases, library.all()), 2):
        assert len(one & other) < len(one) / 10


def test_files_are_followed_as_they_change(library):
    assert library.get("pirate") is None

    write(library, "pirate", "---\n---\nSail.")
    assert library.get("pirate") is library.all()[-1]

    write(library, "pirate", "---\n---\nPlunder.")
    assert library.get("pirate").prompt == "Plunder."

    shutil.rmtree(library.folder / "pirate")
    assert library.get("pirate") is None


def test_a_broken_edit_is_told_once_and_the_last_good_version_stays(library, faults):
    write(library, "chef", "---\nname: Mine\n---\nCook.")
    assert library.get("chef").name == "Mine"

    for prompt in ("Bake.", "Bake bread."):
        write(library, "chef", f"---\nname: Ours\ntool: []\n---\n{prompt}")
        assert library.get("chef").name == "Mine"
    (fault,) = faults
    assert "chef/persona.md:3: unknown field" in fault

    write(library, "chef", "---\nname: Ours\n---\nBake.")
    assert (library.get("chef").name, library.fault("chef")) == ("Ours", None)


def test_a_file_is_not_read_until_it_is_needed(library, faults):
    write(library, "pirate", "Broken")
    assert library.get("assistant").name == "Assistant"
    assert faults == []


def test_an_override_that_never_loaded_grants_no_tools(library):
    write(library, "assistant", "---\ntools: none\n---\nHelp.")
    assert (library.get("assistant").name, library.get("assistant").tools) == ("Assistant", ())


@pytest.mark.parametrize("name", ["../outside", ".hidden", "a\0b", "x" * 5000, ""])
def test_an_id_reaches_no_other_folder(library, name):
    write(library, "../outside", "---\n---\nNo.")
    write(library, ".hidden", "---\n---\nNo.")
    assert library.get(name) is None
