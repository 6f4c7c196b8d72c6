"""From what somebody asked for to a schedule that they may have. Nothing is stored here."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from bot.chat.sessions import Address, Session
from bot.language import tr
from bot.schedule.book import Kind, Plan, Schedule, State
from bot.schedule.errors import ScheduleError
from bot.schedule.outcomes import home_on
from bot.schedule.rules import Every, Once, Quiet, Rule
from bot.schedule.words.grammar import read_when
from bot.schedule.words.hours import read_quiet

if TYPE_CHECKING:
    from bot.app import App

TEXT_CHARACTERS = 4000
NIGHT = Quiet(22 * 60, 8 * 60)
NONE = ("none", "off", "无")
# Their threads are topics, which last. Elsewhere a post under an old message would be missed.
CHANNELS_WITH_TOPICS = ("telegram",)


@dataclass
class Wish:
    """As it was written. In an edit, what is empty stays as it is."""

    when: str = ""
    text: str = ""
    kind: Kind | None = None
    persona: str = ""
    to: str = ""
    fallback: str = ""
    quiet: str = ""


@dataclass
class Drafter:
    app: "App"
    session: Session
    thread: str
    asked_at: float  # what "tomorrow" counts from

    async def new(self, wish: Wish, rule: Rule | None = None) -> Schedule:
        session, kind = self.session, wish.kind or Kind.TASK
        plan = Plan(kind, rule or self._rule(wish.when, kind), wish.when, private=session.private)
        if kind is Kind.HEARTBEAT or (kind is Kind.NUDGE and isinstance(plan.rule, Every)):
            plan = replace(plan, quiet=NIGHT)
        if session.channel in CHANNELS_WITH_TOPICS:
            plan = replace(plan, thread=self.thread)
        owner, place = (session.person.id, session.id), (session.channel, session.chat)
        draft = Schedule(0, *owner, State.ACTIVE, None, 0, plan, *place)
        return self.started(await self._with_options(draft, wish))

    async def edited(self, schedule: Schedule, wish: Wish) -> Schedule:
        plan = schedule.plan
        if wish.kind and plan.kind in (Kind.REMINDER, Kind.TASK):
            plan = replace(plan, kind=wish.kind)
        if wish.when:
            plan = replace(plan, rule=self._new_rule(wish.when, plan), when=wish.when)
        draft = await self._with_options(replace(schedule, plan=plan), wish)
        if wish.when or (wish.quiet and schedule.state is State.ACTIVE):
            started = self.started(draft)
            return draft if schedule.state is State.PAUSED else started
        return draft

    def started(self, schedule: Schedule) -> Schedule:
        plan, zone = schedule.plan, self.app.zone_of(self.session.person)
        # A one-shot whose time came while it waited for approval is late, but not lost.
        due = plan.rule.at if isinstance(plan.rule, Once) else plan.after(self.app.clock(), zone)
        if due is None:
            raise ScheduleError(
                tr(
                    "Those times all fall in its quiet hours, {hours}. Name a time of day, "
                    "or add | quiet: off",
                    hours=plan.quiet,
                )
            )
        return replace(schedule, state=State.ACTIVE, next_due=due)

    def _rule(self, written: str, kind: Kind, *, repeating: bool = False) -> Rule:
        repeating |= kind not in (Kind.REMINDER, Kind.TASK)
        now = datetime.fromtimestamp(self.asked_at, self.app.zone_of(self.session.person))
        rule = read_when(written, now, repeating=repeating)
        if repeating and isinstance(rule, Once):
            raise ScheduleError(tr("This repeats, so say how often, such as “weekdays 8:30”."))
        return rule

    def _new_rule(self, written: str, plan: Plan) -> Rule:
        """A bare "9:00" must not quietly end a schedule that repeats."""
        rule = self._rule(written, plan.kind)
        if plan.repeats and isinstance(rule, Once):
            try:
                self._rule(written, plan.kind, repeating=True)
            except ScheduleError:
                return rule
            raise ScheduleError(tr("On which days? Say it like “weekdays 9:00” or “today 9:00”."))
        return rule

    async def _with_options(self, schedule: Schedule, wish: Wish) -> Schedule:
        changes: dict[str, Any] = {"text": wish.text or schedule.plan.text}
        needs_text = schedule.plan.kind in (Kind.REMINDER, Kind.TASK, Kind.GOAL)
        if not needs_text <= len(changes["text"]) <= TEXT_CHARACTERS:
            raise ScheduleError(tr("Say what to do, in up to {n} characters.", n=TEXT_CHARACTERS))
        if wish.persona:
            changes["persona"] = await self._persona(wish.persona)
        if wish.quiet:
            changes["quiet"] = _quiet(wish.quiet)
        if wish.to:
            to, home = await self.target(wish.to), await self.app.sessions.by_id(schedule.session)
            elsewhere = to[:2] != (home.channel, home.chat)
            if elsewhere and not self.session.person.is_admin:
                raise ScheduleError(tr("Only an admin can post to another chat."))
            changes |= {"private": to.private, "thread": to.thread, "elsewhere": elsewhere}
            schedule = replace(schedule, channel=to.channel, chat=to.chat)
        if wish.fallback:
            changes["fallback"] = await self._fallback(wish.fallback.lower(), schedule)
        plan = replace(schedule.plan, **changes)
        return replace(schedule, plan=plan if plan.repeats else replace(plan, quiet=None))

    async def _persona(self, name: str) -> str:
        if name.lower() in NONE:
            return ""
        if persona := self.app.casting.library.find(name.removeprefix("@")):
            return persona.id
        raise ScheduleError(tr("There is no such persona. /personas lists them."))

    async def target(self, written: str) -> Address:
        session, wanted = self.session, written.removeprefix("@").casefold()
        if wanted in ("here", "这里"):
            return Address(session.channel, session.chat, session.private)
        if wanted in ("me", "我"):
            return Address.of(session.person.identity)
        if not session.person.is_admin:  # before any look-up, which would tell who is here
            raise ScheduleError(tr("Only an admin can post to another chat."))
        people = [p for p in await self.app.people.everybody() if p.is_admitted]
        named = [p for p in people if wanted in (p.identity.casefold(), p.name.casefold())]
        chat = re.fullmatch(r"(\w+):([^\s/]{1,128})(?:/([\w.]{1,64}))?", written)
        if len(named) == 1:
            to = Address.of(named[0].identity)
        elif chat and not await self.app.people.find(written):
            to = Address(chat[1].lower(), chat[2], False, chat[3] or "")
        else:
            raise ScheduleError(
                tr("Name one person as /users does, or a chat as /schedule shows it there.")
            )
        if to.channel not in self.app.channels:
            raise ScheduleError(tr("The channel {name} is not running.", name=to.channel))
        return to

    async def _fallback(self, channel: str, schedule: Schedule) -> str:
        if channel in NONE:
            return ""
        home = await home_on(self.app, self.session.person, channel)
        if home is None or home == schedule.address:
            raise ScheduleError(
                tr("The fallback is another channel that you have joined to this one with /link.")
            )
        return channel


def _quiet(written: str) -> Quiet | None:
    return None if written.lower() in NONE else read_quiet(written)
