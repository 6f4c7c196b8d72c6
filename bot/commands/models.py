"""Which model answers: /model, /models, /provider and /retry."""

import asyncio
import contextlib
import re
from collections.abc import Callable, Coroutine
from typing import Any

from bot.agent.turn import Turn
from bot.budget.allowance import OverBudget
from bot.budget.spender import Spender
from bot.chat.inbox import Item
from bot.commands.context import Context, Refusal
from bot.language import tr
from bot.models.discovery import list_models
from bot.models.exchange import ModelError
from bot.models.providers import PROVIDERS
from bot.roles.link import Link
from bot.roles.settings import MEDIA_ROLES, normalised
from bot.settings.schema import usual_key

LONGEST_LIST = 100
PATIENCE_SECONDS = 90  # a local server may have to load the model first

# Models' names break into short words, and keys do not.
_LIKE_A_KEY = re.compile(
    r"(?<![\w.-])(c?sk-|gsk_|nvapi-|xai-|hf_|gh[pou]_|github_pat_|AIza|ABSK|A[KS]IA)\S{6}"
    r"|(?i:key|token|secret)\s*[=:]|[A-Za-z0-9+]{24}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-"
)


async def retry(context: Context) -> None:
    item = context.item
    conversation = await context.app.sessions.current(context.session, item.message.thread)
    item.retry = True
    context.app.lanes.put(conversation, item)


async def model(context: Context) -> None:
    words = _words(context, for_admins=bool(context.argument))
    if not words:
        await context.reply(await _in_use(context))
        return
    role = words[0].lower() if len(words) > 1 else "chat"
    if len(words) > 2 or role not in context.app.roles.chains.roles:
        roles = ", ".join(context.app.roles.chains.roles)
        raise Refusal(tr("Send /model NAME or /model ROLE NAME. The roles: {roles}.", roles=roles))
    if words[-1].lower() == "reset":
        context.app.roles.chains.choose(context.transaction, role, None)
        await context.reply(tr("The {role} role is back to its settings.", role=role))
    else:
        await _order(context, lambda turn: _switch_model(context, turn, role, words[-1]))


async def models(context: Context) -> None:
    words = _words(context, for_admins=True)
    named = context.app.roles.chains.link(words[0].lower()) if words else None
    link = named or context.app.roles.chains.serving("chat")[0]
    await _order(context, lambda _: _list(context, link, words[1:] if named else words))


async def provider(context: Context) -> None:
    words = _words(context, for_admins=True)
    if not words:
        await context.reply(_providers(context))
        return
    link = context.app.roles.chains.link(normalised(words[0]))
    if link is None or len(words) > 1:
        raise Refusal(tr("Send /provider NAME, with one of those that /provider lists."))
    await _order(context, lambda turn: _switch(context, turn, "chat", link))


def _words(context: Context, *, for_admins: bool) -> list[str]:
    """No refusal repeats them: a key is not always known by its looks."""
    argument = context.argument
    if _LIKE_A_KEY.search(argument) or context.app.secrets.hide(argument) != argument:
        raise Refusal(
            tr(
                "That looks like a key, so I have not kept it. Delete your message and replace "
                "the key. Keys are set at the terminal: greenroom set-key PROVIDER"
            )
        )
    if for_admins and not context.person.is_admin:
        raise Refusal(tr("Only an admin can list or switch models."))
    context.app.roles.chains.notice_new_keys()
    return argument.split()


async def _order(context: Context, work: Callable[[Turn], Coroutine[Any, Any, str]]) -> None:
    """A provider may be slow. `work` gives the reply."""

    async def order(turn: Turn, _: Item) -> None:
        try:
            text = await turn.stop.unless_pulled(work(turn))
        except (Refusal, OverBudget) as refusal:
            text = str(refusal)
        await turn.finish(text)

    await context.order(order)


def _refusal(context: Context, link: Link, error: Exception) -> Refusal:
    if not context.session.private:
        return Refusal(tr("That did not work. Ask me in a private chat to see why."))
    cause = link.explain(error) if isinstance(error, ModelError) else tr("It took too long.")
    return Refusal(tr("That did not work, so nothing has changed.\n{cause}", cause=cause))


