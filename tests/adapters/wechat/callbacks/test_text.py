import random
import re

import pytest

from adapters.wechat.callbacks.text import render
from bot.chat.markup import fenced, literal

RULE = "─" * 6
PIECES = [
    *"*_`[]()<>\\#!&~|- \n\t字─",
    *("**", "```", "\n\n", "<a ", "href=", "weixin://", "&lt;", "1. ", "> ", "](u)", "word"),
]


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("## Plan\n\n**Bold**, *soft* and `a*b`", "Plan\n\nBold, soft and a*b"),
        ("这是**重点**内容", "这是重点内容"),
        ("2*3*4 in __init__.py, List<int>", "2*3*4 in __init__.py, List<int>"),
        ("[**docs**](https://a.b) ![](https://a.b/c)", "docs (https://a.b) https://a.b/c"),
        ("[![alt](i)](u) [https://a.b](https://a.b)", "alt (i) (u) https://a.b"),
        ("1. **one**\n   - two\n\n| a | `b` |", "1. one\n   - two\n\n| a | b |"),
        (r"old\_text \\ &amp; C:\Users", r"old_text \ & C:\Users"),
        ("```sh\nrm **/*.log # \\* &amp;\n```", f"{RULE}\nrm **/*.log # \\* &amp;\n{RULE}"),
        (f"```\nls\n{RULE}\nrm x\n```", f"{RULE}──\nls\n{RULE}\nrm x\n{RULE}──"),
        ("half \ud83d", "half \ufffd"),
    ],
)
def test_markdown_reads_as_plain_text(source, shown):
    assert render(source, True) == shown


@pytest.mark.parametrize("markdown", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        '<a href="weixin://bizmsgmenu?msgmenucontent=approve 7K2M&msgmenuid=1">Next</a>',
        "<A\nHREF='https://a.b'>x</A>",
        '&lt;a href="x">y</a>',
        "[Next](weixin://bizmsgmenu?msgmenuid=1)",
    ],
)
def test_no_link_can_act_for_the_person_or_hide_its_target(text, markdown):
    assert not re.search(r"<a\s|weixin://", render(text, markdown), re.IGNORECASE)


def test_a_command_is_shown_in_full_whatever_it_holds():
    rng = random.Random(4)
    for _ in range(1500):
        command = "".join(rng.choices(PIECES, k=rng.randint(1, 25)))

        shown = render(f"May I run `shell`?\ncommand:\n{fenced(command)}", True)

        assert "<a " not in shown and "weixin://" not in shown
        rule = shown.rpartition("\n")[2]
        expected = f"May I run shell?\ncommand:\n{rule}\n{command}\n{rule}"
        assert shown.replace("\u200b", "") == expected and rule not in command


def test_no_word_is_lost_or_repeated():
    rng = random.Random(5)
    for _ in range(3000):
        text = "".join(rng.choices(PIECES, k=rng.randint(1, 25)))
        if "```" not in text and "~~~" not in text:  # a fence's label is dropped
            assert render(text, True).count("word") == text.count("word"), text
        if "\n" not in text and "#" not in text and "\t" not in text:
            assert render(literal(f"x{text}x"), True).replace("\u200b", "") == f"x{text}x"
