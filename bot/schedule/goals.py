"""A goal is a schedule of check-ins, with steps to tick off."""

import re
from typing import NamedTuple

from sqlalchemy import bindparam, delete, select, update

from bot.language import tr
from bot.schedule.book import Schedule
from bot.schedule.errors import ScheduleError
from bot.store.database import Database, Transaction
from bot.store.statements import Statement, insert_new
from bot.store.tables.schedules import STEP

MOST_STEPS = 50
STEP_CHARACTERS = 300

_ITS = STEP.c.schedule == bindparam("goal")
_ADD = Statement(insert_new(STEP))
_ALL = Statement(select(STEP).where(_ITS).order_by(STEP.c.number))
_TICK = Statement(
    update(STEP).where(_ITS, STEP.c.number == bindparam("step")).values(done=bindparam("done"))
)
_ERASE = Statement(delete(STEP).where(_ITS))


class Step(NamedTuple):
    number: int
    text: str
    done: bool


class Goals:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def steps(self, goal: Schedule) -> list[Step]:
        rows = await self._database.fetch(_ALL(goal=goal.id))
        return [Step(row["number"], row["text"], bool(row["done"])) for row in rows]

    async def is_open(self, goal: Schedule) -> bool:
        """One without steps has yet to be planned."""
        steps = await self.steps(goal)
        return not steps or not all(step.done for step in steps)

    async def shown(self, goal: Schedule) -> str:
        steps = await self.steps(goal)
        lines = [f"{'☑' if s.done else '☐'} {goal.id}.{s.number} {s.text}" for s in steps]
        return "\n".join([f"🎯 #{goal.id} {goal.plan.text}", *lines])

    async def add_step(self, transaction: Transaction, goal: Schedule, text: str) -> int:
        number, text = len(await self.steps(goal)) + 1, " ".join(text.split())
        if number > MOST_STEPS or not 0 < len(text) <= STEP_CHARACTERS:
            raise ScheduleError(
                tr(
                    "A goal has up to {steps} steps, of 1 to {n} characters each.",
                    steps=MOST_STEPS,
                    n=STEP_CHARACTERS,
                )
            )
        transaction.add(_ADD(schedule=goal.id, number=number, text=text, done=False))
        return number

    async def adopt_plan(self, transaction: Transaction, goal: Schedule, answer: str) -> bool:
        """A goal without steps takes an answer's numbered lines, so planning needs no tools."""
        if await self.steps(goal):
            return False
        lines = re.findall(r"(?m)^[*#]* ?\d{1,2}(?:[.)] |\.\*\* |[、．）]|\.(?!\d))(.+)", answer)
        for number, line in enumerate(lines[:MOST_STEPS], 1):
            text = line.replace("**", "").strip()[:STEP_CHARACTERS]
            transaction.add(_ADD(schedule=goal.id, number=number, text=text, done=False))
        return bool(lines)

    async def tick(self, transaction: Transaction, goal: Schedule, step: int, done: bool) -> int:
        """Returns how many steps that leaves open."""
        steps = await self.steps(goal)
        if not 1 <= step <= len(steps):
            raise ScheduleError(tr("Goal #{n} has no such step. /goal lists them.", n=goal.id))
        transaction.add(_TICK(goal=goal.id, step=step, done=done))
        return sum(not (done if each.number == step else each.done) for each in steps)

    def erase(self, transaction: Transaction, goal: int) -> None:
        transaction.add(_ERASE(goal=goal))
