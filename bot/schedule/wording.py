"""Schedules and runs, as people are shown them."""

from datetime import datetime, tzinfo

from bot.language import tr
from bot.schedule.book import Kind, Schedule, State
from bot.schedule.runs import Result, Run

SHOWN_AHEAD = 3
TITLE_CHARACTERS = 60


def moment(at: float, zone: tzinfo) -> str:
    local = datetime.fromtimestamp(at, zone)
    names = tr("Mon Tue Wed Thu Fri Sat Sun").split()
    return f"{names[local.weekday()]} {local:%Y-%m-%d %H:%M}"


def title(schedule: Schedule) -> str:
    text = " ".join(schedule.plan.text.split())
    short = text if len(text) <= TITLE_CHARACTERS else f"{text[:TITLE_CHARACTERS]}…"
    return f"#{schedule.id} {short or _kind(schedule.plan.kind)}"


def line(schedule: Schedule, zone: tzinfo) -> str:
    standing = moment(schedule.next_due, zone) if schedule.next_due else _state(schedule.state)
    return f"{title(schedule)}\n    {schedule.plan.when} → {standing}"


def details(schedule: Schedule, zone: tzinfo) -> dict[str, str]:
    plan = schedule.plan
    found = {
        tr("What"): plan.text,
        tr("Kind"): _kind(plan.kind),
        tr("When"): plan.when if plan.repeats else tr("once, {when}", when=plan.when),
        tr("To"): f"{schedule.channel}:{schedule.chat}" if plan.elsewhere else "",
        tr("Persona"): plan.persona,
        tr("Fallback"): plan.fallback,
        tr("Quiet hours"): str(plan.quiet or ""),
        tr("Next ({zone})", zone=zone): "\n".join(_upcoming(schedule, zone)),
    }
    return {name: value for name, value in found.items() if value}


def card(heading: str, schedule: Schedule, zone: tzinfo) -> str:
    lines = (
        f"{name}:\n{value}" if "\n" in value else f"{name}: {value}"
        for name, value in details(schedule, zone).items()
    )
    return "\n".join([heading, *lines])


def history(schedule: Schedule, runs: list[Run], zone: tzinfo) -> str:
    lines = [f"{moment(run.at, zone)} · {_result(run)}" for run in runs]
    return "\n".join([title(schedule), *(lines or [tr("It has not run yet.")])])


def _upcoming(schedule: Schedule, zone: tzinfo) -> list[str]:
    found: list[str] = []
    due = schedule.next_due
    while due and len(found) < SHOWN_AHEAD:
        found.append(moment(due, zone))
        due = schedule.plan.after(due, zone)
    return found or [_state(schedule.state)]


def _kind(kind: Kind) -> str:
    return {
        Kind.REMINDER: tr("a reminder, sent as written"),
        Kind.TASK: tr("a task for the model"),
        Kind.BRIEF: tr("your brief"),
        Kind.GOAL: tr("check-ins on a goal"),
        Kind.NUDGE: tr("keeping in touch"),
        Kind.HEARTBEAT: tr("a heartbeat, while a goal is open"),
    }[kind]


def _state(state: State) -> str:
    return tr("paused") if state is State.PAUSED else tr("finished")


def _result(run: Run) -> str:
    return {
        Result.RUNNING: tr("running, or waiting for approval"),
        Result.SENDING: tr("waiting to be delivered"),
        Result.HELD: tr("waiting to be delivered; you got a copy"),
        Result.SENT: tr("sent"),
        Result.REROUTED: tr("sent on {channel} instead", channel=run.channel),
        Result.SILENT: tr("had nothing to say"),
        Result.SKIPPED: tr("skipped, as the last run was not over"),
        Result.STOPPED: tr("stopped"),
        Result.FAILED: tr("failed: {reason}", reason=run.detail.partition("\n")[0]),
    }[run.state]
