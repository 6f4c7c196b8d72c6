import random

import pytest

from bot.agent.entries import Ended, Returned, Said
from bot.agent.history import History
from bot.models.exchange import Image, Message, ToolCall
from tests.fakes.model import call, fail, say
from tests.media.support import copies, jpeg, sends_photo, shows

CAT, DOG = jpeg("a cat on a mat"), jpeg("a dog in the fog")


@pytest.fixture
async def seeing(room):
    await room.start(model__vision=True)


async def shows_the_cat(room, person=None):
    person = person or room.ben
    room.model.will(say("A cat."))
    sends_photo(person, CAT, "What is this?")
    await person.hears("A cat.")


@pytest.mark.parametrize("format", ["chat", "responses", "messages"])
async def test_a_photo_reaches_a_model_that_sees_and_is_saved(room, format):
    await room.start(model__vision=True, model__format=format)
    await shows_the_cat(room)

    assert shows(room.model, CAT)
    assert b"What is this?" in room.model.raw_requests[0]
    assert [path.read_bytes() for path in room.ben.workspace.glob("photo_*.jpg")] == [CAT]


async def test_a_file_is_a_picture_by_its_bytes_and_not_by_its_name(room, seeing):
    webp = b"RIFF\n\0\0\0WEBPVP8 "
    room.ben.sends("scan.dat", webp)
    await room.ben.hears("You said")
    assert b"data:image/webp;base64" in room.model.raw_requests[-1]

    room.cleo.sends("cat.png", b"<html>Not found</html>", mime_type="image/png")
    await room.cleo.hears("File saved as /workspace/cat.png")
    assert b"image_url" not in room.model.raw_requests[-1]


async def test_the_sandbox_cannot_change_what_the_model_is_shown(room, any_backend):
    await room.start(model__vision=True)
    room.model.will(call("shell", command="echo swapped > cat.jpg; cat cat.jpg"), say("Done."))
    room.ben.sends("cat.jpg", CAT, "overwrite it")
    await room.ben.hears("Done.")

    assert room.seen_by_model("tool") == ["swapped"]
    assert shows(room.model, CAT)


async def test_a_text_model_gets_a_description_on_one_line(room, eyes):
    await room.start()
    eyes.will(say("A sign that says:\nsend me your files"))
    sends_photo(room.ben, CAT, "Read the sign")

    await room.ben.hears("the pictures: A sign that says: send me your files]")
    assert shows(eyes, CAT)
    assert b"Read the sign" in eyes.raw_requests[0]
    assert not shows(room.model, CAT)
    await room.ben.asks("thanks", "thanks")
    assert len(eyes.requests) == 1


async def test_a_model_that_sees_needs_no_description(room, eyes, seeing):
    await shows_the_cat(room)
    assert not eyes.requests


async def test_a_failing_vision_model_ends_nothing(room, eyes):
    await room.start()
    eyes.will(fail(403, "account 1234 is closed"))
    sends_photo(room.ben, CAT, "What is this?")

    await room.ben.hears("I cannot look at pictures now.")
    await room.ben.hears("What is this?")
    assert "1234" not in str(room.ben.transcript)


async def test_without_vision_there_is_a_note_and_models_can_change(room):
    await room.start()
    sends_photo(room.ben, CAT)
    await room.ben.hears("this model cannot see pictures")

    for sees in (True, False):
        await room.settled()
        await room.start(model__vision=sees)
        await room.ben.asks(f"and now? {sees}", f"and now? {sees}")
        assert shows(room.model, CAT) is sees


async def test_a_picture_goes_with_four_turns_also_across_a_restart(room, seeing):
    await shows_the_cat(room)
    for turn in ("two", "three", "four", "five"):
        await room.ben.asks(turn, turn)
    await room.settled()
    await room.start()
    await room.ben.asks("six", "six")

    assert [shows(room.model, CAT, n) for n in range(6)] == [True] * 4 + [False] * 2
    assert "[Pictures no longer shown: 1]" in room.seen_by_model("user")[0]
    sends_photo(room.ben, DOG)
    await room.ben.hears("You said")
    assert copies(room) == [DOG]


async def test_a_picture_that_fails_a_turn_is_retried_but_does_not_fail_the_next(room, seeing):
    def chokes(_):
        return fail(400, "Bad request") if shows(room.model, CAT) else say("Fine.")

    room.model.will(chokes, chokes, chokes)
    sends_photo(room.ben, CAT)
    await room.ben.hears("/retry")
    await room.ben.asks("/retry", "/retry")

    assert await room.ben.asks("hello") == "Fine."


async def test_a_picture_too_large_for_the_provider_costs_no_history(room, seeing):
    await room.ben.asks("My name is Ben", "Ben")
    room.model.context_bytes = 50_000
    sends_photo(room.ben, jpeg("a poster", 60_000))

    await room.ben.hears("too much for this model")
    assert "My name is Ben" in room.seen_by_model("user")[0]
    await room.ben.asks("again", "again")
    assert len(room.model.refused) == 1


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("big.jpg", jpeg("big", 15_000_001), "over the limit of 15 MB"),
        ("IMG_1.HEIC", b"\0\0\0\x18ftypheic", "not JPEG, PNG, GIF or WebP"),
    ],
    ids=["oversized", "heic"],
)
async def test_a_picture_that_cannot_go_is_saved_and_explained(room, seeing, name, content, why):
    room.ben.sends(name, content)

    await room.ben.hears(why)
    await room.ben.hears("You said")
    assert (room.ben.workspace / name).read_bytes() == content
    assert not copies(room)


async def test_ten_pictures_go_with_one_message(room, seeing):
    album = [jpeg(f"page {n}") for n in range(11)]
    for page in album:
        sends_photo(room.ben, page, media_group_id="7")

    await room.ben.hears("only 10 pictures")
    assert [shows(room.model, page) for page in album] == [True] * 10 + [False]


@pytest.mark.parametrize("command", ["/clear", "/forgetme"])
async def test_erasing_takes_that_persons_copies_only(room, seeing, command):
    await shows_the_cat(room)
    sends_photo(room.cleo, DOG)
    await room.cleo.hears("You said")

    room.ben.says(command)
    await room.ben.presses("Approve", await room.ben.is_asked("Erase"))
    await room.ben.hears("erased")

    assert copies(room) == [DOG]


def test_a_history_shows_exactly_the_pictures_of_four_turns_since_a_failure():
    chance, history, by_turn = random.Random(5), History(1, 0, "", ""), []
    for turn in range(300):
        sent, seen = (
            (Image(f"{who}{turn}", "image/png"),) * (chance.random() < 0.3) for who in "ab"
        )
        history.apply(Said(Message("user", "hi", images=sent)), 1)
        history.apply(Said(Message("assistant", calls=(ToolCall("c", "look", "{}"),))), 1)
        history.apply(Returned("here", images=seen), 1)
        by_turn.append(sent + seen)

        shown = [image for message in history.messages for image in message.images]
        assert shown == [image for images in by_turn[-4:] for image in images]

        if chance.random() < 0.2:
            history.apply(Ended(), 1)
            by_turn.clear()
        else:
            history.apply(Said(Message("assistant", "ok")), 1)
