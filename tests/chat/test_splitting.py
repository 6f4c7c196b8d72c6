import random
import re

import pyromark
import pytest

from bot.chat.splitting import split_text

FAMILY, FLAG, ACCENT, THUMB, KEYCAP = "👨‍👩‍👧‍👦", "🇵🇹", "e\u0301\u0323", "👍🏽", "1️⃣"
MEASURES = {
    "characters": len,
    "utf-16": lambda text: len(text.encode("utf-16-le")) // 2,
    "utf-8": lambda text: len(text.encode()),
}


def split(text, limit, measure=len, markdown=True):
    parts = split_text(
        text, markdown=markdown, limit=limit, fits=lambda part: measure(part) <= limit
    )
    assert all(part.strip() and measure(part) <= limit for part in parts)
    return parts


def squeezed(text):
    return "".join(text.split())


def code_in(*parts):
    """The fenced code, as a real Markdown parser reads each part."""
    code, inside = "", False
    for event in (event for part in parts for event in pyromark.events(part)):
        if "Fenced" in str(event) and "Start" in event:
            inside = True
        elif event == {"End": "CodeBlock"}:
            inside = False
        elif inside:
            code += event["Text"]
    return code


def test_text_that_fits_is_measured_once_and_left_alone():
    asked = []
    parts = split_text(" hi \n", markdown=True, limit=9, fits=lambda t: not asked.append(t))
    assert parts == asked == [" hi \n"]


@pytest.mark.parametrize("text", ["", " \n", " " * 500])
def test_blank_text_has_no_parts(text):
    assert split(text, 100) == []


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("One two three.\n\nFour.\nFive. Six seven eight nine", "One two three."),
        ("One two three\nFour. Five. Six seven eight nine", "One two three"),
        ("One two three. Four five six seven eight nine", "One two three."),
        ("One two three four five six seventeen eight", "One two three four five six"),
        (
            "他说：「今天天气很好，我们出去。」" + "然后，大家一起走了" * 3,
            "他说：「今天天气很好，我们出去。」",
        ),
    ],
)
def test_the_strongest_break_wins(text, first):
    assert split(text, 32)[0] == first


@pytest.mark.parametrize(
    "span", ["`rm -r a b c`", "``a ` b c``", "[the. docs](http://a.b/c_(d))", "**very big deal**"]
)
def test_inline_markup_stays_whole(span):
    for padding in range(40):
        assert any(span in part for part in split(f"{'x' * padding} {span} and so on " * 2, 40))


@pytest.mark.parametrize("cluster", [FAMILY, FLAG, ACCENT, THUMB, KEYCAP, "각", "कि"])
@pytest.mark.parametrize("measure", MEASURES.values(), ids=MEASURES)
def test_characters_stay_whole(cluster, measure):
    for limit in (30, 31, 33, 97):
        parts = split(cluster * 120, limit, measure)
        assert "".join(parts) == cluster * 120
        assert not any(part.replace(cluster, "") for part in parts)


def test_a_cluster_larger_than_a_message_is_still_delivered():
    text = "a" + "\u0301" * 300
    assert "".join(split(text, 50)) == text


def test_a_channel_that_takes_nothing_is_an_error():
    with pytest.raises(ValueError, match="not even one character"):
        split_text("hello", markdown=False, limit=10, fits=lambda _: False)


@pytest.mark.parametrize(
    ("intro", "margin", "fence"),
    [
        ("Here:\n\n", "", "```"),
        ("", "", "~~~~"),
        ("1. Step\n", "   ", "```"),
        ("- a\n  - b\n", "    ", "```"),
        ("", "> ", "```"),
    ],
)
def test_code_is_reopened_with_its_language_and_indentation(intro, margin, fence):
    code = "".join(f"def f{n}():\n    if x:\n\n        return '```'\n" for n in range(20))
    block = f"{fence}python\n{code}{fence}"
    text = intro + "\n".join(margin + line for line in block.split("\n")) + "\n\nDone."
    for limit in range(80, 200, 7):
        parts = split(text, limit)
        assert code_in(*parts) == code
        assert all(f"{fence}python\n" in part for part in parts if code_in(part))
        assert parts[-1].endswith("Done.")


