"""Past conversations: /conversations, /switch, /rename, /export, /clear and /forgetme."""

import asyncio
from datetime import datetime

from bot.agent.entries import Said
from bot.agent.turn import Turn
from bot.channel import File
from bot.chat.archive import TITLE_CHARACTERS, Archive
from bot.chat.inbox import Item
from bot.chat.markup import fenced
from bot.chat.sessions import Address, Conversation
from bot.commands.context import Context, Refusal
from bot.language import tr

MOST_LISTED = 30


async def show_all(context: Context) -> None:
    archive, current = Archive(context.app), await context.conversation()
    listed = list(enumerate(await archive.listed(context.session, current.thread), 1))
    lines = [
        f"{'▸' if id_ == current.id else '·'} {number}. {title or await _opening(archive, id_)}"
        for number, (id_, title) in listed[-MOST_LISTED:]
    ]
    await context.reply("\n".join([*lines, tr("/switch NUMBER goes back to one.")]))


async def switch(context: Context) -> None:
    archive, thread = Archive(context.app), context.item.message.thread
    wanted = context.argument.casefold()
    listed = await archive.listed(context.session, thread)
    found = [each for number, each in enumerate(listed, 1) if wanted == str(number)]
    found = found or [
        (id_, title) for id_, title in listed if wanted and wanted == title.casefold()
    ]
    if len(found) != 1:
        raise Refusal(tr("Give the number that /conversations shows, such as /switch 2."))
    ((id_, title),) = found
    context.app.lanes.pin(context.transaction, await context.conversation())
    context.app.sessions.switch(context.transaction, Conversation(id_, context.session, thread))
    await context.reply(tr("We are back in: {title}", title=title or await _opening(archive, id_)))


async def rename(context: Context) -> None:
    title = " ".join(context.argument.split())
    if not 0 < len(title) <= TITLE_CHARACTERS:
        raise Refusal(tr("Give a title of up to {n} characters.", n=TITLE_CHARACTERS))
    Archive(context.app).rename(context.transaction, (await context.conversation()).id, title)
    await context.reply(tr("This conversation is now called {title}.", title=title))


async def export(context: Context) -> None:
    app, conversation = context.app, await context.conversation()

    async def order(turn: Turn, item: Item) -> None:
        start, parts = 0, []
        while True:
            start, said = await Archive(app).page(conversation.id, start)
            parts += [_exported(context, *each) for each in said]
            if not start:
                break
            await asyncio.sleep(0)  # a long history must not hold up the other chats
        if not parts:
            await turn.finish(tr("This conversation is empty."))
            return
        path = app.outbox.spool_path()
        await asyncio.to_thread(path.write_text, app.secrets.hide("\n".join(parts)), "utf-8")
        file = File("conversation.md", str(path))
        app.outbox.post_file(turn.transaction, item.address, file, answers=(item.message.key,))
        await turn.rest()

    await context.order(order)


async def clear(context: Context) -> None:
    if not context.confirmed:
        question = tr("Erase this conversation for good? Your files and memories stay.")
        await context.confirm("clear", question, str((await context.conversation()).id))
        return
    await Archive(context.app).erase(context.transaction, context.session, int(context.argument))
    context.transaction.then(context.app.database.scrub_log)
    await context.settle_prompt("", tr("This conversation is erased."))


async def forget_me(context: Context) -> None:
    app = context.app
    if not context.confirmed:
        question = tr(
            "Erase all your conversations, memories, schedules, files and checkpoints, in every "
            "chat and linked account? This cannot be undone."
        )
        await context.confirm("forgetme", question)
        return
    # The files go first: until the commit, a restart does all of this again.
    people = [await app.people.by_id(each) for each in await app.people.identities(context.person)]
    for person in filter(None, people):
        for session in await app.sessions.of(person):
            await Archive(app).erase(context.transaction, session)
            if session.private:
                chat = Address(session.channel, session.chat, True)
                app.outbox.discard_held(context.transaction, chat)
            await app.sandboxes.erase(str(session.id))
            app.sessions.set_allowed(context.transaction, session, frozenset())
        for hook in app.hooks.forgotten:
            await hook(context.transaction, person)
    context.transaction.then(app.database.scrub_log)
    await context.settle_prompt(
        "", tr("It is all erased. I keep only your name, role, settings and usage.")
    )


async def _opening(archive: Archive, conversation: int) -> str:
    _, said = await archive.page(conversation, 0, size=2)  # an erased one begins with a marker
    words = " ".join(said[0][1].words.split()) if said else tr("(empty)")
    return words[:TITLE_CHARACTERS] or tr("(a file)")


def _exported(context: Context, at: float, said: Said) -> str:
    who = context.person.name if said.message.role == "user" else tr("Bot")
    calls = [fenced(f"{call.name} {call.arguments}") for call in said.message.calls]
    when = datetime.fromtimestamp(at, context.app.zone_of(context.person))
    return (
        "\n\n".join(filter(None, [f"## {who}, {when:%Y-%m-%d %H:%M}", said.words, *calls])) + "\n"
    )
