"""The desk, as the model's tools use it."""

import contextlib
import time
from collections.abc import AsyncIterator

from sqlalchemy import bindparam, select

from bot.agent.entries import Asked, decode_entry
from bot.agent.turn import Turn
from bot.schedule import wording
from bot.schedule.book import Kind, Schedule
from bot.schedule.desk import Desk
from bot.schedule.drafts import Wish
from bot.schedule.errors import ScheduleError
from bot.store.statements import Statement
from bot.store.tables.conversations import JOURNAL
from bot.tools.tool import ToolError

_LAST_TWO = Statement(
    select(JOURNAL)
    .where(JOURNAL.c.conversation == bindparam("id"))
    .order_by(JOURNAL.c.sequence.desc())
    .limit(bindparam("two", 2))
)


class ToolDesk(Desk):
    def wish(self, kind: str = "", **written: str) -> Wish:
        stripped = {name: value.strip() for name, value in written.items()}
        return Wish(kind=Kind(kind) if kind else None, **stripped)

    def details(self, schedule: Schedule) -> dict[str, str]:
        return wording.details(schedule, self.zone)


@contextlib.asynccontextmanager
async def desk_for(turn: Turn, in_runs_too: bool) -> AsyncIterator[ToolDesk]:
    if turn.run and not in_runs_too:
        raise ToolError("A scheduled run cannot do this. It can pause a schedule, itself too.")
    within = None if turn.is_personal else turn.audience
    asked_at = turn.app.clock() - await _seconds_since_prompt(turn)
    thread = turn.conversation.thread
    try:
        yield ToolDesk(turn.app, turn.session, thread, turn.transaction, within, asked_at)
    except ScheduleError as error:
        raise ToolError(str(error)) from None


async def _seconds_since_prompt(turn: Turn) -> int:
    """However late the approval comes, "tomorrow" is the day that the prompt showed."""
    if turn.history.started:
        for row in await turn.app.database.fetch(_LAST_TWO(id=turn.conversation.id)):
            if isinstance(decode_entry(row["entry"]), Asked):
                return int(time.time() - row["at"])
    return 0