def test_a_short_block_moves_to_the_next_part_whole():
    block = "```sh\nls\npwd\nwhoami\n```"
    assert split(f"Run these three commands:\n{block}", 40) == ["Run these three commands:", block]


def test_one_endless_line_of_code_stays_code():
    parts = split("```json\n" + "7" * 500 + "\n```", 60)
    assert squeezed(code_in(*parts)) == "7" * 500


def test_a_table_repeats_its_header():
    header = "| City | People |\n|:--|--:|\n"
    rows = [f"| Town {n} | {n}00 |" for n in range(30)]
    parts = split(header + "\n".join(rows), 120)
    assert all(part.startswith(header) for part in parts)
    assert [row for part in parts for row in part.removeprefix(header).split("\n")] == rows


def test_plain_text_gains_nothing():
    text = "```py\n" + "x = 1\n" * 50 + "```"
    assert "\n".join(split(text, 40, markdown=False)) == text


def random_document(rng):
    def words(count):
        stock = ["w", "longer", "end.", "你好。", "`a b`", "[a b](http://c)", FAMILY, FLAG, ACCENT]
        return " ".join(f"<{next(serial)}> {rng.choice(stock)}" for _ in range(count))

    def code():
        lines = (" " * rng.randrange(9) + words(1) for _ in range(rng.randint(1, 25)))
        return "```py\n" + "\n".join(lines) + "\n```"

    def table():
        return "|a|b|\n|-|-|\n" + "\n".join(f"|{words(1)}|x|" for _ in range(rng.randint(1, 15)))

    serial = iter(range(10**6))
    kinds = [code, table, lambda: words(rng.randint(1, 40))]
    return "\n\n".join(rng.choice(kinds)() for _ in range(rng.randint(1, 8)))


@pytest.mark.parametrize("measure", MEASURES.values(), ids=MEASURES)
def test_random_documents_lose_nothing(measure):
    for seed in range(150):
        rng = random.Random(seed)
        text = random_document(rng)
        parts = split(text, rng.randint(100, 500), measure)
        frames = r"(?m)^(```py|```|\|a\|b\||\|-\|-\|)$"
        kept, given = (squeezed(re.sub(frames, "", t)) for t in ("\n".join(parts), text))
        assert kept == given, seed
        assert code_in(*parts) == code_in(text), seed
        for whole in (FAMILY, FLAG, ACCENT, "`a b`", "[a b](http://c)"):
            assert sum(part.count(whole) for part in parts) == text.count(whole), seed


def test_random_debris_always_fits_and_keeps_its_letters():
    debris = [
        "```",
        "~~~",
        "\n",
        "\r\n",
        "\n\n",
        " ",
        "    ",
        "|",
        "|-|",
        "> ",
        "- ",
        "[",
        "](",
        ")",
    ]
    for seed in range(1000):
        rng = random.Random(seed)
        text = "".join(rng.choices([*debris, "x", "好", FAMILY], k=rng.randint(1, 120)))
        limit = rng.randint(4, 80)
        plain = split(text, limit, MEASURES["utf-8"], markdown=False)
        assert squeezed("".join(plain)) == squeezed(text), seed
        marked = iter("".join(split(text, limit, MEASURES["utf-8"])))
        assert all(character in marked for character in squeezed(text)), seed


@pytest.mark.parametrize("unit", ["word ", "x", "好", "[", "` ", "```\na\n", "|-|\n", "\n a"])
def test_the_text_measured_grows_in_step_with_the_text(unit):
    measured = []

    def measure(part):
        measured.append(len(part))
        return len(part.encode())

    text = unit * (200_000 // len(unit))
    parts = split(text, 4096, measure)
    assert sum(measured) < 6 * len(text)
    assert len(parts) < 2 * len(text.encode()) / 4096
