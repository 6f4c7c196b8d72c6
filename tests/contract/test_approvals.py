"""Buttons on every platform. On personal WeChat a press is a typed code."""

import pytest

from tests.fakes.model import call, say

pytestmark = pytest.mark.usefixtures("any_backend")


async def asked_to_delete(person, model):
    written = call("write_file", path="notes.txt", content="precious")
    model.will(written, say("Noted."), call("delete_file", path="notes.txt"), say("Finished."))
    await person.asks("keep a note", "Noted.")
    person.says("delete my notes")
    return await person.is_asked("notes.txt")


def has_notes(room):
    return any(room.data_dir.glob("sandbox/*/workspace/notes.txt"))


async def test_approve_runs_the_call_even_after_a_restart(mei, bot, room, model):
    prompt = await asked_to_delete(mei, model)
    await bot.settled()
    await bot.start()
    assert has_notes(room)

    mei.presses("Approve", prompt)

    await mei.is_told("Finished.")
    await mei.is_told("✅ Approved")
    assert not has_notes(room)


async def test_deny_keeps_the_file_and_tells_the_model(mei, room, model):
    mei.presses("Deny", await asked_to_delete(mei, model))

    await mei.is_told("Finished.")
    await mei.is_told("❌ Denied")
    assert has_notes(room)
    assert room.seen_by_model("tool")[-1] == "Not run: it was denied."


async def test_a_bystanders_press_does_nothing(platform, bot, room, model):
    """Without groups, the bystander has a copy of the prompt, and answers in their own chat."""
    await bot.start()
    place = {"in_group": True} if platform.has_groups else {}
    wen, mei = await platform.joins("Wen", **place), await platform.joins("Mei", **place)
    prompt = await asked_to_delete(mei, model)

    wen.presses("Approve", prompt)

    await wen.is_told("Only Mei or an admin" if place else "not valid|No request here")
    await bot.settled()
    assert has_notes(room) and not mei.count("Finished.")

    mei.presses("Approve", prompt)
    await mei.is_told("Finished.")
    assert not has_notes(room)


async def test_a_double_press_counts_once(mei, bot, room, model):
    prompt = await asked_to_delete(mei, model)

    mei.presses("Approve", prompt)
    mei.presses("Approve", prompt)

    await mei.is_told("answered already")
    await mei.is_told("Finished.")
    await bot.settled()
    assert not has_notes(room)
    assert mei.count("Finished.") == 1 and len(model.requests) == 4
