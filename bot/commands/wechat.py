"""/wechat: connecting and disconnecting people's personal WeChat."""

import asyncio
import contextlib
from typing import TYPE_CHECKING

from bot.chat import codes
from bot.chat.login import CHANNEL, Login, accounts_of, not_serving
from bot.chat.people import OPERATOR, Role
from bot.commands.context import Context, Refusal
from bot.language import tr

if TYPE_CHECKING:
    from bot.app import App

_GOODBYE_SECONDS = 10

_logins: "dict[tuple[App, str], Login]" = {}  # those under way, by who began them


async def run(context: Context) -> None:
    action, _, rest = " ".join(context.argument.split()).partition(" ")
    actions = {"login": _login, "code": _code, "cancel": _cancel, "logout": _logout}
    if action.lower() in ("", "status"):
        await _status(context)
    elif act := actions.get(action.lower()):
        await act(context, rest)
    else:
        raise Refusal(tr("Use /wechat login, status, logout [WHO], code DIGITS or cancel."))


async def _login(context: Context, option: str) -> None:
    if not context.person.is_admin:
        raise Refusal(tr("Only an admin can use /{name}.", name="wechat login"))
    if context.item.channel == CHANNEL:
        raise Refusal(tr("Use /wechat login on another channel, or run `greenroom wechat login`."))
    if option not in ("", "admin", "--admin"):
        raise Refusal(tr("Send /wechat login alone. The login is for whoever scans."))
    if option and context.item.identity != OPERATOR:
        raise Refusal(tr("Only `greenroom wechat login --admin`, at the terminal, makes an admin."))
    await context.end()
    key = context.app, context.item.identity
    if earlier := _logins.get(key):
        earlier.task.cancel()
        await asyncio.wait([earlier.task])
    _logins[key] = login = Login(context.app, context.item, Role.ADMIN if option else Role.MEMBER)
    login.task = context.app.tasks.spawn(login.run())
    login.task.add_done_callback(lambda _: _logins.pop(key))


def _under_way(context: Context) -> Login:
    if login := _logins.get((context.app, context.item.identity)):
        return login
    raise Refusal(tr("You have no WeChat login under way."))


async def _code(context: Context, typed: str) -> None:
    wanted, digits = _under_way(context).digits, codes.normalised(typed)
    if wanted is None or wanted.done():
        raise Refusal(tr("WeChat is not asking for digits."))
    if not (digits.isascii() and digits.isdigit()):
        raise Refusal(tr("Give the digits that the phone shows, such as /wechat code 1234"))
    await context.reply(tr("Checking the digits…"))
    if not wanted.done():  # the login may have timed out meanwhile
        wanted.set_result(digits)


async def _cancel(context: Context, _: str) -> None:
    login = _under_way(context)
    login.also_answers = (context.item.message.key,)
    login.task.cancel()
    await context.end()


async def _visible(context: Context) -> dict[str, str | None]:
    """The accounts that this person may see and end, by identity, each with its problem."""
    app, person = context.app, context.person
    if app.url and CHANNEL not in app.channels:
        return {}
    own = await app.people.identities(person)
    found = {}
    for sender, problem in (await accounts_of(app).status()).items():
        owner = await app.people.find(identity := f"{CHANNEL}:{sender}")
        if person.is_admin or (owner and owner.id in own):
            found[identity] = problem
    return found


async def _status(context: Context) -> None:
    serving = bool(context.app.url)
    fine = tr("connected") if serving else tr("logged in")
    lines = [f"{who}: {problem or fine}" for who, problem in (await _visible(context)).items()]
    if not lines:
        lines = [tr("No WeChat account is connected. An admin adds one with /wechat login")]
    elif not serving:
        lines.append(not_serving())
    await context.reply("\n".join(lines))


async def _logout(context: Context, who: str) -> None:
    identity = await _chosen(context, who)
    accounts, sender = accounts_of(context.app), identity.partition(":")[2]
    done = tr("{identity} is logged out. The history stays for a new scan.", identity=identity)
    if identity != context.item.identity:
        await accounts.logout(sender)
        await context.reply(done)
        return
    # Afterwards nothing can be sent to this chat. The row stays open, so a crash still logs out.
    row = context.outbox.post(context.transaction, context.item.address, done)
    await context.transaction.commit()
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_GOODBYE_SECONDS):
            while await context.outbox.shown_as(row, sender) is None:  # noqa: ASYNC110
                await asyncio.sleep(0.05)
    await accounts.logout(sender)
    await context.end()


async def _chosen(context: Context, who: str) -> str:
    identities = list(await _visible(context))
    if not identities:
        raise Refusal(tr("There is no WeChat account for you to log out."))
    if not who and context.item.identity in identities:
        return context.item.identity
    exact = [each for each in identities if each in (who, f"{CHANNEL}:{who}")]
    found = exact or [each for each in identities if who in each]
    if len(found) != 1:
        question = tr("Say which account, by its id or a part of it: /wechat logout WHO")
        raise Refusal("\n".join([question, *identities]))
    return found[0]
