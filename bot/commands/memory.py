"""/memory, for a person's own memories and profile, and /knowledge, for the team's documents."""

import re
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

from bot.agent.model import spender_of
from bot.agent.turn import Turn
from bot.chat.inbox import Item
from bot.chat.uploads import try_to_store
from bot.commands.context import Context, Refusal
from bot.language import tr
from bot.locales.results import error_text
from bot.memory.limits import NotKept
from bot.store.tables.memory import TEAM
from sandbox.errors import SandboxError

if TYPE_CHECKING:
    from bot.memory.personal import Personal

PAGE = 20
MOST_PAGES = 100
LISTED_CHARACTERS = 200
MOST_FOUND = 5


async def manage(context: Context) -> None:
    mine = await context.app.memory.of(context.person)
    verb, rest = _first_word(context.argument or "list")
    try:
        await _VERBS.get(verb, _explain)(context, mine, rest)
    except NotKept as error:
        raise Refusal(str(error)) from None


async def _explain(context: Context, _: "Personal", __: str) -> None:
    await context.reply(_usage())


def _usage() -> str:
    return tr(
        "/memory list [PAGE]\n/memory search WORDS\n/memory add TEXT\n/memory edit CODE TEXT\n"
        "/memory forget CODE…\n/memory clear\n/memory profile [FIELD: VALUE]"
    )


