"""Asking about what a call did: files that it removed, and hosts that it tried to reach.

These are tools so that they pass the one gate. Only the bot calls them.
"""

from collections.abc import Sequence

from bot.agent.entries import Returned
from bot.agent.turn import Turn
from bot.chat.markup import one_line
from bot.language import tr
from bot.sizes import in_units
from bot.tools.tool import Question, Risk, tool
from sandbox.manager import Removal

MOST_NAMED = 10


def with_effects(text: str, removal: Removal | None, hosts: Sequence[str] = ()) -> Returned:
    lines, follow_ups = [text], []
    if removal:
        paths = _named([path for path, _ in removal.files])
        lines.append(f"[This removed or emptied files, which were put back for approval: {paths}]")
        follow_ups.append(remove_files.call(removal=removal.id))
    if hosts:
        lines.append(f"[Connections were refused, pending approval: {', '.join(hosts)}]")
        follow_ups.append(allow_hosts.call(hosts=hosts))
    return Returned("\n".join(lines), tuple(follow_ups))


async def _ask_about_removal(turn: Turn, removal: str) -> Question:
    files = (await turn.sandbox.removal(removal)).files
    size = in_units(sum(size for _, size in files))
    title = (
        tr("Remove or empty 1 file ({size})? It is safe until you approve.", size=size)
        if len(files) == 1
        else tr(
            "Remove or empty {n} files ({size})? They are safe until you approve.",
            n=len(files),
            size=size,
        )
    )
    lines = (f"{one_line(path)}  ({in_units(size)})" for path, size in files)
    return Question(title, {tr("Files"): "\n".join(lines)})


@tool(Risk.DANGEROUS, _ask_about_removal, "Denied: the files were kept.")
async def remove_files(turn: Turn, removal: str) -> str:
    applied = await turn.sandbox.apply_removal(removal)
    if applied.skipped:
        return f"Approved, but these had changed since and were kept: {_named(applied.skipped)}"
    return "Approved: they are now as the call left them."


async def _ask_about_hosts(_: Turn, hosts: list[str]) -> Question:
    title = tr(
        "Allow {hosts} for this session? Anything in your workspace could be sent there.",
        hosts=", ".join(f"`{host}`" for host in hosts),
    )
    return Question(title, {})


@tool(Risk.DANGEROUS, _ask_about_hosts, "Denied: those hosts stay out of reach.")
async def allow_hosts(turn: Turn, hosts: list[str]) -> str:
    turn.app.hosts.allow(turn.transaction, turn.session, hosts)
    return "Approved: those hosts are now allowed. Nothing was run again; repeat what failed."


def _named(paths: Sequence[str]) -> str:
    more = len(paths) - MOST_NAMED
    return ", ".join(paths[:MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
