"""/usage. People see their own; an admin, in private, sees everybody's."""

from collections.abc import Collection

from bot.budget.allowance import dollars
from bot.budget.ledger import Tally, periods
from bot.budget.spender import Spender
from bot.commands.context import Context, Refusal
from bot.language import tr

LONGEST_LIST = 15


async def show(context: Context) -> None:
    app, person = context.app, context.person
    words = context.argument.lower().split()
    if not set(words) <= {"today", "month", "me"}:
        raise Refusal(tr("Send /usage for this month, or /usage today. Add “me” for your own."))
    everybodys = person.is_admin and context.session.private and "me" not in words
    people = None if everybodys else await app.people.identities(person)
    day, month = periods(app.budget.today())
    lines = [
        tr("Everybody's usage") if everybodys else tr("Your usage"),
        tr("Today: {used}", used=_amounts(await _total(context, day, people))),
        tr("This month: {used}", used=_amounts(await _total(context, month, people))),
    ]
    spender = Spender(person, app.casting.persona_of(context.session).id)
    for allowance in await app.budget.allowances(spender):
        if everybodys or allowance.kind == "person":
            title = allowance.title()
            lines.append(f"{title[:1].upper()}{title[1:]}: {allowance.state()}")
    period, when = (day, tr("today")) if "today" in words else (month, tr("this month"))
    headings = {
        "person": tr("By person, {when}:", when=when),
        "persona": tr("By persona, {when}:", when=when),
        "schedule": tr("By schedule, {when}:", when=when),
        "model": tr("By model, {when}:", when=when),
    }
    # A group is not to see which personas and schedules somebody has elsewhere.
    for kind, heading in headings.items() if context.session.private else ():
        if everybodys or kind != "person":
            lines += await _breakdown(context, period, kind, people, heading)
    await context.reply("\n".join(lines))


async def tokens_today(context: Context) -> str:
    """For /status."""
    app, person = context.app, context.person
    total = await _total(context, app.budget.today(), await app.people.identities(person))
    for allowance in await app.budget.allowances(Spender(person, "")):
        if allowance.kind == "person" and not (allowance.monthly or allowance.in_money):
            return f"{total.tokens:,} / {allowance.cap:,}"
    return f"{total.tokens:,}"


async def _total(context: Context, period: str, people: Collection[int] | None) -> Tally:
    book = await context.app.budget.ledger.book(period)
    total = Tally()
    for tally in [book["total", ""]] if people is None else [book["person", p] for p in people]:
        total.add(tally.calls, tally.tokens, tally.cost, tally.unpriced_tokens)
    return total


async def _breakdown(
    context: Context, period: str, kind: str, people: Collection[int] | None, heading: str
) -> list[str]:
    sums = await context.app.budget.ledger.sums(period, kind, people)
    sums.pop("", None)
    ranked = sorted(sums, key=lambda subject: (-sums[subject].money, -sums[subject].tokens))
    lines = []
    for subject in ranked[:LONGEST_LIST]:
        person = await context.app.people.by_id(int(subject)) if kind == "person" else None
        name = f"{person.name} ({person.identity})" if person else subject
        lines.append(f"· {name}: {_amounts(sums[subject])}")
    if len(ranked) > LONGEST_LIST:
        lines.append(tr("· and {n:,} more", n=len(ranked) - LONGEST_LIST))
    return ["", heading, *lines] if lines else []


def _amounts(tally: Tally) -> str:
    calls = tr("1 call") if tally.calls == 1 else tr("{n:,} calls", n=tally.calls)
    parts = [tr("{n:,} tokens", n=tally.tokens), calls]
    if tally.unpriced_tokens == tally.tokens > 0:
        parts.append(tr("price unknown"))
    else:
        parts.append(dollars(tally.cost))
        if tally.unpriced_tokens:
            parts.append(tr("{n:,} tokens without a price", n=tally.unpriced_tokens))
    return ", ".join(parts)
