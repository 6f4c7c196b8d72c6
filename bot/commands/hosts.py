"""/hosts: where sandboxes may connect."""

from bot.agent.hosts import allowed_in
from bot.commands.context import Context, Refusal
from bot.language import tr
from sandbox.egress.policy import host_name

_RULES = {"allow": True, "bar": False, "reset": None}


async def manage(context: Context) -> None:
    verb, *written = context.argument.lower().replace(",", " ").split() or [""]
    if not verb:
        await _show(context)
    elif verb == "revoke" and written:
        await _revoke(context, [_host(each) for each in written])
    elif verb in _RULES and written:
        await _set_rules(context, verb, [_host(each) for each in written])
    else:
        raise Refusal(_usage(context))


async def _show(context: Context) -> None:
    rules = await context.app.hosts.rules()
    groups = {
        tr("Allowed for this session"): allowed_in(context.session),
        tr("Allowed for everybody"): [host for host, allowed in rules.items() if allowed],
        tr("Barred"): [host for host, allowed in rules.items() if not allowed],
    }
    lines = [f"{title}: {', '.join(hosts)}" for title, hosts in groups.items() if hosts]
    await context.reply("\n".join([*(lines or [tr("No host is allowed yet.")]), _usage(context)]))


async def _revoke(context: Context, hosts: list[str]) -> None:
    if unknown := sorted(set(hosts) - set(allowed_in(context.session))):
        raise Refusal(tr("Not allowed for this session: {hosts}", hosts=", ".join(unknown)))
    context.app.hosts.revoke(context.transaction, context.session, hosts)
    await context.reply(tr("Revoked for this session: {hosts}", hosts=", ".join(hosts)))


async def _set_rules(context: Context, verb: str, hosts: list[str]) -> None:
    if not context.person.is_admin:
        raise Refusal(tr("Only an admin can set a rule for everybody."))
    for host in hosts:
        context.app.hosts.set_rule(context.transaction, host, _RULES[verb])
    named = ", ".join(hosts)
    replies = {
        "allow": tr("Allowed for everybody: {hosts}", hosts=named),
        "bar": tr("Barred for everybody, with subdomains: {hosts}", hosts=named),
        "reset": tr("Each session will be asked about: {hosts}", hosts=named),
    }
    await context.reply(replies[verb])


def _host(written: str) -> str:
    """People paste whole addresses."""
    try:
        return host_name(written.rpartition("://")[2].partition("/")[0])
    except ValueError:
        raise Refusal(tr("Write a host as example.org, not {text}", text=written[:80])) from None


def _usage(context: Context) -> str:
    usage = tr("/hosts revoke HOST takes one back.")
    if context.person.is_admin:
        usage += " " + tr("For everybody: /hosts allow HOST, /hosts bar HOST, /hosts reset HOST.")
    return usage
