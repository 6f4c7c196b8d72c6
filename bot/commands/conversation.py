"""Steering a session: /new, /stop and /mode."""

from bot.agent import hosts
from bot.chat.sessions import Mode, Session
from bot.commands.context import Context, Refusal
from bot.language import tr


async def start_over(context: Context) -> None:
    thread = context.item.message.thread
    context.app.lanes.pin(context.transaction, await context.conversation())
    context.app.sessions.start_over(context.transaction, context.session, thread)
    await context.reply(tr("This is a new conversation. Your files are still there."))


async def stop(context: Context) -> None:
    stopped = await context.app.lanes.stop(context.session)
    keys = tuple(item.message.key for item in stopped)
    await context.reply(tr("Stopped.") if keys else tr("Nothing is running."), also_answers=keys)


async def mode(context: Context) -> None:
    if not context.argument:
        lines = [f"{'▸' if m is context.session.mode else '·'} {_explained(m)}" for m in Mode]
        heading = tr("The mode is {mode}. Change it with /mode NAME.", mode=context.session.mode)
        await context.reply("\n".join([heading, *lines]))
        return
    name, *whose = context.argument.split(maxsplit=1)
    if name.lower() not in list(Mode):
        raise Refusal(tr("The modes are safe, default and yolo."))
    chosen = Mode(name.lower())
    if (chosen is Mode.YOLO or whose) and not context.person.is_admin:
        raise Refusal(tr("Only an admin can set yolo, or another person's mode."))
    session = await _session_of(context, whose[0]) if whose else context.session
    context.app.sessions.change(context.transaction, session, "mode", chosen)
    kept = frozenset(name for name in session.allowed if name.startswith(hosts.PREFIX))
    context.app.sessions.set_allowed(context.transaction, session, kept)
    await context.reply(tr("The mode is now {mode}", mode=_explained(chosen)))


async def _session_of(context: Context, written: str) -> Session:
    """Their session in this group, or in their private chat."""
    person = await context.person_named(written)
    for session in await context.app.sessions.of(person):
        is_here = (session.channel, session.chat) == context.item.address[:2]
        if is_here or (session.private and context.session.private):
            return session
    raise Refusal(tr("{name} has no session there yet.", name=person.name))


def _explained(mode: Mode) -> str:
    return {
        Mode.SAFE: tr("safe: I ask before every tool."),
        Mode.DEFAULT: tr("default: I ask before files are lost, and before reaching a new host."),
        Mode.YOLO: tr("yolo: I never ask."),
    }[mode]
