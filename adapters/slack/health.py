"""One report from parts that fail and recover apart: receiving, sending and backfill."""

from bot.channel import Host


class Health:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._problems: dict[str, str | None] = {"sending": None}
        self._notes: dict[str, str] = {}

    def set_problem(self, part: str, problem: str | None) -> None:
        if self._problems.get(part, "") != problem:
            self._problems[part] = problem
            self._report()

    def set_note(self, part: str, note: str) -> None:
        if self._notes.get(part, "") != note:
            self._notes[part] = note
            self._report()

    def stopped(self) -> None:
        self._problems.pop("receiving", None)

    def _report(self) -> None:
        problem = next(filter(None, self._problems.values()), None)
        if problem or "receiving" in self._problems:  # it does not work before it receives
            self._host.report(problem, " ".join(filter(None, self._notes.values())))
