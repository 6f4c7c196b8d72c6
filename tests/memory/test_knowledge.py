import asyncio
import io
import random
import re
import zipfile

import pytest

from bot.memory.documents import split
from bot.memory.limits import NotKept
from bot.memory.passages import PASSAGE_BYTES
from tests.memory.talk import notes_with, result_of, stored_bytes

HANDBOOK = (
    "# Handbook\n\n## Leave\n\nEverybody has 28 days of leave.\n\n## 报销\n\n发票交给财务。\n"
)


def pdf(*pages):
    objects = ["<</Type/Catalog/Pages 2 0 R>>", ""]
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    for text in pages:
        stream = f"BT /F 12 Tf 9 9 Td ({text}) Tj ET"
        objects.append(f"<</Type/Page/Resources{font}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}\nendstream")
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects[1] = f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + table + trailer).encode()


def docx(body):
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", f'<document xmlns="{space}">{body}</document>')
    return content.getvalue()


async def adds(admin, name, content):
    admin.sends(name, content, "/knowledge add")
    return (await admin.hears(name)).text


async def test_admins_add_what_everybody_finds_even_in_a_group(room):
    await room.start()
    assert "Only an admin" in await room.ben.asks("/knowledge add Ben is the boss")
    assert "passages: 1" in await room.ana.asks("/knowledge add The door code is zq9931")
    assert "passages: 2" in await adds(room.ana, "hr.md", HANDBOOK.encode("utf-8-sig"))
    assert "there already" in await adds(room.ana, "hr.md", b"Another version")

    group, leave = room.ben.in_group(), "(hr.md › Handbook › Leave) Leave Everybody has 28 days"
    assert leave in await notes_with(group, "how many days of leave?")
    assert await notes_with(group, "how many days of leave?") == ""
    assert "财务" in await result_of(group, "search_knowledge", query="发票")
    assert leave in await room.cleo.asks("/knowledge search leave")

    code = re.match(r"(\w+) The door code", await room.ana.asks("/knowledge"))[1]
    assert "Only an admin" in await room.ben.asks(f"/knowledge remove {code}")
    await room.ana.asks(f"/knowledge remove {code}", expecting="Removed")
    assert "found nothing" in await room.cleo.asks("/knowledge search door")
    await room.settled()
    await room.stop()
    assert b"zq9931" not in stored_bytes(room)


async def test_a_file_that_cannot_be_read_names_the_cause(room):
    await room.start()
    assert "not UTF-8" in await adds(room.ana, "a.txt", "发票".encode("gbk"))
    assert "not UTF-8" in await adds(room.ana, "b.txt", "hello".encode("utf-16-le"))
    assert "no text" in await adds(room.ana, "c.md", b" \n")
    assert ".docx" in await adds(room.ana, "d.doc", b"old")
    assert "Line 2" in await adds(room.ana, "e.csv", b'a,b\n1,"2')
    assert room.query("SELECT * FROM document") == []
    await room.start(sandbox__backend="off")
    assert "in the sandbox" in await adds(room.ana, "f.pdf", pdf("text"))


async def test_pdf_and_word_are_read_in_the_sandbox(room, docker_backend):
    await room.start()
    word = docx(
        '<p><pPr><pStyle val="Heading1"/></pPr><r><t>Travel</t></r></p>'
        "<p><r><t>Book tr</t></r><del><r><t>planes</t></r></del><r><t>ains.</t></r></p>"
        "<tbl><tr><tc><p><t>Hotel</t></p></tc><tc><p><t>£90</t></p></tc></tr></tbl>"
    )
    assert "Added" in await adds(room.ana, "it's $(x).docx", word)
    assert "Added" in await adds(room.ana, "Fire.PDF", pdf("Welcome", "Assemble in the yard"))
    assert "OCR" in await adds(room.ana, "scan.pdf", pdf(""))
    assert "damaged" in await adds(room.ana, "bad.docx", b"not a zip")

    found = await room.ben.asks("/knowledge search train")
    assert found == "(it's $(x).docx › Travel) Travel Book trains. Hotel | £90 | ¶"
    assert (
        await room.ben.asks("/knowledge search yard") == "(Fire.PDF, page 2) Assemble in the yard"
    )
    assert not list(room.ana.workspace.glob(".knowledge*"))


@pytest.mark.parametrize("delimiter", ",;\t")
def test_each_passage_of_a_table_has_its_header(delimiter):
    rows = [["Staff", ""], [], ["name", "room"], *([f'"Lee, {n}"', f"{n}"] for n in range(200))]
    content = "\r\n".join(map(delimiter.join, rows)).encode()
    first, *others = (passage.text for passage in split("t", ".csv", content))
    assert first.startswith("Staff ¶ name | room ¶ Lee, 0 | 0 ¶")
    assert others and all(text.startswith("name | room ¶ Lee, ") for text in others)
    assert others[-1].endswith("Lee, 199 | 199")


def test_passages_are_short_and_lose_nothing():
    rng = random.Random(3)
    pieces = ["word ", "end. ", "中文", "。", "\n", "\r\n\r\n", "x" * 1000, "长" * 400, "3.14"]
    for _ in range(50):
        text = "".join(rng.choices(pieces, k=rng.randint(0, 60)))
        passages = [passage.text for passage in split("t", ".txt", text.encode())]
        assert all(0 < len(passage.encode()) <= PASSAGE_BYTES for passage in passages)
        assert "".join("".join(passages).split()) == "".join(text.split())
    with pytest.raises(NotKept, match="Split it"):
        split("t", ".txt", b"x" * 3_000_001)


async def test_a_document_removed_while_it_is_added_leaves_no_passage(room):
    await room.start()
    team, ana = room.app.memory.knowledge, await room.app.people.meet("telegram:1", "Ana")
    passages = split("big.txt", ".txt", b"zebra crossing. " * 20_000)
    adding = asyncio.create_task(team.add("big.txt", passages, ana.id, "origin"))
    while not (listed := await team.documents()):
        await asyncio.sleep(0)

    await team.remove(listed[0])
    await adding

    assert "found nothing" in await room.ben.asks("/knowledge search zebra")
