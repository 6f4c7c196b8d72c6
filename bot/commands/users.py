"""Who may do what: /users, /promote, /demote, /ban, /unban, /allow and /broadcast."""

import contextlib

from bot.chat.people import OPERATOR, Person, Role
from bot.chat.rights import RIGHTS
from bot.chat.sessions import Address
from bot.commands.context import Context, Refusal
from bot.language import tr
from bot.store.database import Conflict

MOST_LISTED = 100


async def show_all(context: Context) -> None:
    wanted = context.argument.casefold()
    lines = [
        f"{person.identity} · {person.name} · {_standing(person)}"
        for person in await context.app.people.everybody()
    ]
    lines = [line for line in lines if wanted in line.casefold()]
    if len(lines) > MOST_LISTED:
        more = tr("… and {n} more. /users TEXT searches.", n=len(lines) - MOST_LISTED)
        lines[MOST_LISTED:] = [more]
    await context.reply("\n".join(lines) or tr("Nobody matches that."))


async def promote(context: Context) -> None:
    person = await context.person_named(context.argument)
    if person.identity != context.argument:  # anybody can take another's name
        raise Refusal(
            tr("If you mean {identity}, send /promote {identity}", identity=person.identity)
        )
    await _set_role(context, person, Role.ADMIN)


async def demote(context: Context) -> None:
    person = await context.person_named(context.argument)
    if not person.is_admin:
        raise Refusal(tr("{name} is not an admin.", name=person.name))
    await _set_role(context, person, Role.MEMBER)


async def unban(context: Context) -> None:
    person = await context.person_named(context.argument, banned_too=True)
    if person.is_admitted:
        raise Refusal(tr("{name} can use the bot already.", name=person.name))
    await _set_role(context, person, Role.MEMBER)


async def ban(context: Context) -> None:
    app, person = context.app, await context.person_named(context.argument)
    for hook in app.hooks.banned:
        await hook(context.transaction, person)
    await _set_role(context, person, Role.BANNED)
    # A crash before this is harmless, as no turn or call goes on for somebody who is shut out.
    for session in await app.sessions.of(person):
        await app.lanes.end(context.transaction, session)
    with contextlib.suppress(Conflict):  # a prompt was answered meanwhile
        await context.transaction.commit()


async def allow(context: Context) -> None:
    name, *switch = context.argument.lower().split() or [""]
    right = next((right for right in RIGHTS if name in (right, f"{right}s")), None)
    if right and switch in ([], ["on"], ["off"]):
        is_open = switch != ["off"]
        context.app.rights.set_open(context.transaction, right, is_open)
        await context.reply(_openness(right, is_open))
        return
    lines = [_openness(right, await context.app.rights.is_open(right)) for right in RIGHTS]
    usage = tr("/allow persona or /allow schedule opens one to members. Add “off” to close it.")
    await context.reply("\n".join([*lines, usage]))


async def broadcast(context: Context) -> None:
    if not context.argument:
        raise Refusal(tr("Give me the text, such as /broadcast Dinner is at seven."))
    app = context.app
    others = [
        person.identity
        for person in await app.people.everybody()
        if person.is_admitted
        and person.identity not in (context.person.identity, OPERATOR)
        and Address.of(person.identity).channel in app.channels
    ]
    for identity in others:
        text = f"📣 {context.person.name}: {context.argument}"
        app.outbox.post_to(context.transaction, identity, text)
    await context.reply(tr("On its way. Recipients: {n}", n=len(others)))


async def _set_role(context: Context, person: Person, role: Role) -> None:
    people = context.app.people
    async with people.changing_roles:
        if not context.person.is_admin:
            raise Refusal(tr("You are no longer an admin."))
        if role is not Role.ADMIN and await people.admins() == {person.identity}:
            raise Refusal(tr("{name} is the last admin. Promote another first.", name=person.name))
        if role is not Role.ADMIN and person.granted_role is Role.ADMIN:
            raise Refusal(
                tr(
                    "The settings make {name} an admin, and only they can undo that.",
                    name=person.name,
                )
            )
        people.set_role(context.transaction, person, role)
        done = {
            Role.ADMIN: tr("{name} is now an admin.", name=person.name),
            Role.MEMBER: tr("{name} is now a member.", name=person.name),
            Role.BANNED: tr("{name} is banned. /unban lets them back in.", name=person.name),
        }
        await context.reply(done[role])


def _standing(person: Person) -> str:
    if person.is_admitted:
        return tr("admin") if person.is_admin else tr("member")
    return tr("banned") if person.stored_role is Role.BANNED else tr("not let in")


def _openness(right: str, is_open: bool) -> str:
    if is_open:
        return tr("/{name}: members may use it for their own sessions.", name=right)
    return tr("/{name}: for admins only.", name=right)
