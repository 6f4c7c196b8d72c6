import pytest

from tests.fakes.media import DRAWN, HANG, SPOKEN, refusal
from tests.fakes.model import call, say
from tests.media.support import OGG, charged, copies, gets, jpeg, shows, use
from tests.room import eventually

CAT = jpeg("a cat on a mat")
TOOLS = {"look_at_image", "transcribe_audio", "generate_image", "speak"}


@pytest.fixture
async def studio(room, media):
    await room.start(
        roles__image="studio/gpt-image-2.6-flare",
        roles__speech="studio/kokoro",
        roles__transcription="studio/gpt-transcribe",
    )


async def result_of(room, step):
    room.model.will(step, say("Done."))
    await room.ben.asks("please", "Done.")
    return room.seen_by_model("tool")[-1]


async def ben_saves(room, name, content):
    room.ben.sends(name, content, "/save")
    await room.ben.hears("Saved")


async def test_a_tool_is_found_only_if_its_role_has_a_model(room, media):
    await room.start(roles__speech="studio/kokoro")

    found = await result_of(room, call("find_tools", query="media"))

    assert {name for name in TOOLS if f'"{name}"' in found} == {"speak"}
    assert not TOOLS & {tool["function"]["name"] for tool in room.model.requests[0]["tools"]}
    assert "No model has the image role" in await result_of(room, use("generate_image", prompt="a"))


async def test_a_model_that_sees_looks_for_itself(room):
    await room.start(model__vision=True)
    await ben_saves(room, "cat.jpg", CAT)
    assert not copies(room)

    await result_of(room, use("look_at_image", path="/workspace/cat.jpg"))
    assert shows(room.model, CAT)

    await room.settled()
    await room.start()
    await room.ben.asks("again", "again")
    assert shows(room.model, CAT)


async def test_a_text_model_asks_the_vision_role(room, eyes):
    await room.start()
    await ben_saves(room, "cat.jpg", CAT)
    eyes.will(say("Ginger."))

    assert (
        await result_of(room, use("look_at_image", path="cat.jpg", question="Colour?")) == "Ginger."
    )
    assert shows(eyes, CAT)
    assert b"Colour?" in eyes.raw_requests[0]


async def test_only_real_pictures_in_the_workspace_are_looked_at(room, tmp_path):
    await room.start(model__vision=True)
    await ben_saves(room, "notes.png", b"plain words")
    (tmp_path / "outside.jpg").write_bytes(CAT)
    (room.ben.workspace / "link.jpg").symlink_to(tmp_path / "outside.jpg")

    for path, why in {
        "notes.png": "not JPEG",
        "link.jpg": "links are not followed",
        "../outside.jpg": "outside /workspace",
        "lost.jpg": "No such file",
    }.items():
        assert why in await result_of(room, use("look_at_image", path=path))
    assert not shows(room.model, CAT)


async def test_a_file_is_transcribed_and_a_long_transcript_is_saved(room, media, studio):
    await ben_saves(room, "talk.oga", OGG)
    assert await result_of(room, use("transcribe_audio", path="talk.oga")) == "Hello."

    media.will({"text": "word " * 8000 + "end"})
    assert "/workspace/talk.txt" in await result_of(room, use("transcribe_audio", path="talk.oga"))
    assert (room.ben.workspace / "talk.txt").read_text().endswith("word end")


async def test_a_picture_is_drawn_saved_and_sent_as_a_photo(room, media, studio):
    room.model.will(use("generate_image", prompt="A fox"), say("There."))
    room.ben.says("draw a fox")

    assert await gets(room.ben, "photo") == DRAWN
    await room.ben.hears("There.")
    (saved,) = room.ben.workspace.glob("picture_*.png")
    assert saved.read_bytes() == DRAWN
    assert saved.name in room.seen_by_model("tool")[0]
    assert await eventually(lambda: charged(room, "image")) == [(105, 16_384)]


async def test_a_photo_that_telegram_refuses_goes_as_a_file(room, studio):
    room.telegram.fail_next("sendPhoto", 400, "Bad Request: PHOTO_INVALID_DIMENSIONS")
    room.model.will(use("generate_image", prompt="A fox"))
    room.ben.says("draw a fox")

    assert (await room.ben.gets_file())[1] == DRAWN


async def test_pictures_without_a_count_still_reach_the_cap(room, media):
    await room.start(roles__image="studio/flux", limits__daily_tokens=45_000)

    results = [await result_of(room, use("generate_image", prompt="A fox")) for _ in range(3)]

    assert "Too little is left" in results[2]
    assert [request["response_format"] for request in media.requests] == ["b64_json"] * 2


async def test_a_picture_that_never_comes_is_charged_and_not_ordered_again(room, media):
    await room.start(
        roles__image="studio", models__studio__name="flux", models__studio__idle_seconds=0.5
    )
    media.will(HANG, HANG)

    assert "did not finish" in await result_of(room, use("generate_image", prompt="A fox"))
    assert await eventually(lambda: charged(room, "image")) == [(105, 16_384)]


@pytest.mark.parametrize(
    ("answer", "why"),
    [
        (refusal(400, "Your request was rejected by the safety system."), "content rules"),
        ({"data": []}, "not usable"),
        ({"data": [{"b64_json": "PGh0bWw+"}]}, "not usable"),
        ({"data": [{"url": "not an address"}]}, "could not be downloaded"),
    ],
)
async def test_the_model_is_told_why_there_is_no_picture(room, media, studio, answer, why):
    media.will(answer)
    assert why in await result_of(room, use("generate_image", prompt="A fox"))


async def test_a_url_in_the_answer_passes_the_address_guard_and_gets_no_key(room, media, studio):
    media.will(*[{"data": [{"url": f"{media.url}/drawn.png"}]}] * 2)
    assert "private address" in await result_of(room, use("generate_image", prompt="A fox"))
    assert not media.downloads

    await room.settled()
    await room.start(sandbox__private_addresses=media.url.removeprefix("http://"))
    assert "was sent" in await result_of(room, use("generate_image", prompt="A fox"))
    assert "Authorization" not in media.downloads[0]


async def test_a_reply_is_spoken_in_the_models_voice(room, media):
    await room.start(
        roles__speech="studio", models__studio__name="kokoro", models__studio__voice="af_sky"
    )
    room.model.will(use("speak", text="你好"), say("There."))
    room.ben.says("say it aloud")

    assert await gets(room.ben, "voice") == SPOKEN
    assert (media.requests[0]["input"], media.requests[0]["voice"]) == ("你好", "af_sky")
    assert await eventually(lambda: charged(room, "speech")) == [(2, 12)]


async def test_too_long_a_speech_is_refused_before_any_call(room, media, studio):
    assert "<= 4000" in await result_of(room, use("speak", text="a" * 4001))
    assert not media.requests