async def _names(context: Context, link: Link) -> list[str]:
    names = await list_models((await link.connect()).endpoint, context.app.http)
    return sorted(name.removeprefix("models/") for name in names)


async def _is_listed(context: Context, link: Link, name: str) -> bool:
    with contextlib.suppress(ModelError):
        return not {name, f"{name}:latest"}.isdisjoint(await _names(context, link))
    return False


async def _list(context: Context, link: Link, words: list[str]) -> str:
    try:
        names = await _names(context, link)
    except ModelError as error:
        raise _refusal(context, link, error) from None
    names = [name for name in names if all(word.lower() in name.lower() for word in words)]
    current = await context.app.roles.current("chat", context.person)
    lines = [f"{'▸' if current and name == current.name else '·'} {name}" for name in names]
    if len(lines) > LONGEST_LIST:
        more = tr("And {n} more. Add a word to narrow the list.", n=len(lines) - LONGEST_LIST)
        lines[LONGEST_LIST:] = [more]
    here = _server(link) == _server(context.app.roles.chains.serving("chat")[0])
    hint = tr("Switch with /model {prefix}NAME.", prefix="" if here else f"{_server(link)}/")
    return "\n".join([*lines, hint]) if lines else tr("No such model is listed.")


def _server(link: Link) -> str:
    return link.reference.partition("/")[0]


async def _switch_model(context: Context, turn: Turn, role: str, name: str) -> str:
    """A name that the present server lists means that model, even if it is `openai/gpt-oss`."""
    chains = context.app.roles.chains
    present = (chains.serving(role) or chains.serving("chat"))[0]
    here = chains.link(f"{_server(present)}/{name}", role)
    elsewhere = chains.link(normalised(name), role)
    if elsewhere and not ("/" in name and await _is_listed(context, present, name)):
        here = elsewhere
    if here is None or (role in MEDIA_ROLES and not here.settings.name):
        raise Refusal(tr("That is not a model's name. /models lists them."))
    return await _switch(context, turn, role, here)


async def _switch(context: Context, turn: Turn, role: str, link: Link) -> str:
    roles = context.app.roles
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            connected = await link.connect()
            # Lists leave out aliases, so only a call can show that a name is wrong.
            if role not in MEDIA_ROLES and not await _is_listed(
                context, link, connected.endpoint.name
            ):
                await roles.try_out(link, role, Spender(context.person, ""))
    except (ModelError, TimeoutError) as error:
        raise _refusal(context, link, error) from None
    link.recover()
    roles.chains.choose(turn.transaction, role, link)
    text = tr("The {role} model is now {model}, for everybody.", role=role, model=connected.title)
    if connected.endpoint.owner_only:
        text += " " + tr("It serves only its owner; others get the next model in the chain.")
    return text


async def _in_use(context: Context) -> str:
    roles = context.app.roles
    endpoint = await roles.current("chat", context.person)
    lines = [tr("Model: {model}", model=endpoint.name if endpoint else tr("none connected"))]
    if context.person.is_admin and context.session.private:
        for role in roles.chains.roles:
            if links := roles.chains.own(role):
                lines.append(f"{role}: {' → '.join(map(_state, links))}")
        lines.append(tr("Switch with /model [ROLE] NAME, and back with /model [ROLE] reset."))
    return "\n".join(lines)


def _state(link: Link) -> str:
    if link.connected is None:
        return tr("{model} (not connected)", model=link.reference)
    label = link.connected.endpoint.label
    return tr("{model}, resting", model=label) if link.is_resting else label


def _providers(context: Context) -> str:
    chains = context.app.roles.chains
    present = chains.serving("chat")[0]
    in_use = (_server(present), present.connected and present.connected.endpoint.provider.id)
    lines = []
    for name in dict.fromkeys((*context.app.settings.written_models, *PROVIDERS)):
        link, row = chains.link(name), PROVIDERS.get(name)
        line = f"{'▸' if name in in_use else '·'} {name}"
        if link and row and row.key_variable:
            has_key = link.settings.api_key or usual_key(name)
            line += f" – {tr('has a key') if has_key else tr('no key')}"
        lines.append(line)
    hint = tr("Switch with /provider NAME. Keys are set at the terminal: greenroom set-key NAME")
    return "\n".join([*lines, hint])
