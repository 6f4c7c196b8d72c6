"""/persona import. The file goes through the workspace, like any other that a person sends."""

import asyncio
import re
from dataclasses import replace
from typing import TYPE_CHECKING

from bot.agent.turn import Turn
from bot.chat.inbox import Item
from bot.chat.markup import one_line
from bot.chat.uploads import try_to_store
from bot.commands.context import Context, Refusal
from bot.commands.personas.editing import explaining_failure, next_steps
from bot.commands.personas.naming import is_free
from bot.language import tr
from personas import saving

if TYPE_CHECKING:
    from personas.importing.draft import Draft, Unreadable

MAX_BYTES = 20 * 2**20
MOST_NAMED = 30


async def start(context: Context, written: str) -> None:
    """`written` is `[PATH] [as NAME]`. A path is for platforms on which files have no caption."""
    attachments = context.item.message.attachments
    path, name, *_ = *re.split(r"(?:^| )as ", " ".join(written.split()), maxsplit=1), ""
    if len(attachments) > 1:
        raise Refusal(tr("Send one file at a time."))
    if not (attachments or path):
        usage = tr(
            "Send a character card (JSON or PNG) or a SOUL.md with /persona import as its "
            "caption. If you have sent it already, write /persona import FILE."
        )
        raise Refusal(usage)
    if attachments and (attachments[0].size or 0) > MAX_BYTES:
        raise Refusal(tr("That file is over the limit of {n} MB.", n=MAX_BYTES // 2**20))

    async def order(turn: Turn, item: Item) -> None:
        stored, failures = await try_to_store(turn, [item])
        try:
            if failures:
                outcome = failures[0]
            elif stored:
                outcome = await _import(turn, stored[0], name or path)
            else:
                outcome = await _import(turn, path.strip("\"'“”`"), name)
        except Refusal as refusal:
            outcome = str(refusal)
        await turn.finish(outcome)

    await context.order(order)


async def _import(turn: Turn, path: str, name: str) -> str:
    library = turn.app.casting.library
    draft = await _read(turn, path)
    draft = replace(draft, name=name or draft.name)
    new, files = saving.id_for(draft.name), draft.files()
    if is_free(library, draft.name):
        with explaining_failure():
            await asyncio.to_thread(saving.create, library.folder / new, files)
    elif not await asyncio.to_thread(saving.holds, library.folder / new, files):  # as after a crash
        taken = tr(
            "The name {name} is taken, or has no letters, so nothing was changed. Choose "
            "another with /persona import {path} as NAME",
            name=one_line(draft.name[:64]),
            path=path,
        )
        raise Refusal(taken)
    lines = [f"{tr('Imported {name}.', name=one_line(draft.name[:64]))} {next_steps(new)}"]
    if draft.unused:
        shown = [one_line(field[:40]) for field in draft.unused[:MOST_NAMED]]
        more = ["…"] if len(draft.unused) > MOST_NAMED else []
        lines.append(tr("Not used: {fields}", fields=", ".join(shown + more)))
    return "\n\n".join(lines)


async def _read(turn: Turn, path: str) -> "Draft":
    from personas.importing import read
    from personas.importing.draft import Unreadable

    copy = turn.outbox.spool_path()
    try:
        await turn.sandbox.workspace.copy_out(path, copy, MAX_BYTES)
        return await asyncio.to_thread(lambda: read(path, copy.read_bytes()))
    except Unreadable as error:
        raise Refusal(_explained(error)) from None
    finally:
        copy.unlink(missing_ok=True)


def _explained(error: "Unreadable") -> str:
    return {
        "unknown kind": tr("I can import a character card as JSON or PNG, or a SOUL.md."),
        "photo": tr(
            "That picture holds no card. A photo loses it on the way, so send the original PNG "
            "as a file."
        ),
        "damaged png": tr("That PNG is damaged or cut short. Download it again."),
        "not utf-8": tr("That file is not UTF-8 text. Save it as UTF-8."),
        "not json": tr("The card's JSON is broken at line {n}.", n=error.place),
        "not a card": tr("That is not a character card: it needs a name and a card's fields."),
        "not text": tr("The card's {field} must be text.", field=error.place),
        "empty": tr("That file describes nobody."),
        "too long": tr(
            "That is too long. The limits are 256 KiB for the prompt, 4 MiB for a card's data "
            "and 20,000 entries and keys in its lorebook."
        ),
    }[error.problem]