async def _list(context: Context, mine: "Personal", page: str) -> None:
    size = await mine.shelves.size(mine.ids)
    pages = min(-(-size // PAGE), MOST_PAGES)
    if not size:
        raise Refusal(f"{tr('I have no memories of you yet.')}\n\n{_usage()}")
    if (page := page or "1") not in map(str, range(1, pages + 1)):
        raise Refusal(tr("Give a page from 1 to {n}, or use /memory search.", n=pages))
    shown = (await mine.shelves.newest(mine.ids, int(page) * PAGE))[(int(page) - 1) * PAGE :]
    lines = [
        _shortened(m.line(context.app.zone_of(context.person)), LISTED_CHARACTERS) for m in shown
    ]
    heading = tr("Memories: {n}. Page {page} of {pages}.", n=size, page=page, pages=pages)
    await context.reply("\n".join([heading, *lines, tr("/memory help shows how to change them.")]))


async def _search_mine(context: Context, mine: "Personal", words: str) -> None:
    await _search(context, mine.ids, words)


async def _add(context: Context, mine: "Personal", text: str) -> None:
    memory = await mine.add(context.transaction, text)
    await context.reply(tr("Remembered as {code}.", code=memory.code))


async def _edit(context: Context, mine: "Personal", rest: str) -> None:
    if not rest:
        raise Refusal(_usage())
    memory = await mine.replace(context.transaction, *_first_word(rest))
    await context.reply(tr("Changed {code}.", code=memory.code))


async def _forget(context: Context, mine: "Personal", codes: str) -> None:
    memories = {await mine.get(code) for code in re.findall(r"[^\s,，、]+", codes)}
    if not memories:
        raise Refusal(_usage())
    mine.forget(context.transaction, list(memories))
    await context.reply(tr("Memories forgotten: {n}", n=len(memories)))


async def _clear(context: Context, mine: "Personal", rest: str) -> None:
    if rest:
        raise Refusal(_usage())
    if context.confirmed:
        await mine.clear(context.transaction)
        await context.settle_prompt("", tr("Your memories and profile are erased."))
    else:
        size = await mine.shelves.size(mine.ids)
        question = tr("Erase your profile and all your memories ({n}) for good?", n=size)
        await context.confirm("memory", question, "clear")


async def _profile(context: Context, mine: "Personal", rest: str) -> None:
    how = tr("/memory profile city: Lisbon sets a field. With nothing after the colon, it goes.")
    name, *value = re.split("[:：=]", rest, maxsplit=1)
    if not rest:
        lines = [f"{name}: {value}" for name, value in (await mine.profile()).items()]
        await context.reply("\n".join([*(lines or [tr("Your profile is empty.")]), "", how]))
    elif not value:
        raise Refusal(how)
    elif value[0]:
        await mine.set_field(context.transaction, name, value[0])
        await context.reply(tr("Your profile has it now."))
    else:
        mine.forget(context.transaction, [], [(await mine.field(name))[0]])
        await context.reply(tr("That is gone from your profile."))


_VERBS: dict[str, Callable[[Context, "Personal", str], Awaitable[None]]] = {
    "list": _list,
    "search": _search_mine,
    "add": _add,
    "edit": _edit,
    "forget": _forget,
    "clear": _clear,
    "profile": _profile,
}


async def knowledge(context: Context) -> None:
    verb, rest = _first_word(context.argument or "list")
    if verb == "search":
        await _search(context, [TEAM], rest)
    elif not context.person.is_admin:
        raise Refusal(tr("Use /knowledge search WORDS. Only an admin can do more."))
    elif verb == "add" and (rest or context.item.message.attachments):
        await _add_knowledge(context, rest)
    elif verb == "remove" and rest:
        await _remove_knowledge(context, rest)
    else:
        team = context.app.memory.knowledge
        lines = [
            tr("{code} {title} (passages: {n})", n=await team.passages_in(each), **each._asdict())
            for each in (await team.documents() if verb == "list" else [])
        ]
        usage = tr(
            "/knowledge add TEXT\n/knowledge add FILE\n/knowledge add, as a file's caption\n"
            "/knowledge search WORDS\n/knowledge remove CODE\n/knowledge list"
        )
        await context.reply("\n".join([*lines, "", usage]).strip())


async def _add_knowledge(context: Context, text: str) -> None:
    from bot.memory import documents, passages
    from bot.memory.shelves import tidied

    async def added(turn: Turn, path: str, title: str, origin: str) -> str:
        try:
            if path := path or await documents.named_in(turn, text):
                found = await turn.stop.unless_pulled(documents.read(turn, path, title, origin))
            else:
                found = list(passages.of_text("", text))
            code = await turn.app.memory.knowledge.add(title, found, context.person.id, origin)
        except (NotKept, SandboxError) as error:
            return tr("I could not add {title}. {reason}", title=title, reason=error_text(error))
        return tr("Added {title} as {code} (passages: {n}).", title=title, code=code, n=len(found))

    async def order(turn: Turn, item: Item) -> None:
        paths, lines = await try_to_store(turn, [item])
        # The workspace renames a file whose name is taken, which would hide a second version.
        names = paths if lines else [file.name for file in item.message.attachments]
        for number, (path, name) in enumerate(zip(paths, names, strict=True)):
            title = _shortened(tidied(f"{text}, {name}" if text else name), LISTED_CHARACTERS)
            lines.append(await added(turn, path, title, f"{item.id}-{number}"))
        if not item.message.attachments:
            lines.append(
                await added(turn, "", _shortened(tidied(text), LISTED_CHARACTERS), str(item.id))
            )
        await turn.finish("\n".join(lines))

    await context.order(order)


async def _remove_knowledge(context: Context, wanted: str) -> None:
    team = context.app.memory.knowledge
    found = [d for d in await team.documents() if wanted.lower() == d.code or wanted == d.title]
    if not found:
        raise Refusal(tr("There is no such document. /knowledge lists them."))

    async def order(turn: Turn, _: Item) -> None:
        await team.remove(found[0])
        await turn.finish(tr("Removed {title}.", title=found[0].title))

    await context.order(order)


async def _search(context: Context, shelves: Sequence[int], words: str) -> None:
    if not words:
        raise Refusal(tr("Give me some words to search for."))

    async def order(turn: Turn, _: Item) -> None:
        search = turn.app.memory.search.find([shelves], words, spender_of(turn), MOST_FOUND)
        (found,) = await turn.stop.unless_pulled(search)
        lines = [memory.line(turn.app.zone_of(turn.session.person)) for memory in found]
        await turn.finish("\n\n".join(lines) or tr("I found nothing. Try other words."))

    await context.order(order)


def _first_word(text: str) -> tuple[str, str]:
    first, *rest = text.split(maxsplit=1)
    return first.lower(), "".join(rest)


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"
