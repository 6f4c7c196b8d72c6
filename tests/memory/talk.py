"""Steps that the memory tests share."""

import re

from tests.fakes.model import call, say


async def remembers(chatter, text):
    return re.search(r"as (\w{6})", await chatter.asks(f"/memory add {text}"))[1]


async def notes_with(chatter, text):
    """What went to the model with this message, but for the time."""
    chatter.room.model.will(say("Noted."))
    await chatter.asks(text, expecting="Noted.")
    lines = chatter.room.seen_by_model("user")[-1].splitlines()
    return "\n".join(line for line in lines[1:] if line.startswith("["))


def uses(tool, **arguments):
    return call("use_tool", name=tool, arguments=arguments)


async def result_of(chatter, tool, **arguments):
    chatter.room.model.will(uses(tool, **arguments), say("Done."))
    await chatter.asks("go on", expecting="Done.")
    return chatter.room.seen_by_model("tool")[-1]


def stored_bytes(room):
    return b"".join(path.read_bytes() for path in room.data_dir.rglob("*") if path.is_file())
