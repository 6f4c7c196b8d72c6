"""The targets, and the table that compares a run with them."""

import math
import operator
import statistics
from dataclasses import dataclass

COMPARISONS = {"at most": operator.le, "at least": operator.ge}


@dataclass(frozen=True)
class Target:
    title: str
    scenario: str
    metric: str
    bound: float
    relative: bool = False  # the bound is a multiple of the relay's figure
    comparison: str = "at most"
    worst: bool = False  # one bad run is a miss, which a median would hide


TARGETS = (
    Target("Burst, CPU per turn (ms)", "burst", "cpu_ms_per_turn", 10, relative=True),
    Target("One chat, p50 (ms)", "sequential", "p50_ms", 6, relative=True),
    Target("500 chats on a 1 s model, p99 (ms)", "fanout", "p99_ms", 2, relative=True),
    Target("Idle memory (MiB)", "cold", "idle_rss_mib", 3, relative=True),
    Target("Start to first reply (s)", "cold", "first_reply_s", 8, relative=True),
    Target("First prompt, with tools (bytes)", "prompt", "prompt_bytes", 5000),
    Target("Tools offered", "prompt", "tools", 1, comparison="at least"),
    Target("Prefix reused (%)", "prompt", "prefix_reused_min_pct", 100, comparison="at least"),
    Target("`kill -9`, turns lost (worst run)", "crash", "lost", 0, worst=True),
    Target("`kill -9`, answered twice (worst run)", "crash", "duplicated", 0, worst=True),
)


def faults(runs):
    """What makes a scenario's figures worthless, such as turns that were never answered."""
    found = [run["error"] for run in runs if "error" in run]
    for metrics in (run["metrics"] for run in runs):
        if "answered" in metrics and metrics["answered"] < metrics["planned"]:
            found.append(f"answered {metrics['answered']} of {metrics['planned']} turns")
        if metrics.get("misrouted"):
            found.append(f"{metrics['misrouted']} answers went to the wrong chat")
    return found


def table(greenroom, relay):
    """Each argument maps a scenario's name to its runs."""
    rows = [("", "Greenroom", "Relay", "Ratio", "Target", "Result"), ("---",) * 6]
    rows += [
        _row(target, greenroom[target.scenario], relay[target.scenario])
        for target in TARGETS
        if target.scenario in greenroom
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _row(target, our_runs, relay_runs):
    ours, relays = _figure(target, our_runs), _figure(target, relay_runs)
    ratio = ours / relays if target.relative and relays else math.nan
    met = COMPARISONS[target.comparison](ratio if target.relative else ours, target.bound)
    sound = not faults(our_runs) and not (target.relative and faults(relay_runs))
    return (
        target.title,
        _number(ours),
        _number(relays),
        "" if math.isnan(ratio) else f"{ratio:.1f}x",
        f"{target.comparison} {target.bound:,}{'x' if target.relative else ''}",
        "met" if met and sound else "missed",
    )


def _figure(target, runs):
    values = [run["metrics"][target.metric] for run in runs if target.metric in run["metrics"]]
    summary = max if target.worst else statistics.median
    return summary(values) if values else math.nan


def _number(value):
    if math.isnan(value):
        return "no result"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
